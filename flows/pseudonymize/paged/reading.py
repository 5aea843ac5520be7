"""Reads each page: its own text, then by OCR whatever else is on it, and notes what is still unread."""

from collections.abc import Iterator
from functools import lru_cache

import pypdfium2 as pdfium
from PIL import Image, ImageDraw

from flows import ocr
from flows.pages import MAX_CHARACTERS, MIN_CONTRAST, MIN_WORDS
from flows.pseudonymize.paged import ink
from flows.pseudonymize.paged.lettering import drawn_words
from flows.pseudonymize.paged.shapes import Box, Page, Word
from flows.pseudonymize.paged.sheets import MAX_SCANNED_PAGES, Sheet, TooManyPages, sheets
from flows.text import Refusal, _

OCR_TIMEOUT_S = 120
SURE = 60  # Tesseract's confidence, of 100
NO_WORD = 30  # below this it has more likely read a drawing
TRIM = 0.05  # of a word's height, or a patch would clip the next line
MAX_WORD_HEIGHT = 0.06  # of the page's longer side
LARGE_PICTURE = 0.4  # of the page: a scan or a background, and no thing of its own


def read(data: bytes) -> list[Page]:
    try:
        return _pages(data)
    finally:
        _ocr.cache_clear()  # the process goes on to other people's work


def _pages(data: bytes) -> list[Page]:
    pages: list[Page] = []
    characters = scans = 0
    for sheet in sheets(data):
        grey, words = sheet.image.convert("L"), list[Word]()
        if sheet.drawing:
            text = sheet.drawing.get_textpage()
            if (characters := characters + text.count_chars()) > MAX_CHARACTERS:
                raise TooManyPages(
                    _("This PDF has too much text to be drawn anew, so I can give only that back.")
                )
            words = drawn_words(sheet.drawing, text, sheet.scale)
        unseen = {word for word in words if not _is_visible(word, grey)}
        words = [word for word in words if word not in unseen]
        pictures = ink.marks(grey, [word.box for word in words])
        if not ocr.installed():
            pictures = _whole(pictures, sheet)
        elif pictures or not sheet.drawing:
            is_scan = len(words) < MIN_WORDS and (not sheet.drawing or _is_large(pictures, grey))
            if (scans := scans + is_scan) > MAX_SCANNED_PAGES:
                raise Refusal(
                    _("This file has over {limit} scanned pages. Send it in parts.", limit=MAX_SCANNED_PAGES)
                )
            rest = _without(words, grey)
            more, pictures = _scan(rest) if is_scan else _in_pictures(pictures, rest, words)
            more, pictures = _without_scribbles(more, _whole(pictures, sheet))
            words += more
        pages.append(
            {
                "words": words,
                "unseen": sorted(word.box for word in unseen),
                "pictures": pictures,
                "has_comments": sheet.has_comments,
            }
        )
    if not any(page["words"] for page in pages):
        if not ocr.installed():
            raise ocr.missing()
        raise Refusal(_("I can read no text in this. If it is a photo, send a sharper one, as a file."))
    return pages


def _is_visible(word: Word, grey: Image.Image) -> bool:
    """Judged by its middle, so that a word under someone's black bar doesn't come back as text."""
    box = word.box.grown(-word.box.width / 8, -word.box.height / 4) if word.text[0].isalnum() else word.box
    shades = grey.crop(box.bounds(grey)).tobytes()
    return bool(shades) and max(shades) - min(shades) >= MIN_CONTRAST


def _is_large(boxes: list[Box], page: Image.Image) -> bool:
    """Whether they are more than a logo beside a title."""
    return len(boxes) > 2 or any(max(box.width, box.height) > min(page.size) / 4 for box in boxes)


def _without(words: list[Word], grey: Image.Image) -> Image.Image:
    pen = ImageDraw.Draw(rest := grey.copy())
    for word in words:
        pen.polygon(word.box.corners(grey), fill="white")
    return rest


def _scan(grey: Image.Image) -> tuple[list[Word], list[Box]]:
    level, scale, degrees = ocr.straightened(grey, OCR_TIMEOUT_S)

    def on_page(box: Box) -> Box:
        return Box(*(round(edge / scale, 1) for edge in box[:4]))._replace(degrees=-degrees % 360)

    words = [*_recognised(level, (0, 0, *level.size))]
    marks = ink.marks(level, [word.box for word in words])
    return [word._replace(box=on_page(word.box)) for word in words], [*map(on_page, marks)]


def _in_pictures(pictures: list[Box], rest: Image.Image, drawn: list[Word]) -> tuple[list[Word], list[Box]]:
    around = pictures[0]
    for box in pictures:
        around = around.joined(box)
    words = [*_recognised(rest, around.grown(20, 20).bounds(rest))]
    return words, ink.marks(rest, [word.box for word in [*drawn, *words]]) if words else pictures


def _recognised(page: Image.Image, part: tuple[int, int, int, int]) -> Iterator[Word]:
    picture = page.crop(part)
    x, y = part[0] - page.width / 2, part[1] - page.height / 2
    for text, left, top, right, bottom, confidence in _ocr(picture.size, picture.tobytes()):
        if (confidence >= NO_WORD or _is_number(text)) and bottom - top < MAX_WORD_HEIGHT * max(page.size):
            box = Box(x + left, y + top, x + right, y + bottom)
            yield Word(text, box.grown(0, -box.height * TRIM), round(confidence))


@lru_cache(maxsize=1)  # a letterhead is on every page
def _ocr(size: tuple[int, int], pixels: bytes) -> list[ocr.Found]:
    return [*ocr.words(Image.frombytes("L", size, pixels), OCR_TIMEOUT_S)]


def _without_scribbles(words: list[Word], marks: list[Box]) -> tuple[list[Word], list[Box]]:
    """What was barely read in a picture is a part of that picture."""
    inside = [word for word in words if not word.is_certain and any(ink.overlap(word.box, m) for m in marks)]
    kept = [word for word in words if word not in inside or _is_number(word.text)]
    return kept, ink.merged([*marks, *(word.box for word in inside)])


def _is_number(text: str) -> bool:
    """However badly it was read, a group of digits holds the rest of its number together."""
    return sum(map(str.isdigit, text)) > 1


def _whole(marks: list[Box], sheet: Sheet) -> list[Box]:
    """A mark in one of a PDF's own pictures stands for all of it, since a face has smooth parts too."""
    if not (page := sheet.drawing) or any(mark.degrees for mark in marks):
        return marks
    left, bottom, right, top = page.get_bbox()
    centred = pdfium.PdfMatrix().translate(-(left + right) / 2, -(bottom + top) / 2)
    to_pixels = centred.rotate(page.get_rotation()).scale(sheet.scale, -sheet.scale)
    largest, touched = LARGE_PICTURE * sheet.image.width * sheet.image.height, []
    for picture in page.get_objects(filter=[pdfium.raw.FPDF_PAGEOBJ_IMAGE]) if marks else ():
        edges, form = picture.get_bounds(), picture.container
        while form:
            edges, form = form.get_matrix().on_rect(*edges), form.container
        box = Box(*to_pixels.on_rect(*edges))
        if box.width * box.height < largest and any(ink.overlap(box, mark) for mark in marks):
            touched.append(box)
    return ink.merged([*marks, *touched])
