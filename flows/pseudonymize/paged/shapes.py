"""What was read on a page, as plain data that a thread can store."""

import math
from typing import NamedTuple, TypedDict

from PIL import Image

CERTAIN = 75

type Point = tuple[float, float]


class Box(NamedTuple):
    """In pixels from the middle of the page, once that is turned so that the box's text is level."""

    left: float
    top: float
    right: float
    bottom: float
    degrees: float = 0  # how far that text is turned on the page, anticlockwise

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    def joined(self, other: Box) -> Box:
        left, top = min(self.left, other.left), min(self.top, other.top)
        return Box(left, top, max(self.right, other.right), max(self.bottom, other.bottom), self.degrees)

    def grown(self, across: float, down: float) -> Box:
        return Box(self.left - across, self.top - down, self.right + across, self.bottom + down, self.degrees)

    def corners(self, page: Image.Image) -> list[Point]:
        """On the page's picture, clockwise from the text's top left."""
        cos, sin = math.cos(math.radians(self.degrees)), math.sin(math.radians(self.degrees))
        own = (
            (self.left, self.top),
            (self.right, self.top),
            (self.right, self.bottom),
            (self.left, self.bottom),
        )
        return [(page.width / 2 + x * cos + y * sin, page.height / 2 - x * sin + y * cos) for x, y in own]

    def bounds(self, page: Image.Image) -> tuple[int, int, int, int]:
        """The part of the page's picture that holds it, which is empty if it lies beyond the edge."""
        xs, ys = zip(*self.corners(page), strict=True)
        left, top = (max(round(min(each)), 0) for each in (xs, ys))
        right, bottom = min(round(max(xs)), page.width), min(round(max(ys)), page.height)
        return left, top, max(left, right), max(top, bottom)


class Word(NamedTuple):
    text: str
    box: Box
    confidence: float | None = None  # of 100, if OCR read it

    @property
    def is_certain(self) -> bool:
        """OCR finds a letter or two in any face or signature, and may be quite sure of them."""
        return self.confidence is None or (
            self.confidence >= CERTAIN and sum(map(str.isalnum, self.text)) > 2
        )


class Page(TypedDict):
    """Its tuples are lists once they have been stored."""

    words: list[Word]
    unseen: list[Box]  # text that is too faint to read, or lies under something
    pictures: list[Box]  # whatever else is there: signatures, faces, barcodes, handwriting
    has_comments: bool


def from_stored(page: Page) -> Page:
    return page | {
        "words": [Word(text, Box(*box), confidence) for text, box, confidence in page["words"]],
        "unseen": [Box(*box) for box in page["unseen"]],
        "pictures": [Box(*box) for box in page["pictures"]],
    }
