"""Draws a diagram as a PNG. It runs in a worker process."""

import io
import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise

import fontpkg  # type: ignore[import-untyped]
from PIL import Image, ImageDraw, ImageFont

from bot.engine.picture.diagram import END, STANDING, START, Arrow, Box, Diagram, Look
from bot.engine.picture.layout import Point, lay_out

LABEL, NOTE = 30, 25  # the sizes of type, in pixels
TEXT_WIDTH, TEXT_LINES = 250, 3
LEADING = 1.2
PADDING, MARGIN, STACK = 16, 56, 7
LEAST_WIDTH, LONGEST_SIDE = 720, 2560  # Telegram shrinks anything longer
OVERSAMPLING = 2  # Pillow smooths no lines
GREEN, GREY, INK = "#23803f", "#8794a1", "#17212b"
# The fill, the outline and the type.
COLOURS: dict[Look, tuple[str, str, str]] = {
    "idle": ("white", GREY, "#55626f"),
    "elsewhere": ("#d9dee4", GREY, INK),
    "ran": ("#dcf3e1", GREEN, INK),
    "running": ("#2273b0", "#174f7a", "white"),
    "waiting": ("#ffd257", "#a87700", INK),
    "failed": ("#c4302b", "#841d1a", "white"),
    "ended": (INK, INK, "white"),
}

type Line = tuple[str, int]  # its words and their size


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """Pillow's own has no Polish letters, and a server may have no other."""
    return ImageFont.truetype(fontpkg.path("Roboto"), size)


@cache
def _is_drawable(letter: str) -> bool:
    shapes = [bytes(_font(LABEL).getmask(one)) for one in (letter, "\U0010ffff")]
    return letter.isprintable() and shapes[0] != shapes[1]


def _drawable(text: str) -> str:
    return "".join(filter(_is_drawable, unicodedata.normalize("NFC", text))).strip()


def _wrapped(text: str, size: int) -> list[Line]:
    """Breaks between a name's words where it can. A long name keeps its end, which may tell two apart."""

    def fits(words: str) -> bool:
        return _font(size).getlength(words.rstrip()) <= TEXT_WIDTH

    lines = [""]
    for word in re.split(r"(?<=[_ /.-])|(?<=[a-z])(?=[A-Z])", text):
        for piece in [word] if fits(word) else word:
            lines[-1:] = [lines[-1] + piece] if fits(lines[-1] + piece) else [lines[-1], piece]
    if len(lines) > TEXT_LINES:
        lines[TEXT_LINES - 1 :] = [f"…{lines[-1]}"]
    return [(line.strip(), size) for line in lines if line.strip()]


def _size(lines: Sequence[Line]) -> Point:
    width = max(_font(size).getlength(words) for words, size in lines)
    return max(width, 2 * LABEL) + 2 * PADDING, sum(size * LEADING for _words, size in lines) + PADDING * 1.4


def draw(diagram: Diagram) -> tuple[bytes, list[str]]:
    """The picture, and the names that its font can't write, for which it has [1], [2] and so on."""
    unwritten: list[str] = []
    texts = {}
    for name, box in diagram.boxes.items():
        if (label := _drawable(box.label)) != unicodedata.normalize("NFC", box.label) or not label:
            unwritten.append(box.label)
            label = f"[{len(unwritten)}] {label}"
        texts[name] = _wrapped(label, LABEL) + _wrapped(_drawable(box.note), NOTE)
    sizes = {name: _size(lines) for name, lines in texts.items()}
    arrows = dict(sorted(diagram.arrows.items(), key=lambda item: item[1].taken))  # the path lies on top
    centres, routes = lay_out(sizes, arrows)

    edges = [
        (x + side * sizes[name][0] / 2, y + side * sizes[name][1] / 2)
        for name, (x, y) in centres.items()
        for side in (-1, 1)
    ]
    canvas = _Canvas([*edges, *(point for route in routes.values() for point in route)])
    for (start, end), arrow in arrows.items():
        if start == end:
            canvas.loop(centres[start][0] + sizes[start][0] / 2, centres[start][1], arrow)
        else:
            canvas.arrow(routes[start, end], arrow)
    for name, box in diagram.boxes.items():
        canvas.box(centres[name], sizes[name], box, texts[name], is_round=name in (START, END))
    return canvas.png(), unwritten


def _curve(start: Point, end: Point, bends: tuple[Point, Point]) -> Iterator[Point]:
    """A cubic Bézier curve, as points about three pixels apart."""
    steps = max(
        1, int(sum(abs(a[0] - b[0]) + abs(a[1] - b[1]) for a, b in pairwise([start, *bends, end])) / 3)
    )
    for t in (step / steps for step in range(steps + 1)):
        weights = ((1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t * t * (1 - t), t**3)
        x, y = (
            sum(w * p[axis] for w, p in zip(weights, (start, *bends, end), strict=True)) for axis in (0, 1)
        )
        yield x, y


class _Canvas:
    HEAD = 15

    def __init__(self, extent: Sequence[Point]) -> None:
        xs, ys = zip(*extent, strict=True)
        width, height = max(max(xs) - min(xs) + 2 * MARGIN, LEAST_WIDTH), max(ys) - min(ys) + MARGIN
        self._origin = (min(xs) + max(xs) - width) / 2, min(ys) - MARGIN / 2
        self._image = Image.new("RGB", (int(width) * OVERSAMPLING, int(height) * OVERSAMPLING), "white")
        self._pen = ImageDraw.Draw(self._image)

    def _at(self, x: float, y: float) -> Point:
        return (x - self._origin[0]) * OVERSAMPLING, (y - self._origin[1]) * OVERSAMPLING

    def arrow(self, route: Sequence[Point], arrow: Arrow) -> None:
        (tip_x, tip_y), down = route[-1], 1 if route[-1][1] > route[0][1] else -1
        base_y = tip_y - down * self.HEAD
        stops = [(x, min(y, base_y) if down == 1 else max(y, base_y)) for x, y in route]
        curves = [
            list(_curve(a, b, ((a[0], (a[1] + b[1]) / 2), (b[0], (a[1] + b[1]) / 2))))
            for a, b in pairwise(stops)
        ]
        self._stroke(curves, [(tip_x, tip_y), (tip_x - 9, base_y), (tip_x + 9, base_y)], arrow)

    def loop(self, x: float, y: float, arrow: Arrow) -> None:
        base_x, top = x + self.HEAD, y - 13
        points = list(_curve((x, y + 13), (base_x, top), ((x + 48, y + 26), (x + 48, top))))
        self._stroke([points], [(x, top), (base_x, top - 9), (base_x, top + 9)], arrow)

    def _stroke(self, curves: list[list[Point]], head: list[Point], arrow: Arrow) -> None:
        colour, width = (GREEN, 5) if arrow.taken else (GREY, 2)
        dashed = arrow.is_choice and not arrow.taken
        # Dashes begin anew with each curve, or arrows that share a lane would fill each other's gaps.
        dashes = [points[at : at + 4] for points in curves for at in range(0, len(points), 6)]
        for piece in dashes if dashed else [[point for points in curves for point in points]]:
            self._pen.line([self._at(*point) for point in piece], colour, width * OVERSAMPLING, "curve")
        self._pen.polygon([self._at(*point) for point in head], colour)

    def box(self, centre: Point, size: Point, box: Box, lines: Sequence[Line], *, is_round: bool) -> None:
        (x, y), (width, height), (fill, outline, ink) = centre, size, COLOURS[box.look]
        radius, border = (
            OVERSAMPLING * (26 if is_round else 9),
            OVERSAMPLING * (4 if box.look in STANDING else 2),
        )
        for shift in (2 * STACK, STACK, 0) if box.stacked else (0,):
            corners = (
                self._at(x - width / 2 - shift, y - height / 2),
                self._at(x + width / 2 - shift, y + height / 2),
            )
            self._pen.rounded_rectangle(corners, radius, fill, outline, border)
        y -= sum(type_size * LEADING for _words, type_size in lines) / 2
        for words, type_size in lines:
            middle = self._at(x, y + type_size * LEADING / 2)
            self._pen.text(middle, words, ink, _font(type_size * OVERSAMPLING), "mm")
            y += type_size * LEADING

    def png(self) -> bytes:
        image = self._image.reduce(OVERSAMPLING)
        image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
        image.save(saved := io.BytesIO(), "PNG")
        return saved.getvalue()
