"""Pseudonymizing and restoring a whole file or message. All arguments and results can be pickled."""

import re
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from dataclasses import replace as changed
from importlib.util import find_spec
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, NotRequired, TypedDict

from flows.bounds import Limits
from flows.files import CODE_PAGES
from flows.pseudonymize import tokens
from flows.pseudonymize.corrections import Corrections, applied
from flows.pseudonymize.detect import detect, detect_all, doubtful
from flows.pseudonymize.formats import (
    MARKED_UP,
    PICTURE_SUFFIXES,
    TEXT_FORMATS,
    check_file_size,
    open_document,
    page_suffix,
)
from flows.pseudonymize.formats.base import Document
from flows.pseudonymize.formats.patches import patch_for, patched
from flows.pseudonymize.spans import Rules, Span
from flows.pseudonymize.traces import personal_slugs, with_repeats
from flows.text import Text, _, join, plain

if TYPE_CHECKING:  # the libraries for pages are loaded only for files that have them
    from flows.pseudonymize.paged.shapes import Page

# For each step. The models of the `names` extra read English at only 2 to 5 KB a second.
LIMITS = Limits(time_s=2 * 3600 if find_spec("spacy") else 600)
MESSAGE_LIMIT = 4096
CUT_CONTEXT = 120  # characters on each side of a cut, enough for a value and its label
DIGIT_GROUP = 4
DOUBTFUL_CHARACTERS = 100_000
TOKENS_NAMED = 10
MAX_STEM_BYTES = 120
NEUTRAL_STEM = "document"
RENAMED = _("The file is renamed, since its name may hold personal data.")
# Markdown and JSON can carry a whole picture this way.
EMBEDDED_FILE = re.compile(r"data:[\w/+.=;-]{0,80};base64,[\w+/=-]+", re.ASCII)


class Findings(TypedDict):
    spans: list[tuple[int, int, int, str]]  # a passage's index, start, end and kind
    slugs: list[str]  # file name, link targets and the like that give something away
    marked_up: NotRequired[bool]  # absent from stored findings for which XML and the like were plain text
    pages: NotRequired[list[Page]]  # what was read on them, so that OCR runs only once
    too_long: NotRequired[Text]  # why a PDF gives only its text
    uncovered: NotRequired[list[str]]  # the tokens of pictures that stay
    columns: NotRequired[dict[str, int]]  # header: cells


@dataclass(frozen=True)
class Result:
    data: bytes
    name: str  # safe as a path component; empty for a message
    text: str  # all the replaced text, for the reviewer
    mapping: dict[str, str]  # token: original, and last what else it takes to restore the exact bytes
    counts: dict[str, int]  # kind: different values
    doubtful: list[str]
    notes: list[Text]  # what was left out
    page_count: int = 0  # of a PDF or a picture that was drawn anew
    previews: list[bytes] = field(default_factory=list)  # its first pages, as JPEG
    pictures: dict[str, int] = field(default_factory=dict)  # token: page


def find(
    data: bytes,
    name: str,
    rules: Rules,
    corrections: Corrections | None = None,
    pages: list[Page] | None = None,
) -> Findings:
    """Where the personal data is. A message is passed as UTF-8 with an empty name.

    `pages` are those of earlier findings in the same file.
    """
    corrections, too_long = corrections or {}, None
    if (suffix := page_suffix(data, name)) and not pages:
        from flows.pseudonymize.paged.sheets import TooManyPages

        try:
            pages = _read_pages(data)
        except TooManyPages as refusal:
            too_long = refusal.text
    document = _paged(data, pages, suffix, []) if pages else open_document(data, name)
    findings = _find(document, name, changed(rules, always=(*rules.always, *corrections.get("hide", []))))
    spans, findings["columns"] = applied(document, _by_passage(findings), corrections)
    findings["spans"] = [(index, *span) for index in sorted(spans) for span in spans[index]]
    if pages:
        findings |= {"pages": pages, "uncovered": corrections.get("pictures", [])}
    return findings | {"too_long": too_long} if too_long else findings


def replace(data: bytes, name: str, findings: Findings, issued: Mapping[str, str] = frozendict()) -> Result:
    """The same file with tokens in place of what `find` found in it. Those `issued` keep their values."""
    if "pages" in findings:
        document = _paged(data, findings["pages"], page_suffix(data, name), findings["uncovered"])
    else:
        document = open_document(data, name, marked_up=findings.get("marked_up", False))
    if "too_long" in findings:
        document.notes.insert(0, findings["too_long"])
    return _replace(document, data, name, findings, issued)


def pseudonymize(
    data: bytes, name: str, rules: Rules, drawn_as: str = "", keep_pictures: bool = False
) -> Result:
    """Both steps, reading the file only once. With a suffix to be `drawn_as`, its pages are drawn anew."""
    if drawn_as:
        document = _paged(data, _read_pages(data), drawn_as, None if keep_pictures else [])
    else:
        document = open_document(data, name)
    return _replace(document, data, name, _find(document, name, rules), {})


def _read_pages(data: bytes) -> list[Page]:
    from flows.pseudonymize.paged.reading import read

    check_file_size(data)
    return read(data)


def _paged(data: bytes, pages: list[Page], suffix: str, uncovered: list[str] | None) -> Document:
    from flows.pseudonymize.paged.document import Paged

    return Paged(data, pages, suffix, uncovered)


def _by_passage(findings: Findings) -> dict[int, list[Span]]:
    spans: dict[int, list[Span]] = {}
    for index, start, end, kind in findings["spans"]:
        spans.setdefault(index, []).append(Span(start, end, kind))
    return spans


def _find(document: Document, name: str, rules: Rules) -> Findings:
    passages, stem = document.passages, _split_name(name)[0]
    texts = [passage.text for passage in passages]
    cells = list(document.inner_cells())
    others = document.other_readings()
    detected = detect_all([*passages, *(cell for _index, _offset, cell in cells), *others], rules)
    in_cells: dict[int, list[Span]] = {}
    for (index, offset, _cell), found in zip(cells, detected[len(passages) :], strict=False):
        in_cells.setdefault(index, []).extend(
            Span(offset + start, offset + end, kind) for start, end, kind in found
        )
    spans = {index: found for index, found in enumerate(detected[: len(passages)]) if found}
    spans |= {index: tokens.disjoint([*found, *detected[index]]) for index, found in in_cells.items()}
    if others:
        spans[0] = _with_more(
            texts[0],
            spans.get(0, []),
            [
                part
                for reading, found in enumerate(detected[-len(others) :])
                for span in found
                for part in document.in_first_passage(reading, span)
            ],
        )
    for index, text in enumerate(texts):
        if ";base64," in text:
            files = [Span(*match.span(), "FILE") for match in EMBEDDED_FILE.finditer(text)]
            spans[index] = tokens.disjoint([*spans.get(index, ()), *files])
    hidden = {texts[index][start:end]: kind for index in spans for start, end, kind in spans[index]}
    spans = with_repeats(texts, spans, hidden)
    if misread := list(document.misread()):
        spans[0] = _with_more(texts[0], spans.get(0, []), misread)
    return {
        "spans": [(index, *span) for index in sorted(spans) for span in spans[index]],
        "slugs": personal_slugs(document.slugs | {stem}, hidden, rules),
        "marked_up": True,
    }


def _with_more(text: str, spans: list[Span], more: list[Span]) -> list[Span]:
    """Those that hide nothing new are left out, since they would only run values together."""
    left = tokens.edited(text, [tokens.Edit(start, end, " " * (end - start)) for start, end, _kind in spans])
    return tokens.disjoint(
        [*spans, *(span for span in more if re.search(r"\w", left[span.start : span.end]))]
    )


def _replace(
    document: Document, original: bytes, name: str, findings: Findings, issued: Mapping[str, str]
) -> Result:
    edits, mapping = tokens.assign(
        [passage.text for passage in document.passages], _by_passage(findings), issued
    )
    dropped = set(findings["slugs"])
    text = document.preview(edits, dropped)
    data = document.write(edits, dropped)
    # The hidden names may have held all the letters that tell the code page.
    code_page = {_code_page_key(data): document.encoding} if document.encoding in CODE_PAGES else {}
    inexact = document.respells and restore(data, name, mapping | code_page) != original
    patch = {_patch_key(data): patch_for(original, data)} if inexact else {}
    stem, suffix = _split_name(name)
    if stem in dropped:
        stem = NEUTRAL_STEM
        document.note(RENAMED)
    return Result(
        data=data,
        name=_safe_stem(stem) + (document.suffix or suffix) if name else "",
        text=text,
        mapping=mapping | code_page | patch,
        counts=dict(Counter(map(tokens.kind_of, mapping))),
        doubtful=_doubtful(text[:DOUBTFUL_CHARACTERS]),
        notes=document.notes,
        page_count=document.page_count,
        previews=document.previews,
        pictures=document.pictures,
    )


def restore(data: bytes, name: str, mapping: Mapping[str, str]) -> bytes:
    return restore_and_check(data, name, mapping)[0]


def restore_and_check(data: bytes, name: str, mapping: Mapping[str, str]) -> tuple[bytes, Text | None]:
    """The file with originals in place of tokens, and a note on tokens that stay. Any file will do."""
    if patch := mapping.get(_patch_key(data)):
        return patched(data, patch), None
    code_page = mapping.get(_code_page_key(data), "")
    document = open_document(data, name, clean=False, code_page=code_page)
    left = tokens.unknown((passage.text for passage in document.passages), mapping)
    data = _restored(document, mapping)
    if document.respells:  # tokens outside its text, such as in a tag's name
        data = _restored(
            open_document(data, name, clean=False, code_page=code_page, marked_up=False), mapping
        )
    named = join([*left[:TOKENS_NAMED], plain("…") if left[TOKENS_NAMED:] else None], ", ")
    note = _("These aren't tokens of that document, so they stay: {tokens}", tokens=named)
    return data, note if left else None


def _restored(document: Document, mapping: Mapping[str, str]) -> bytes:
    return document.write(
        tokens.restorations((passage.text for passage in document.passages), mapping), set()
    )


def _code_page_key(result: bytes) -> str:
    """It holds a checksum, since the code page is true of the result and not of a chatbot's answer."""
    return f"[ENCODING_{zlib.crc32(result)}]"


def _patch_key(result: bytes) -> str:
    return f"[SPELLING_{zlib.crc32(result)}]"


def join_parts(parts: Sequence[str]) -> str:
    """One text from the messages that a Telegram client cut a long paste into.

    The first part is best passed with its command, which counts towards the limit of a message.
    """
    return "".join(part + _glue(part, after) for part, after in zip(parts, [*parts[1:], ""], strict=False))


def _glue(before: str, after: str) -> str:
    """What the client dropped at a cut: nothing, a space inside a value, or else a line break."""
    if not before or not after or before[-1].isspace() or after[0].isspace():
        return ""
    at_limit = len(before.encode("utf_16_le", "surrogatepass")) // 2 >= MESSAGE_LIMIT
    left, right = before[-CUT_CONTEXT:], after[:CUT_CONTEXT]
    usual = "" if at_limit else "\n"
    in_groups = max(len(left.split()[-1]), len(right.split()[0])) <= DIGIT_GROUP
    glues = [usual, "\n", " ", ""] if in_groups else [usual, "\n", "", " "]
    # A name or address that runs into the next word is still found, which says nothing about the cut.
    if not at_limit and right[0].isalpha() and any(span.end == len(left) for span in detect(left)):
        glues = ["\n", " "]

    def hidden(glue: str) -> tuple[int, bool]:
        text = left + glue + right
        found = "".join(text[span.start : span.end] for span in detect(text))
        return sum(map(str.isalnum, found)), "\n" not in found

    return max(glues, key=hidden)


def _doubtful(text: str) -> list[str]:
    return doubtful(text, [Span(*match.span(), match["kind"]) for match in tokens.TOKEN.finditer(text)])


def _split_name(name: str) -> tuple[str, str]:
    """Stem and suffix. In "Jan.Kowalski" what follows the dot is part of the stem."""
    path = PurePosixPath(name.replace("\\", "/"))
    if path.suffix.lower() in {
        *TEXT_FORMATS,
        *MARKED_UP,
        *PICTURE_SUFFIXES,
        ".gif",
        ".docx",
        ".xlsx",
        ".pdf",
    }:
        return path.stem, path.suffix.lower()
    return path.name, ".txt"


def _safe_stem(stem: str) -> str:
    short = stem.encode(errors="ignore")[:MAX_STEM_BYTES].decode(errors="ignore")
    return re.sub(r"[^\w ().,+-]", "_", short).strip(" .-") or NEUTRAL_STEM
