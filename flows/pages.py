"""Words and their boxes, from a PDF or a picture. Work on these has no bound of its own: see bounds.py."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from io import BytesIO
from typing import NamedTuple

import pypdfium2 as pdfium
from PIL import Image, ImageOps, ImageSequence

from flows import ocr
from flows.files import damaged
from flows.text import Refusal, _

MAX_PAGES = 100
MAX_SCANNED_PAGES = 10
MAX_CHARACTERS = 500_000
MAX_MEGAPIXELS = 64
TEXT_PAGE_PIXELS = 2000  # along the longer side; enough for a QR code of 15 mm on A4
SCAN_PIXELS = 3000  # about 260 dpi on A4
MIN_WORDS = 10  # a page with fewer is a scan, perhaps with a scanner's stamp
_PICTURES = (b"\x89PNG", b"\xff\xd8\xff", b"II*\0", b"MM\0*", b"GIF8")
_PICTURE_FORMATS = ("PNG", "JPEG", "TIFF", "GIF", "WEBP")  # Pillow knows others, some through programs


class Word(NamedTuple):
    """Its box is measured from the top left corner of the page, turned so that the text is upright."""

    text: str
    left: float
    top: float
    right: float
    bottom: float


class Page(NamedTuple):
    words: list[Word]  # none for a scan, if Tesseract is missing
    height: float  # in the unit of the boxes: points, or pixels for a scan
    image: Image.Image
    scanned: bool


def is_pdf(data: bytes) -> bool:
    return b"%PDF-" in data[:1024]


def is_picture(data: bytes) -> bool:
    return data.startswith(_PICTURES) or (data.startswith(b"RIFF") and data[8:12] == b"WEBP")


def read_pages(data: bytes) -> Iterator[Page]:
    """One at a time, since each holds a picture of itself."""
    if is_picture(data):
        yield from map(_scan, _frames(data))
        return
    with _opened(data) as pdf:
        if len(pdf) > MAX_PAGES:
            raise _too_many_pages(MAX_PAGES)
        characters = scans = 0
        for index in range(len(pdf)):
            with closing(pdf[index]) as page:  # stamps and filled-in fields become part of the page
                pdfium.raw.FPDFPage_Flatten(page, pdfium.raw.FLAT_NORMALDISPLAY)
            with closing(pdf[index]) as page:
                text = page.get_textpage()
                if (characters := characters + text.count_chars()) > MAX_CHARACTERS:
                    raise Refusal(_("This PDF has too much text. Send only the pages that matter."))
                words, height = _words(page, text)
                if len(words) >= MIN_WORDS or not _has_picture(page):
                    yield Page(words, height, _rendered(page, TEXT_PAGE_PIXELS), scanned=False)
                elif (scans := scans + 1) > MAX_SCANNED_PAGES:
                    raise _too_many_pages(MAX_SCANNED_PAGES)
                else:
                    yield _scan(_rendered(page, SCAN_PIXELS))


def attachments(data: bytes) -> Iterator[bytes]:
    """The XML files inside a PDF."""
    with _opened(data) as pdf:
        for attachment in map(pdf.get_attachment, range(pdf.count_attachments())):
            if attachment.get_name().lower().endswith(".xml"):
                yield bytes(attachment.get_data())


@contextmanager
def _opened(data: bytes) -> Iterator[pdfium.PdfDocument]:
    try:
        with closing(pdfium.PdfDocument(data)) as pdf:
            yield pdf
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise Refusal(_("This file has a password. Save a copy without one and try again.")) from None
        raise damaged() from None
    except UnicodeError:  # in an attachment's name
        raise damaged() from None


def _words(page: pdfium.PdfPage, text: pdfium.PdfTextPage) -> tuple[list[Word], float]:
    count = text.count_chars()
    angles = (pdfium.raw.FPDFText_GetCharAngle(text, index) for index in range(0, count, 5))
    turns = Counter(round(angle / (math.pi / 2)) % 4 for angle in angles)
    upright = pdfium.PdfMatrix().rotate(90 * max(turns, key=turns.__getitem__, default=0), ccw=True)
    page_left, page_bottom, page_right, page_top = upright.on_rect(*page.get_bbox())
    width, height = page_right - page_left, page_top - page_bottom
    words: list[Word] = []
    in_word = False
    for index in range(count):
        code = pdfium.raw.FPDFText_GetUnicode(text, index)
        char = "-" if code in (2, 0xAD) else chr(min(code, 0x10FFFF))  # 2 is a hyphen that ends a line
        if char.isspace():
            in_word = False
            continue
        left, bottom, right, top = upright.on_rect(*text.get_charbox(index, loose=True))
        box = Word(char, left - page_left, page_top - top, right - page_left, page_top - bottom)
        if in_word and _touch(last := words[-1], box):
            top, bottom = min(last.top, box.top), max(last.bottom, box.bottom)
            words[-1] = Word(last.text + char, last.left, top, max(last.right, box.right), bottom)
        else:
            words.append(box)
        in_word = True
    # What lies beyond the edge is seen by no reader.
    return [w for w in words if w.right > 0 and w.left < width and w.bottom > 0 and w.top < height], height


def _touch(word: Word, char: Word) -> bool:
    near = word.left <= char.left < word.right + (char.bottom - char.top) / 2
    return near and char.top < word.bottom and word.top < char.bottom


def _has_picture(page: pdfium.PdfPage) -> bool:
    return any(True for _picture in page.get_objects(filter=[pdfium.raw.FPDF_PAGEOBJ_IMAGE]))


def _rendered(page: pdfium.PdfPage, pixels: int) -> Image.Image:
    image: Image.Image = page.render(scale=pixels / max(*page.get_size(), 1), grayscale=True).to_pil()
    return image.convert("L")


def _frames(data: bytes) -> list[Image.Image]:
    frames: list[Image.Image] = []
    try:
        picture = Image.open(BytesIO(data), formats=_PICTURE_FORMATS)
        # Only a TIFF has pages. A photo's further frames are previews and depth maps.
        for frame in ImageSequence.Iterator(picture) if picture.format == "TIFF" else [picture]:
            if len(frames) == MAX_SCANNED_PAGES:
                raise _too_many_pages(MAX_SCANNED_PAGES)
            if frame.width * frame.height > MAX_MEGAPIXELS * 10**6:
                raise Image.DecompressionBombError
            frames.append(_grey(frame))
    except Image.DecompressionBombError:
        raise Refusal(
            _("This picture has over {limit} megapixels. Send a smaller one.", limit=MAX_MEGAPIXELS)
        ) from None
    except (OSError, ValueError, SyntaxError, TypeError, EOFError):  # Pillow raises each for a bad file
        raise damaged() from None
    return frames


def _grey(frame: Image.Image) -> Image.Image:
    paper = Image.new("L", frame.size, "white")  # which shows through where the picture is transparent
    paper.paste(frame.convert("L"), mask=frame.convert("LA") if frame.has_transparency_data else None)
    paper.info["exif"] = frame.getexif().tobytes()
    paper.thumbnail((SCAN_PIXELS, SCAN_PIXELS))
    return ImageOps.exif_transpose(paper)


def _scan(image: Image.Image) -> Page:
    if not ocr.installed():
        return Page([], image.height, image, scanned=True)
    upright = ocr.straightened(image)
    return Page([Word(*word) for word in ocr.words(upright)], upright.height, image, scanned=True)


def _too_many_pages(limit: int) -> Refusal:
    return Refusal(_("This file has over {limit} pages. Send only those that matter.", limit=limit))
