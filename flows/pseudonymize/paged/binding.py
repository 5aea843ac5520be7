"""Makes a new file of painted pages. It is given nothing of the old one but their pixels."""

import ctypes
import math
from collections.abc import Iterable
from contextlib import closing
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import pypdfium2 as pdfium
from PIL import Image

from flows.pseudonymize.paged.painting import FONT
from flows.pseudonymize.paged.shapes import Word
from flows.text import Refusal, _

QUALITIES = (75, 45, 25)  # of JPEG: the first at which all pages fit
DESCENT = 0.22  # of a line's height
MAX_RESULT_MB = 49  # Telegram takes 50


class Painted(NamedTuple):
    image: Image.Image
    scale: float  # pixels to a point
    words: list[Word]  # as they now read


def bound(pages: Iterable[Painted], count: int, suffix: str) -> bytes:
    data = _pdf(pages, count) if suffix == ".pdf" else _picture([page.image for page in pages], suffix)
    if len(data) > MAX_RESULT_MB * 10**6:
        raise Refusal(_("The result would be over {limit} MB. Send it in parts.", limit=MAX_RESULT_MB))
    return data


def jpeg(image: Image.Image, room: float = math.inf) -> bytes:
    for quality in QUALITIES:
        image.save(file := BytesIO(), "JPEG", quality=quality, optimize=True)
        if file.tell() <= room:
            break
    return file.getvalue()


def _picture(images: list[Image.Image], suffix: str) -> bytes:
    kind, file = Image.registered_extensions()[suffix], BytesIO()
    if kind == "TIFF":
        images[0].save(file, kind, save_all=True, append_images=images[1:], compression="jpeg", quality=90)
    elif len(images) > 1:
        raise Refusal(_("This file has several pages. Name a PDF as the output."))
    else:
        images[0].save(file, kind, quality=90)
    return file.getvalue()


def _pdf(pages: Iterable[Painted], count: int) -> bytes:
    room = 0.8 * MAX_RESULT_MB * 10**6 / count  # the rest is for the text
    with closing(pdfium.PdfDocument.new()) as pdf:
        program = Path(FONT).read_bytes()
        buffer = (ctypes.c_uint8 * len(program)).from_buffer_copy(program)
        font = pdfium.raw.FPDFText_LoadFont(pdf, buffer, len(program), pdfium.raw.FPDF_FONT_TRUETYPE, True)
        for painted in pages:
            width, height = (pixels / painted.scale for pixels in painted.image.size)
            with closing(pdf.new_page(width, height)) as page:
                picture = pdfium.PdfImage.new(pdf)
                picture.load_jpeg(BytesIO(jpeg(painted.image, room)), inline=True)
                picture.set_matrix(pdfium.PdfMatrix().scale(width, height))
                page.insert_obj(picture)
                for word in painted.words:
                    _add_unseen(page, font, word, painted)
                page.gen_content()
        pdfium.raw.FPDFFont_Close(font)
        pdf.save(file := BytesIO())
    return file.getvalue()


def _add_unseen(page: pdfium.PdfPage, font: object, word: Word, painted: Painted) -> None:
    """Text that isn't drawn, by which the page can be searched and copied from."""
    box, scale = word.box, painted.scale
    text = pdfium.raw.FPDFPageObj_CreateTextObj(page.pdf, font, 1)
    letters = ctypes.create_string_buffer((word.text + " \0").encode("utf_16_le", "replace"))
    pdfium.raw.FPDFText_SetText(text, ctypes.cast(letters, pdfium.raw.FPDF_WIDESTRING))
    pdfium.raw.FPDFTextObj_SetTextRenderMode(text, pdfium.raw.FPDF_TEXTRENDERMODE_INVISIBLE)
    left, bottom, right, top = (ctypes.c_float() for _edge in range(4))
    pdfium.raw.FPDFPageObj_GetBounds(text, left, bottom, right, top)
    x, y = box._replace(bottom=box.bottom - DESCENT * box.height).corners(painted.image)[3]
    size = pdfium.PdfMatrix().scale(
        box.width / max(right.value, 0.1) / scale, box.height / scale * (1 - DESCENT)
    )
    placed = size.rotate(box.degrees, ccw=True).translate(x / scale, (painted.image.height - y) / scale)
    pdfium.raw.FPDFPageObj_Transform(text, *placed.get())
    pdfium.raw.FPDFPage_InsertObject(page, text)
