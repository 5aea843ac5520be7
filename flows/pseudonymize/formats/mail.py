"""An e-mail. It is written again with its headers and text in plain UTF-8, so that a person can check it."""

import re
from collections.abc import Iterable, Set
from email import message_from_bytes, policy
from email.errors import MessageError
from email.header import decode_header
from email.message import Message

from flows.files import damaged, decode
from flows.pseudonymize.formats.base import Document, Edits
from flows.pseudonymize.formats.markup import Html, Markup
from flows.pseudonymize.formats.texts import Csv, PlainText, TextFile
from flows.pseudonymize.formats.vcard import VCard
from flows.pseudonymize.spans import Passage
from flows.text import Refusal, _

_BODIES: dict[str, type[TextFile]] = {"plain": PlainText, "markdown": PlainText, "html": Html, "xml": Markup}
_BODIES |= {"csv": Csv, "calendar": VCard, "vcard": VCard, "x-vcard": VCard, "rfc822-headers": PlainText}
_OF_PEOPLE = re.compile(r"(?:resent-|x-original-|x-)?(?:from|to|cc|bcc|sender)|reply-to", re.IGNORECASE)
_OF_THE_FORMAT = re.compile(r"content-.*|mime-version|date", re.IGNORECASE)
# Signatures would let a guess at the hidden text be checked, and the rest is encoded for some program.
_LEFT_OUT = re.compile(
    r".*signature|arc-.*|autocrypt.*|thread-index|x-(?:ms|microsoft|gm|google|forefront)-.*|(?:x-)?face",
    re.IGNORECASE,
)
_BETWEEN_NAMES = re.compile(r'("[^"]*"|<[^<>]*>|,)')
# No mail program writes more, and the library's time grows with the square of each.
_ENDLESS_HEADER = re.compile(
    rb"^content-(?:type|disposition):(?:.|\n[ \t]){2000}", re.IGNORECASE | re.MULTILINE
)
_MOST_HEADERS = 500
_AS_IT_IS = policy.default.clone(utf8=True, refold_source="none")


class Mail(Document):
    respells = True

    def __init__(self, data: bytes) -> None:
        super().__init__()
        self._line_end = "\r\n" if b"\r\n" in data else "\n"
        self._headers: list[tuple[Message, list[tuple[str, list[str | int]]]]] = []  # int: a passage's index
        self._bodies: list[tuple[Message, TextFile, int]] = []  # with the index of its first passage
        data = data if b"\n" in data else data.replace(b"\r", b"\n")
        if _ENDLESS_HEADER.search(data):
            raise damaged()
        try:
            # Spaces after a soft line break are padding, which the library takes for text.
            self._message = message_from_bytes(re.sub(rb"=[ \t]+(?=\r?\n)", b"=", data))
            for part in list(self._message.walk()):
                self._read(part)
        except MessageError, RecursionError:
            raise damaged() from None

    def _read(self, part: Message) -> None:
        if len(part) > _MOST_HEADERS:
            raise damaged()
        part.preamble = part.epilogue = None  # no mail program shows them
        kept = [(name, value) for name, value in part.items() if not _LEFT_OUT.fullmatch(name)]
        # The others come first, so that tokens are numbered from the top. The body changes its own.
        headers = [
            (name, self._pieces(name, _decoded(value))) for name, value in kept if not _is_the_bodys(name)
        ]
        if not part.is_multipart() and part.get_payload(decode=True):
            self._read_body(part)
        headers += [
            (name, self._pieces(name, _decoded(value))) for name, value in part.items() if _is_the_bodys(name)
        ]
        self._headers.append((part, headers))

    def _read_body(self, part: Message) -> None:
        data, subtype = part.get_payload(decode=True), part.get_content_subtype()
        if part.get_content_maintype() == "multipart":  # one whose boundary is missing
            subtype = "plain"
        elif part.get_content_maintype() != "text" or subtype not in _BODIES:
            self.note(_("Pictures and attached files are left out."))
            data, subtype = b"", "plain"
        body = _BODIES[subtype](
            _text(data, part.get_content_charset()) if isinstance(data, bytes) else "", "utf_8"
        )
        self._bodies.append((part, body, len(self.passages)))
        for passage in body.passages:
            self.add(*passage)
        for note in body.notes:
            self.note(note)
        is_attached = part.get_content_disposition() == "attachment"
        for name in set(filter(_is_the_bodys, part)):  # they name the file
            del part[name]
        part["Content-Type"] = f"text/{subtype}; charset=utf-8"
        part["Content-Transfer-Encoding"] = "8bit"
        if is_attached:
            part["Content-Disposition"] = "attachment"

    def _pieces(self, name: str, value: str) -> list[str | int]:
        if _OF_THE_FORMAT.fullmatch(name):
            return [re.sub(r'(?i);\s*(?:file)?name\*?=(?:"[^"]*"|[^;]*)', "", value)]
        pieces: list[str | int] = []
        of_people = _OF_PEOPLE.fullmatch(name)
        for piece in _BETWEEN_NAMES.split(value) if of_people else [value]:
            before, words, after = piece.partition(piece.strip(' "<>,') or "\0")
            pieces += [before, len(self.passages), after]
            self.add(words, "sender" if of_people else "" if name.lower() == "subject" else "type")
        return pieces

    def inner_cells(self) -> Iterable[tuple[int, int, Passage]]:
        for _part, body, first in self._bodies:
            yield from ((first + index, offset, cell) for index, offset, cell in body.inner_cells())

    def preview(self, edits: Edits, dropped: Set[str]) -> str:
        for part, body, first in self._bodies:
            own = {
                index: edits[first + index] for index in range(len(body.passages)) if first + index in edits
            }
            part.set_payload(body.preview(own, dropped))
        for part, headers in self._headers:
            for name in set(part):
                del part[name]
            for name, pieces in headers:
                value = "".join(
                    piece if isinstance(piece, str) else self.new_text(piece, edits) for piece in pieces
                )
                part.set_raw(name, " ".join(value.splitlines()))
        return self._message.as_string(policy=_AS_IT_IS.clone(linesep=self._line_end))

    def write(self, edits: Edits, dropped: Set[str]) -> bytes:
        return self.preview(edits, dropped).encode(errors="replace")


def _is_the_bodys(header: str) -> bool:
    return header.lower().startswith("content-")


def _decoded(value: object) -> str:
    """A header on one line, without its encoded words."""
    try:
        words = decode_header(value)  # type: ignore[arg-type]
    except MessageError:
        words = [(str(value), None)]
    text = "".join(word if isinstance(word, str) else _text(word, charset) for word, charset in words)
    return re.sub(r"\r?\n[ \t]*", " ", text)


def _text(data: bytes, charset: str | None) -> str:
    """A charset may be unknown, or wrong once somebody has saved the e-mail in an editor."""
    try:
        return data.decode(charset or "utf_8")
    except LookupError, ValueError:
        try:
            return decode(data)[0]
        except Refusal:
            return data.decode(errors="replace")
