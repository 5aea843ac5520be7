"""A file's pages as pictures. The same file always gives the same ones, for reading and for painting."""

from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

import pypdfium2 as pdfium
from PIL import Image

from flows import pages
from flows.text import Refusal, _

MAX_PAGES = 100
MAX_SCANNED_PAGES = 30
PAGE_PIXELS = 2339  # along the longer side: 200 dpi on A4
A4_POINTS = 842
_NO_COMMENTS = (pdfium.raw.FPDF_ANNOT_LINK, pdfium.raw.FPDF_ANNOT_WIDGET, pdfium.raw.FPDF_ANNOT_STAMP)


class TooManyPages(Refusal):
    """A PDF that is too long to be drawn anew, though its text can still be read."""


class Sheet(NamedTuple):
    image: Image.Image
    scale: float  # pixels to a point
    drawing: pdfium.PdfPage | None = None  # open until the next sheet is taken
    has_comments: bool = False


def sheets(data: bytes) -> Iterator[Sheet]:
    if pages.is_picture(data):
        for image in pages.frames(data, MAX_SCANNED_PAGES):
            yield Sheet(image, max(image.size) / A4_POINTS)
        return
    with pages.opened(data) as pdf:
        if len(pdf) > MAX_PAGES:
            raise TooManyPages(
                _("This PDF has over {limit} pages, so I can give only its text back.", limit=MAX_PAGES)
            )
        pdf.init_forms()  # which draws the fields that a program filled in without drawing them
        for index in range(len(pdf)):
            with closing(pdf[index]) as page:
                has_comments = _flatten(page)
            with closing(pdf[index]) as page:
                scale = PAGE_PIXELS / max(*page.get_size(), 1)
                # An annotation that is still one would be drawn without being read.
                bitmap = page.render(scale=scale, draw_annots=False, may_draw_forms=False)
                yield Sheet(bitmap.to_pil().convert("RGB"), scale, page, has_comments)


def _flatten(page: pdfium.PdfPage) -> bool:
    """Makes what its fields and annotations show a part of the page. Returns whether it has comments."""
    kinds = set()
    for index in range(pdfium.raw.FPDFPage_GetAnnotCount(page)):
        annotation = pdfium.raw.FPDFPage_GetAnnot(page, index)
        kinds.add(pdfium.raw.FPDFAnnot_GetSubtype(annotation))
        pdfium.raw.FPDFPage_CloseAnnot(annotation)
    if kinds - {pdfium.raw.FPDF_ANNOT_LINK}:
        page.render(scale=10 / max(*page.get_size(), 1))  # gives a look to annotations that have none
        page.set_mediabox(*page.get_bbox())  # flattening overlooks a size that the page inherits
        pdfium.raw.FPDFPage_Flatten(page, pdfium.raw.FLAT_NORMALDISPLAY)
    return bool(kinds.difference(_NO_COMMENTS))
