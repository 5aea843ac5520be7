"""A page as a reader sees it: lines, the cells that gaps part them into, and what stands under what."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from flows.pages import Page, Word
from flows.payment.reading.invoices.wording import folded

# In heights of the text.
CELL_GAP = 0.75  # wider than a space in any font, a typewriter's too
SAME_LINE = 0.45
MAX_DROP = 2.2  # from one line's foot to the next one's head, within a block

FOOTER_FROM = 0.85  # of the page's height
MAX_CELL_LENGTH = 400  # keeps patterns quick, whatever the page holds
MAX_CELLS_IN_LINE = 40
_LEADERS = re.compile(r"[._…]{3,}")


@dataclass(frozen=True, eq=False)
class Cell:
    text: str
    line: int
    page: int
    left: float
    top: float
    right: float
    bottom: float
    in_footer: bool

    @cached_property
    def key(self) -> str:
        """The text for matching, with each character in its place."""
        return folded(self.text)

    @property
    def height(self) -> float:
        return self.bottom - self.top

    def overlaps(self, other: Cell) -> bool:
        return self.left < other.right and other.left < self.right


class Layout:
    def __init__(self) -> None:
        self.lines: list[list[Cell]] = []
        self.cells: list[Cell] = []
        self.pages = 0
        self.scanned = False

    def add(self, page: Page) -> None:
        for words in _lines(page.words):
            line = [self._cell(run, page) for run in _runs(words)][:MAX_CELLS_IN_LINE]
            self.lines.append(line)
            self.cells += line
        self.pages += 1
        self.scanned |= page.scanned

    def extend(self, other: Layout) -> None:
        for line in other.lines:
            moved = [replace(cell, line=len(self.lines), page=self.pages + cell.page) for cell in line]
            self.lines.append(moved)
            self.cells += moved
        self.pages += other.pages
        self.scanned |= other.scanned

    def _cell(self, run: list[Word], page: Page) -> Cell:
        text = unicodedata.normalize("NFKC", " ".join(word.text for word in run))[:MAX_CELL_LENGTH]
        text = text.replace("z 0.0.", "z o.o.")  # as Tesseract reads the commonest Polish legal form
        top, bottom = min(word.top for word in run), max(word.bottom for word in run)
        text, in_footer = " ".join(_LEADERS.sub(" ", text).split()), top > page.image.height * FOOTER_FROM
        return Cell(text, len(self.lines), self.pages, run[0].left, top, run[-1].right, bottom, in_footer)

    def keys(self) -> list[str]:
        """Each whole line, for matching."""
        return [" ".join(cell.key for cell in line) for line in self.lines]

    def right_of(self, cell: Cell) -> list[Cell]:
        line = self.lines[cell.line]
        return line[line.index(cell) + 1 :]

    def left_of(self, cell: Cell) -> list[Cell]:
        line = self.lines[cell.line]
        return line[: line.index(cell)]

    def under(self, cell: Cell) -> Cell | None:
        """The next cell down, if it is near and the only one."""
        for line in self.lines[cell.line + 1 : cell.line + 4]:
            if found := [other for other in line if other.overlaps(cell)]:
                near = found[0].page == cell.page and found[0].top - cell.bottom < MAX_DROP * cell.height
                return found[0] if near and len(found) == 1 else None
        return None

    def values(self, label: Cell, end: int) -> Iterator[str]:
        """Where the value of a label that ends at `end` may stand: after it, or else beside or under it."""
        if rest := label.text[end:].lstrip(" :.#"):
            yield rest
            return
        yield from (cell.text.lstrip(" :") for cell in self.right_of(label)[:1])
        if below := self.under(label):
            yield below.text


def _lines(words: Iterable[Word]) -> list[list[Word]]:
    lines: list[list[Word]] = []
    for word in sorted((w for w in words if not _LEADERS.fullmatch(w.text)), key=lambda w: w.top + w.bottom):
        if lines and _level(lines[-1][0], word):
            lines[-1].append(word)
        else:
            lines.append([word])
    return [sorted(line, key=lambda word: word.left) for line in lines]


def _level(one: Word, other: Word) -> bool:
    apart = abs(one.top + one.bottom - other.top - other.bottom) / 2
    return apart <= SAME_LINE * min(one.bottom - one.top, other.bottom - other.top)


def _runs(line: list[Word]) -> list[list[Word]]:
    runs = [[line[0]]]
    for before, word in pairwise(line):
        if word.left - before.right > CELL_GAP * min(word.bottom - word.top, before.bottom - before.top):
            runs.append([])
        runs[-1].append(word)
    return runs
