"""What is on a page besides its words and its ruled lines. Sizes are in pixels at about 200 dpi."""

from collections.abc import Iterable, Iterator
from itertools import product

import zxingcpp
from PIL import Image, ImageChops, ImageDraw, ImageFilter

from flows.pseudonymize.paged.shapes import Box

MIN_DARKNESS = 16  # of 255, against what lies around it
SURROUNDINGS = 6
HALF_A_RULE = 32  # a straight line of twice this is a rule or a frame
CELL = 8
MIN_INK_IN_A_CELL = 16  # of 255
NEIGHBOURS = [*product(range(-3, 4), range(-2, 3))]  # in cells, so that the letters of a word are one mark
MIN_THICKNESS, MIN_LENGTH = 11, 44  # anything smaller is a dotted line, a bullet or a tick
MARGIN = 6


def marks(grey: Image.Image, words: Iterable[Box]) -> list[Box]:
    """Level boxes around the ink that the words don't account for."""
    ink = _above(ImageChops.subtract(grey.filter(ImageFilter.BoxBlur(SURROUNDINGS)), grey), MIN_DARKNESS)
    pen = ImageDraw.Draw(unread := ink.copy())
    for box in words:
        pen.polygon(box.grown(MARGIN, MARGIN / 2).corners(grey), fill=0)
    if not (inked := unread.getbbox()):
        return []
    unread.paste(ImageChops.subtract(unread.crop(inked), _rules(ink.crop(inked))), inked)
    x, y = grey.width / 2, grey.height / 2
    return merged(
        Box(box.left - x, box.top - y, box.right - x, box.bottom - y).grown(MARGIN, MARGIN)
        for box in [*filter(_is_large, _blots(unread)), *_barcodes(grey)]  # whose bars pass for rules
    )


def merged(boxes: Iterable[Box]) -> list[Box]:
    """With one box in place of those that overlap, from the top down."""
    apart: list[Box] = []
    for box in boxes:
        while other := next((other for other in apart if overlap(box, other)), None):
            apart.remove(other)
            box = box.joined(other)
        apart.append(box)
    return sorted(apart, key=lambda box: box.top)


def overlap(one: Box, other: Box) -> bool:
    return (
        one.left < other.right
        and other.left < one.right
        and one.top < other.bottom
        and other.top < one.bottom
    )


def _above(image: Image.Image, level: int) -> Image.Image:
    return image.point(lambda shade: 255 * (shade > level))


def _rules(ink: Image.Image) -> Image.Image:
    def running(across: int, down: int) -> Image.Image:
        middles = _above(ink.filter(ImageFilter.BoxBlur((across, down))), 250)
        return _above(middles.filter(ImageFilter.BoxBlur((across + 2, down + 2))), 0)

    return ImageChops.lighter(running(HALF_A_RULE, 0), running(0, HALF_A_RULE))


def _blots(ink: Image.Image) -> Iterator[Box]:
    grid = ink.reduce(CELL)
    cells = {
        (place % grid.width, place // grid.width)
        for place, amount in enumerate(grid.tobytes())
        if amount >= MIN_INK_IN_A_CELL
    }
    while cells:
        blot = [cells.pop()]
        for x, y in blot:  # which grows as it is walked
            near = cells.intersection((x + across, y + down) for across, down in NEIGHBOURS)
            cells -= near
            blot += near
        xs, ys = zip(*blot, strict=True)
        x, y = min(xs) * CELL, min(ys) * CELL
        if exact := ink.crop((x, y, (max(xs) + 1) * CELL, (max(ys) + 1) * CELL)).getbbox():
            yield Box(x + exact[0], y + exact[1], x + exact[2], y + exact[3])


def _is_large(box: Box) -> bool:
    return min(box.width, box.height) >= MIN_THICKNESS and max(box.width, box.height) >= MIN_LENGTH


def _barcodes(grey: Image.Image) -> Iterator[Box]:
    for code in zxingcpp.read_barcodes(grey, return_errors=True):
        at = code.position
        corners = at.top_left, at.top_right, at.bottom_right, at.bottom_left
        xs, ys = [corner.x for corner in corners], [corner.y for corner in corners]
        yield Box(min(xs), min(ys), max(xs), max(ys))
