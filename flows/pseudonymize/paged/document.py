"""A PDF or a picture as a document: one text, in which every word knows its place on a page."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence, Set
from itertools import count, pairwise
from typing import NamedTuple

from PIL import Image

from flows.pseudonymize.formats.base import Edits
from flows.pseudonymize.formats.texts import PlainText
from flows.pseudonymize.paged import binding, layout, painting
from flows.pseudonymize.paged.reading import SURE
from flows.pseudonymize.paged.shapes import Page, Word, from_stored
from flows.pseudonymize.paged.sheets import sheets
from flows.pseudonymize.spans import Passage, Span
from flows.pseudonymize.tokens import Edit, edited
from flows.text import Text, _, join, plain, plural

PREVIEWS = 3
PREVIEW_PIXELS = 1600
PAGES_NAMED = 12
WORDS_AT_A_BREAK = 12
CORE = re.compile(r"\w.+\w")
MISREAD = {
    # One misread digit spoils a checksum, and the detectors would then leave all the others.
    "NUMBER": re.compile(r"(?<![\w/.,-])[A-Z]{0,3}\d(?: ?[\dOIl]){9,}(?![\w/-]|[.,]\d)"),
    "IBAN": re.compile(r"\b[A-Z]{2}[\dO]{2}(?: [A-Z\d]{4}){2,8}(?: \d{1,3}\b(?![.,]\d))?"),
    # Tesseract's Polish has no @, and reads it as Q, © or a bracket.
    "EMAIL": re.compile(r"(?<!\S)(?!www\.|http)(?:[\w.]+ (?=[(Q©]))?\S{3,}\.(?:[a-z]{2,3}|info)\b"),
}


class Placed(NamedTuple):
    start: int
    end: int
    page: int
    word: Word


class Paged(PlainText):
    def __init__(
        self, data: bytes, pages: Sequence[Page], suffix: str, uncovered: Iterable[str] | None
    ) -> None:
        """`uncovered` are the tokens of the pictures that may stay. With None, all do."""
        self._data, self._pages, self.suffix = data, [*map(from_stored, pages)], suffix
        orders = [layout.readings(page["words"]) for page in self._pages]
        text, self._words = _spelled((number, usual) for number, (usual, _other) in enumerate(orders))
        super().__init__(text + "\n", "utf_8")
        self._starts = [placed.start for placed in self._words]
        self._others = [_spelled([(number, other)]) for number, (_usual, other) in enumerate(orders) if other]
        self._others += self._page_breaks()
        self._places = {(placed.page, placed.word): placed.start for placed in self._words}
        tokens = (f"[IMAGE_{number}]" for number in count(1))
        self._pictures = [[(box, next(tokens)) for box in page["pictures"]] for page in self._pages]
        self.page_count = len(pages)
        self.pictures = {token: page for page, found in enumerate(self._pictures, 1) for _box, token in found}
        self._uncovered = set(self.pictures if uncovered is None else uncovered)
        self.notes += self._notes()

    def _page_breaks(self) -> Iterator[tuple[str, list[Placed]]]:
        """The words around each, as they would read without it."""
        for index, (last, first) in enumerate(pairwise(self._words), 1):
            if last.page != first.page:
                near = self._words[max(index - WORDS_AT_A_BREAK, 0) : index + WORDS_AT_A_BREAK]
                start, gap = near[0].start, first.start - last.end - 1
                text = self.source[start : last.end] + " " + self.source[first.start : near[-1].end]
                shifts = [start + gap * (placed.start >= first.start) for placed in near]
                yield (
                    text,
                    [
                        p._replace(start=p.start - by, end=p.end - by)
                        for p, by in zip(near, shifts, strict=True)
                    ],
                )

    def _notes(self) -> Iterator[Text]:
        if scanned := {placed.page for placed in self._words if placed.word.confidence is not None}:
            yield _(
                "OCR can misread, so look closely at page {pages}. "
                "Words that it isn't sure of are hidden as UNREAD.",
                pages=_listed(page + 1 for page in scanned),
            )
        if covered := [page for token, page in self.pictures.items() if token not in self._uncovered]:
            yield plural(
                "{count} part that I can't read, such as a picture, a signature or a barcode, "
                "is covered on page {pages}.",
                "{count} parts that I can't read, such as pictures, signatures or barcodes, "
                "are covered on page {pages}.",
                len(covered),
                pages=_listed(covered),
            )
        if left := [page for token, page in self.pictures.items() if token in self._uncovered]:
            yield _("Pictures that I can't check are left on page {pages}.", pages=_listed(left))
        if any(page["has_comments"] for page in self._pages):
            yield _("Comments are left out, except for what they show on the page.")

    def other_readings(self) -> list[Passage]:
        return [Passage(text) for text, _words in self._others]

    def in_first_passage(self, reading: int, span: Span) -> Iterator[Span]:
        words, run = self._others[reading][1], None
        for placed in words[max(bisect_right(words, span.start, key=lambda p: p.start) - 1, 0) :]:
            if placed.start >= span.end:
                break
            shift = self._places[placed.page, placed.word] - placed.start
            start, end = max(span.start, placed.start) + shift, min(span.end, placed.end) + shift
            if run and run.end <= start and self.source[run.end : start] in ("", " ", "\n"):
                run = run._replace(end=end)
            elif start < end:
                yield from filter(None, [run])
                run = Span(start, end, span.kind)
        yield from filter(None, [run])

    def misread(self) -> Iterator[Span]:
        for start, _end, _page, word in self._words:
            if word.confidence is not None and word.confidence < SURE and (core := CORE.search(word.text)):
                yield Span(start + core.start(), start + core.end(), "UNREAD")
        for kind, pattern in MISREAD.items():
            for match in pattern.finditer(self.source):
                if self._words[bisect_right(self._starts, match.start()) - 1].word.confidence is not None:
                    yield Span(*match.span(), kind)

    def write(self, edits: Edits, dropped: Set[str]) -> bytes:
        return binding.bound(self._painted(edits.get(0, ())), self.page_count, self.suffix)

    def _painted(self, edits: Sequence[Edit]) -> Iterator[binding.Painted]:
        lines: list[list[tuple[Word, bool]]] = [[] for _page in self._pages]
        for number, word, is_new in self._rewritten(edits):
            lines[number].append((word, is_new))
        for sheet, page, pictures, words in zip(
            sheets(self._data), self._pages, self._pictures, lines, strict=True
        ):
            image = sheet.image
            for box in page["unseen"]:
                painting.wipe(image, box)
            if covered := [(box, token) for box, token in pictures if token not in self._uncovered]:
                painting.cover_pictures(
                    image, covered, (word.box for word, new in words if word.is_certain and not new)
                )
            for word, is_new in words:
                if is_new:
                    painting.overwrite(image, word.box, word.text)
            if len(self.previews) < PREVIEWS:
                self.previews.append(binding.jpeg(_preview(image)))
            yield binding.Painted(image, sheet.scale, [word for word, _is_new in words if word.text])

    def _rewritten(self, edits: Sequence[Edit]) -> Iterator[tuple[int, Word, bool]]:
        """The words after the edits, by page, and whether each is new. A word is painted over whole."""
        ends, starts = [edit.end for edit in edits], [edit.start for edit in edits]
        runs: list[list[Placed]] = []
        for placed in self._words:
            last = runs[-1][-1] if runs else None
            goes_on = last and bisect_right(ends, placed.start) < bisect_left(starts, last.end)
            if last and goes_on and _side_by_side(last, placed):
                runs[-1].append(placed)
            else:
                runs.append([placed])
        boxes = [layout.box_of(placed.word for placed in run) for run in runs]
        owned = [range(bisect_right(ends, run[0].start), bisect_left(starts, run[-1].end)) for run in runs]
        # A value that wraps has its token on its widest line, and a blank patch on the others.
        by_width = sorted(range(len(runs)), key=lambda place: boxes[place].width)
        widest = {edit: place for place in by_width for edit in owned[place]}
        for place, run in enumerate(runs):
            start, end = run[0].start, run[-1].end
            inside = [
                Edit(
                    max(starts[edit] - start, 0),
                    ends[edit] - start,
                    edits[edit].text * (widest[edit] == place),
                )
                for edit in owned[place]
            ]
            text = edited(self.source[start:end], inside)
            yield run[0].page, Word(text, boxes[place], run[0].word.confidence), bool(inside)


def _side_by_side(one: Placed, other: Placed) -> bool:
    left, right = one.word.box, other.word.box
    is_near = left.left <= right.left < left.right + 2 * left.height
    is_level = left.degrees == right.degrees and abs(left.bottom - right.bottom) < left.height / 2
    return one.page == other.page and is_near and is_level


def _spelled(pages: Iterable[tuple[int, layout.Reading]]) -> tuple[str, list[Placed]]:
    pieces: list[str] = []
    words: list[Placed] = []
    position = 0
    for number, reading in pages:
        for item in ["\n\n", *reading] if pieces and reading else reading:
            pieces.append(item if isinstance(item, str) else item.text)
            if not isinstance(item, str):
                words.append(Placed(position, position + len(item.text), number, item))
            position += len(pieces[-1])
    return "".join(pieces), words


def _listed(pages: Iterable[int]) -> Text:
    numbers = sorted(set(pages))
    return join([*numbers[:PAGES_NAMED], plain("…") if numbers[PAGES_NAMED:] else None], ", ")


def _preview(image: Image.Image) -> Image.Image:
    (small := image.copy()).thumbnail((PREVIEW_PIXELS, PREVIEW_PIXELS))
    return small
