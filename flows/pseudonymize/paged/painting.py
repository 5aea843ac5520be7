"""Paints over a page's picture."""

from collections.abc import Iterable
from functools import cache

import fontpkg  # type: ignore[import-untyped]
from PIL import Image, ImageDraw, ImageFont, ImageStat

from flows.pseudonymize.paged.shapes import Box

TOKEN_PAPER, PICTURE_PAPER, INK = "#ffe98a", "#d5dae0", "#1a1a1a"
MARGIN = 0.08  # of a line's height, for the blurred edge of a letter
TYPE_SIZE = 0.78  # of a line's height
LABEL_PIXELS = 30
FONT = str(fontpkg.path("Roboto"))


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(FONT, size)


def wipe(page: Image.Image, box: Box) -> None:
    """Makes it one flat colour, so that raising the contrast brings nothing out."""
    if (part := page.crop(box.bounds(page))).width and part.height:
        ImageDraw.Draw(page).polygon(box.corners(page), fill=tuple(ImageStat.Stat(part).median))


def cover_pictures(page: Image.Image, pictures: Iterable[tuple[Box, str]], words: Iterable[Box]) -> None:
    """The words that were read inside a picture stay."""
    original, mask = page.copy(), Image.new("1", page.size)
    for box, token in pictures:
        _patch(page, box, token, PICTURE_PAPER, min(LABEL_PIXELS, box.height * TYPE_SIZE))
    pen = ImageDraw.Draw(mask)
    for box in words:
        pen.polygon(box.corners(page), fill=1)
    page.paste(original, mask=mask)


def overwrite(page: Image.Image, box: Box, text: str) -> None:
    _patch(page, box.grown(box.height * MARGIN, 1), text, TOKEN_PAPER, box.height * TYPE_SIZE)


def _patch(page: Image.Image, box: Box, text: str, paper: str, size: float) -> None:
    corners = box.corners(page)
    ImageDraw.Draw(page).polygon(corners, fill=paper)
    font = _font(round(min(max(size, 4), max(page.size) / 20)))
    if not text:
        return
    lettering = Image.new("L", (round(font.getlength(text)) + 2, round(font.size * 1.3)))
    ImageDraw.Draw(lettering).text((1, lettering.height / 2), text, 255, font, "lm")
    if lettering.width > box.width:  # a token is often longer than a short name
        lettering = lettering.resize((max(round(box.width), 1), lettering.height), Image.Resampling.LANCZOS)
    lettering = lettering.rotate(box.degrees, Image.Resampling.BICUBIC, expand=True)
    x, y = (sum(each) / 4 for each in zip(*corners, strict=True))
    page.paste(INK, (round(x - lettering.width / 2), round(y - lettering.height / 2)), lettering)
