"""Puts a page's words in reading order, by where they stand. The order in a PDF's file can be any."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import groupby, pairwise
from statistics import fmean, median

from flows.pseudonymize.paged.shapes import Box, Word

# In heights of a line.
CELL_GAP = 1.0
GUTTER = 0.5  # is enough where the words after it are aligned
ALIGNED = 0.15
PARAGRAPH_GAP = 1.2
BAND_GAP = 2.5
PROSE_WORDS = 3.5  # to a line, in each of the columns
PROSE_LINES = 3

type Cell = list[Word]  # words with no more than a space between them
type Row = list[Cell]
type Extent = tuple[float, float]
type Reading = list[Word | str]  # words, and the white space between them


def readings(words: Sequence[Word]) -> tuple[Reading, Reading]:
    """The page as a person would read it, and in the other ways in which a value may run on."""
    usual: Reading = []
    other: Reading = []
    by_angle = groupby(sorted(words, key=lambda word: word.box.degrees), lambda word: word.box.degrees)
    for level in sorted(([*group] for _degrees, group in by_angle), key=len, reverse=True):
        above = None
        for band, columns in _bands(_rows(level)):
            usual.append(_break(above, band[0]) if above else "\n\n")
            is_prose = _is_prose(band, columns)
            usual += _down(band, columns) if is_prose else _across(band, columns)
            if len(band) > 1:
                other += ["\n\n", *_down(band, columns, unwrapped=True)]
            if is_prose and len(columns) > 1:
                other += ["\n\n", *_across(band, columns)]
            above = band[-1]
    return usual[1:], other


def box_of(words: Iterable[Word]) -> Box:
    return reduce(Box.joined, (word.box for word in words))


def _middle(word: Word) -> float:
    return (word.box.top + word.box.bottom) / 2


def _rows(words: Sequence[Word]) -> Iterator[Row]:
    lines: list[list[Word]] = []
    for word in sorted(words, key=_middle):
        last = lines[-1][-1] if lines else None
        if last and _middle(word) - _middle(last) < min(word.box.height, last.box.height) * 0.35:
            lines[-1].append(word)
        else:
            lines.append([word])
    lines = [sorted(line, key=lambda word: word.box.left) for line in lines]
    gaps = [[CELL_GAP, *(_space(one, other) for one, other in pairwise(line))] for line in lines]
    spaces = [gap for own in gaps for gap in own if gap < CELL_GAP]
    gutter = min(max(GUTTER, 2 * median(spaces or [0])), CELL_GAP)
    edges = [
        [word.box.left for word, gap in zip(line, own, strict=True) if gap >= gutter]
        for line, own in zip(lines, gaps, strict=True)
    ]
    for index, line in enumerate(lines):
        nearby = [edge for own in edges[max(index - 3, 0) : index + 4] for edge in own]
        row: Row = []
        for word, gap in zip(line, gaps[index], strict=True):
            reach = ALIGNED * word.box.height
            if gap >= CELL_GAP or (
                gap >= gutter * 0.7 and sum(abs(edge - word.box.left) < reach for edge in nearby) > 2
            ):
                row.append([])
            row[-1].append(word)
        yield row


def _space(one: Word, other: Word) -> float:
    return (other.box.left - one.box.right) / max(min(one.box.height, other.box.height), 1)


def _extent(cell: Cell) -> Extent:
    return cell[0].box.left, cell[-1].box.right


def _united(extents: Iterable[Extent]) -> list[Extent]:
    columns: list[Extent] = []
    for left, right in sorted(extents):
        if columns and left <= columns[-1][1]:
            columns[-1] = columns[-1][0], max(right, columns[-1][1])
        else:
            columns.append((left, right))
    return columns


def _gap(above: Row, below: Row) -> float:
    upper, lower = above[0][0].box, below[0][0].box
    return (lower.top - upper.bottom) / max(min(upper.height, lower.height), 1)


def _break(above: Row, below: Row) -> str:
    return "\n\n" if _gap(above, below) > PARAGRAPH_GAP else "\n"


def _bands(rows: Iterable[Row]) -> Iterator[tuple[list[Row], list[Extent]]]:
    """Runs of rows that leave the same gutters free, each with its columns."""
    band: list[Row] = []
    columns: list[Extent] = []
    for row in rows:
        own = [*map(_extent, row)]
        both = _united([*columns, *own])
        if band and (len(both) < max(len(columns), len(own)) or _gap(band[-1], row) > BAND_GAP):
            yield band, columns
            band, both = [], _united(own)
        band.append(row)
        columns = both
    if band:
        yield band, columns


def _in_column(row: Row, column: Extent) -> Cell:
    return [word for cell in row if column[0] <= cell[0].box.left <= column[1] for word in cell]


def _is_prose(band: list[Row], columns: list[Extent]) -> bool:
    lengths = [[len(cell) for row in band if (cell := _in_column(row, column))] for column in columns]
    means = [fmean(each) for each in lengths if len(each) > 1]  # a heading in the margin is no column
    return len(band) >= PROSE_LINES and min(means, default=0) >= PROSE_WORDS


def _spaced(cell: Cell) -> Iterator[Word | str]:
    yield from cell[:1]
    for before, word in pairwise(cell):
        is_one_word = word.confidence is None and abs(word.box.left - before.box.right) < word.box.height / 20
        yield from (word,) if is_one_word else (" ", word)


def _across(band: list[Row], columns: list[Extent]) -> Iterator[Word | str]:
    """As a table typed with tabs, in which an empty cell keeps its place."""
    for index, row in enumerate(band):
        if index:
            is_table = len(row) > 1 and len(band[index - 1]) > 1  # whose rows may be far apart
            yield "\n" if is_table else _break(band[index - 1], row)
        cells = [_in_column(row, column) for column in columns]
        while cells and not cells[-1]:
            cells.pop()
        for place, cell in enumerate(cells):
            yield from ("\t", *_spaced(cell)) if place else _spaced(cell)


def _down(band: list[Row], columns: list[Extent], *, unwrapped: bool = False) -> Iterator[Word | str]:
    above: Row = []
    last: Cell = []
    is_prose = _is_prose(band, columns)
    for column in columns:
        if last and not is_prose:  # only prose goes on at the top of the next column
            yield "\n\n"
            last = []
        for row in band:
            if not (cell := _in_column(row, column)):
                continue
            if last and len(above) == len(row) == len(columns) and _are_records(last, cell, len(columns)):
                yield "\n\n"
            elif last:
                is_full = last[-1].box.right + cell[0].box.width + cell[0].box.height > column[1]
                wraps = unwrapped and is_full and abs(_gap([last], [cell])) < PARAGRAPH_GAP
                yield " " if wraps and not last[-1].text.endswith("-") else _break(above, row)
            yield from _spaced(cell)
            above, last = row, cell


def _are_records(upper: Cell, lower: Cell, columns: int) -> bool:
    """Whether cells in two full rows are a table's, whose numbers don't run on."""
    longest = max(len(upper), len(lower))
    return longest < PROSE_WORDS if columns > 2 else columns == 2 and longest == 1
