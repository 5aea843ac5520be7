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
MIN_SCAN_PIXELS = 700  # a smaller picture may hold a QR code, but no legible page
MIN_WORDS = 10  # a page with fewer is a scan, perhaps with a scanner's stamp
MIN_TEXT_PIXELS = 6  # under 3 points on A4
MIN_CONTRAST = 24  # of 255
_PICTURES = (b"\x89PNG", b"\xff\xd8\xff", b"II*\0", b"MM\0*", b"GIF8")
_PICTURE_FORMATS = ("PNG", "JPEG", "TIFF", "GIF", "WEBP")  # Pillow knows others, some through programs


class Word(NamedTuple):
    """Its box is in pixels of its page's image."""

    text: str
    left: float
    top: float
    right: float
    bottom: float


class Page(NamedTuple):
    words: list[Word]  # none for a scan, if Tesseract is missing
    image: Image.Image  # grey, and turned so that the text is upright
    original: Image.Image  # before it was cleaned for Tesseract, which can spoil a QR code
    scanned: bool


def is_pdf(data: bytes) -> bool:
    return b"%PDF-" in data[:1024]


def is_picture(data: bytes) -> bool:
    return data.startswith(_PICTURES) or (data.startswith(b"RIFF") and data[8:12] == b"WEBP")


def read_pages(data: bytes) -> Iterator[Page]:
    """One at a time, since each holds a picture of itself."""
    if is_picture(data):
        yield from map(_scan, [frame.convert("L") for frame in frames(data, MAX_SCANNED_PAGES)])
        return
    with opened(data) as pdf:
        if len(pdf) > MAX_PAGES:
            raise too_many_pages(MAX_PAGES)
        characters = scans = 0
        for index in range(len(pdf)):
            with closing(pdf[index]) as page:  # stamps and filled-in fields become part of the page
                pdfium.raw.FPDFPage_Flatten(page, pdfium.raw.FLAT_NORMALDISPLAY)
            with closing(pdf[index]) as page:
                text = page.get_textpage()
                if (characters := characters + text.count_chars()) > MAX_CHARACTERS:
                    raise Refusal(_("This PDF has too much text. Send only the pages that matter."))
                drawn = _drawn(page, text)
                if not _is_scan(page, drawn.words):
                    yield drawn
                elif (scans := scans + 1) > MAX_SCANNED_PAGES:
                    raise too_many_pages(MAX_SCANNED_PAGES)
                else:
                    yield _scan(_rendered(page, SCAN_PIXELS))


def attachments(data: bytes) -> Iterator[bytes]:
    """The XML files inside a PDF."""
    with opened(data) as pdf:
        for attachment in map(pdf.get_attachment, range(pdf.count_attachments())):
            if attachment.get_name().lower().endswith(".xml"):
                yield bytes(attachment.get_data())


@contextmanager
def opened(data: bytes) -> Iterator[pdfium.PdfDocument]:
    try:
        with closing(pdfium.PdfDocument(data)) as pdf:
            yield pdf
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise Refusal(_("This file has a password. Save a copy without one and try again.")) from None
        raise damaged() from None
    except UnicodeError:  # in an attachment's name
        raise damaged() from None


def _drawn(page: pdfium.PdfPage, text: pdfium.PdfTextPage) -> Page:
    angles = (pdfium.raw.FPDFText_GetCharAngle(text, index) for index in range(0, text.count_chars(), 5))
    turns = Counter(90 * round(math.degrees(angle) / 90) % 360 for angle in angles)
    turn = max(turns, key=turns.__getitem__, default=0)
    image = _rendered(page, TEXT_PAGE_PIXELS, (-turn - 90 * pdfium.raw.FPDFPage_GetRotation(page)) % 360)
    upright = pdfium.PdfMatrix().rotate(turn, ccw=True)
    left, bottom, _right, top = upright.on_rect(*page.get_bbox())
    scale = image.height / max(top - bottom, 1)
    words = _words(text, upright.translate(-left, -top).scale(scale, -scale))
    return Page([word for word in words if _is_visible(word, image)], image, image, scanned=False)


def _words(text: pdfium.PdfTextPage, to_pixels: pdfium.PdfMatrix) -> list[Word]:
    words: list[Word] = []
    in_word = False
    for index in range(text.count_chars()):
        code = pdfium.raw.FPDFText_GetUnicode(text, index)
        char = "-" if code in (2, 0xAD) else chr(min(code, 0x10FFFF))  # 2 is a hyphen that ends a line
        if char.isspace():
            in_word = False
            continue
        box = Word(char, *to_pixels.on_rect(*text.get_charbox(index, loose=True)))
        if in_word and _touch(last := words[-1], box):
            top, bottom = min(last.top, box.top), max(last.bottom, box.bottom)
            words[-1] = Word(last.text + char, last.left, top, max(last.right, box.right), bottom)
        else:
            words.append(box)
        in_word = True
    return words


def _is_visible(word: Word, image: Image.Image) -> bool:
    """Text that is white, tiny or beyond the edge could say what no reader of the page sees."""
    box = max(word.left, 0), max(word.top, 0), min(word.right, image.width), min(word.bottom, image.height)
    if box[2] - box[0] < 1 or box[3] - box[1] < MIN_TEXT_PIXELS:
        return False
    shades = image.crop(box).tobytes()
    return bool(shades) and max(shades) - min(shades) >= MIN_CONTRAST


def _touch(word: Word, char: Word) -> bool:
    near = word.left <= char.left < word.right + (char.bottom - char.top) / 2
    return near and char.top < word.bottom and word.top < char.bottom


def _is_scan(page: pdfium.PdfPage, words: list[Word]) -> bool:
    """Letters that were turned into outlines count too."""
    kinds = [pdfium.raw.FPDF_PAGEOBJ_IMAGE, *([] if words else [pdfium.raw.FPDF_PAGEOBJ_PATH])]
    return len(words) < MIN_WORDS and any(True for _object in page.get_objects(filter=kinds))


def _rendered(page: pdfium.PdfPage, pixels: int, turn: int = 0) -> Image.Image:
    bitmap = page.render(scale=pixels / max(*page.get_size(), 1), rotation=turn, grayscale=True)
    image: Image.Image = bitmap.to_pil()
    return image.convert("L")


def frames(data: bytes, limit: int) -> Iterator[Image.Image]:
    """A picture's pages, in colour, the way up that a viewer shows them, and with no metadata."""
    try:
        picture = Image.open(BytesIO(data), formats=_PICTURE_FORMATS)
        # Only a TIFF has pages. A photo's further frames are previews and depth maps.
        has_pages = picture.format == "TIFF"
        if has_pages and getattr(picture, "n_frames", 1) > limit:
            raise too_many_pages(limit)
        for frame in ImageSequence.Iterator(picture) if has_pages else [picture]:
            if frame.width * frame.height > MAX_MEGAPIXELS * 10**6:
                raise Image.DecompressionBombError
            yield _on_paper(frame)
    except Image.DecompressionBombError:
        raise Refusal(
            _("This picture has over {limit} megapixels. Send a smaller one.", limit=MAX_MEGAPIXELS)
        ) from None
    except OSError, ValueError, SyntaxError, TypeError, EOFError:  # Pillow raises each for a bad file
        raise damaged() from None


def _on_paper(frame: Image.Image) -> Image.Image:
    if frame.mode.startswith("I;16"):  # which Pillow would clip to 8 bits, not scale
        frame = frame.convert("I").point(lambda level: level / 256)
    paper = Image.new("RGB", frame.size, "white")  # which shows through where the picture is transparent
    paper.paste(frame.convert("RGB"), mask=frame.convert("RGBA") if frame.has_transparency_data else None)
    paper.info["exif"] = frame.getexif().tobytes()
    paper.thumbnail((SCAN_PIXELS, SCAN_PIXELS))
    upright = ImageOps.exif_transpose(paper)
    upright.info.clear()
    return upright


def _scan(image: Image.Image) -> Page:
    if not ocr.installed() or max(image.size) < MIN_SCAN_PIXELS:
        return Page([], image, image, scanned=True)
    upright = ocr.straightened(image).image
    return Page([Word(*word[:5]) for word in ocr.words(upright)], upright, image, scanned=True)


def too_many_pages(limit: int) -> Refusal:
    return Refusal(_("This file has over {limit} pages. Send only those that matter.", limit=limit))
