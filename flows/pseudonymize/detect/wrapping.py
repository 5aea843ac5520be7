"""Joins lines that were wrapped, so that a value which runs over a line's end is read whole."""

import re
from collections.abc import Iterator
from itertools import groupby

from flows.pseudonymize.detect.rewriting import Rewritten

_LINE = re.compile(r"^[ >]*+(.*[^\s]|)[^\S\n]*$", re.MULTILINE)  # without its indent and quoting
_BREAK = re.compile(r"-?(?<![^\S\n])[^\S\n]*+\n[ >]*+")
_SENTENCE_END = re.compile(r"[a-ząćęłńóśźż]{5}[.!?]\Z")
_OWN_LINE = re.compile(
    r"[|{}]|\[?\d{4}-\d\d-\d\d[T ]\d\d:\d\d:|\[\d\d[\d., ]{0,12}:\d\d"
)  # a table's or a log's
_FIELD = re.compile(r"[A-ZŁŚŻ][^\W\d]{0,20}(?:[ '-][a-ząćęłńóśźż]{1,20}){0,3}:")  # as on a form
_LOWER_CASE_END = re.compile(r"(?<![^ (])[a-ząćęłńóśźż]{1,20}[:,.]?\Z|-\Z")
# The two words at a break, with "|" for it, where they look like halves of an address or a link.
_HALVES = re.compile(r"@[\w-]*\||\|@|[@/]\S*[./_]\|[a-z\d]|\A[a-z\d]+[._]\w*\|[\w.-]*@")
_WHOLE_ADDRESS = re.compile(r"@.*\.[a-z]{2,3}\Z")
_LONGEST_WORD = 80
_NARROW = 40  # characters. Lines under this, in a text that has longer ones, are a list or a signature.
_FULL = 0.75  # of the widest line nearby. It is under 1, since letters differ in width.


def unwrapped(source: Rewritten) -> Iterator[Rewritten]:
    """Each run of lines that may be one, joined in the usual way, and in the other if there is one."""
    if "\n" not in (text := source.text):
        return
    lines = _Lines(text)
    for wraps, run in groupby(range(len(lines.texts) - 1), lines.wraps):
        if wraps:
            indexes = list(run)
            start, end = lines.spans[indexes[0]][0], lines.spans[indexes[-1] + 1][1]
            usual, other = zip(*map(lines.glues, indexes), strict=True)
            for glues in dict.fromkeys([usual, other]):
                yield _joined(Rewritten(text[start:end], start, source), iter(glues))


def _joined(reading: Rewritten, glues: Iterator[str]) -> Rewritten:
    reading.rewrite(_BREAK, lambda _: next(glues, " "))
    return reading


class _Lines:
    def __init__(self, text: str) -> None:
        self._text = text
        self.spans, self.texts, self._lengths, self._widths = [], [], [], []
        for line in _LINE.finditer(text):
            self.spans.append(line.span(1))
            self.texts.append(line[1])
            self._lengths.append(len(line[0].removesuffix("\r")))
            # One long word says nothing about the width, since it may stick out.
            self._widths.append(self._lengths[-1] if " " in line[1] else 0)
        self._least_width = min(max(self._widths), _NARROW)

    def wraps(self, index: int) -> bool:
        """Whether this line may go on in the next."""
        line, following = self.texts[index : index + 2]
        if not line or not following or _OWN_LINE.match(following):
            return False
        if any(gap in line and gap in following for gap in ("\t", "    ")):  # rows of a table
            return False
        if following[0].isupper() and _SENTENCE_END.search(line[-6:]):
            return False
        if ": " in line and _FIELD.match(following):
            return False
        word = following[:_LONGEST_WORD].partition(" ")[0]
        if self._lengths[index] + 1 + len(word) > _FULL * self._width(index):
            return True
        goes_on = following[0].islower() or (following[0].isdigit() and line != line.swapcase())
        return goes_on or _LOWER_CASE_END.search(line[-24:]) is not None

    def _width(self, index: int) -> int:
        return max(self._least_width, *self._widths[max(0, index - 2) : index + 3])

    def glues(self, index: int) -> tuple[str, str]:
        """What the break, with a hyphen before it, most likely stands for, and what else it may."""
        line, following = self.texts[index : index + 2]
        if line[-1] == "-":
            before, after = line[-2:-1], following[0]
            if not before.isalnum():
                return "- ", "- "
            if before.isalpha() and after.islower():
                return "", ""
            return ("", "-") if before.isupper() and after.isupper() else ("-", "")
        words = line[-_LONGEST_WORD:].rpartition(" ")[2], following[:_LONGEST_WORD].partition(" ")[0]
        if _HALVES.search("|".join(words)):
            return "", " "
        return " ", "" if self._may_be_cut(index, *words) else " "

    def _may_be_cut(self, index: int, before: str, after: str) -> bool:
        """Whether the break may lie inside a word: a number, a very long one, or any in a terminal."""
        nearby = self._lengths[max(0, index - 2) : index + 3]
        if (length := self._lengths[index]) < max(nearby):
            return False
        if self._text[self.spans[index][1] : self.spans[index + 1][0]].strip("\r\n"):
            return False  # a space stands at the break
        if (before[-1].islower() and after[0].isupper()) or (
            _WHOLE_ADDRESS.search(before) and "." not in after
        ):
            return False
        even = nearby.count(length) >= max(2, len(nearby) - 2)
        return even or len(before + after) > length or (before[-1].isdigit() and after[0].isdigit())
