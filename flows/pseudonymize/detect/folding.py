"""Evens out escapes, spaces, dashes, digits and accents, so that a detector needs to know one spelling."""

import re
import unicodedata

from flows.marks import without_floods
from flows.pseudonymize.detect import escapes
from flows.pseudonymize.detect.rewriting import Rewritten

# For character classes. Unlike \w these leave out Chinese, which puts no spaces around a value.
LETTER = "A-Za-zÀ-ÖØ-öø-ɏͰ-ӿḀ-ỿ"
UPPER = "A-ZÀ-ÖØ-Þ" + "".join(filter(str.isupper, map(chr, range(0x100, 0x180))))

_SAME_LENGTH = {
    **{code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)},  # full-width ASCII
    **dict.fromkeys((160, *range(8192, 8203), 8239, 8287, 12288), " "),
    **{zero + digit: str(digit) for zero in (0x660, 0x6F0, 0x966) for digit in range(10)},
    **dict.fromkeys(map(ord, "‐‑‒–−"), "-"),
    **dict.fromkeys(map(ord, "’ʼ"), "'"),
}
_ODD = re.compile(f"[{''.join(map(chr, _SAME_LENGTH))}]+")
# A terminal's colour code, or a log's "\n", ends in a letter that would join the next word.
_ESCAPE = re.compile(rf"(?:\x1b|\\(?:x1b|u001b|033|e))\[[\d;]{{0,40}}[mK]|\\[nt](?=[{UPPER}\d])")
_INVISIBLE = "\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff"
_ACCENTS = re.compile("[\u0300-\u036f]+")
_TAKES_NO_ROOM = re.compile(f"[{_INVISIBLE}\u0300-\u036f]")
_SHORTENED = re.compile(f"\xad\r?\n|[{_INVISIBLE}]+|[{LETTER}][\u0300-\u036f]+")
_LONGEST_LETTER = 31  # with its marks, by Unicode's rule for stream-safe text


class Folded(Rewritten):
    """A text in its even spelling."""

    __slots__ = ()

    def __init__(self, original: str, source: Rewritten | None = None) -> None:
        if escapes.ESCAPE.search(original):
            source = Rewritten(original, 0, source)
            source.rewrite(escapes.ESCAPE, escapes.meant)
            original = source.text
        super().__init__(_ESCAPE.sub(lambda match: " " * len(match[0]), original), 0, source)
        if not original.isascii():
            self.text = _ODD.sub(lambda match: match[0].translate(_SAME_LENGTH), self.text)
            if _TAKES_NO_ROOM.search(self.text):
                self.rewrite(_SHORTENED, _shortened)


def _shortened(match: re.Match[str]) -> str:
    return unicodedata.normalize("NFC", match[0][:_LONGEST_LETTER])[0] if match[0][0].isalpha() else ""


def bare(words: str) -> str:
    """In lower case and without accents: "Wiśniewski" as people type it in a hurry."""
    if words.isascii():
        return words.lower()
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", without_floods(words).casefold().replace("ł", "l")))


def any_of(words: str) -> str:
    """A regular expression that matches any of these space-separated ones."""
    return f"(?:{'|'.join(words.split())})"
