"""Makes PDFs and scans for tests, and reads results back as an outsider would."""

from io import BytesIO

import fontpkg
import pypdfium2 as pdfium
import pytest
from PIL import Image, ImageDraw, ImageFont
from pypdf import PdfReader, PdfWriter
from pypdf.generic import (
    ArrayObject,
    DictionaryObject,
    NameObject,
    NumberObject,
    StreamObject,
    TextStringObject,
)

from flows import ocr

needs_ocr = pytest.mark.skipif(not ocr.installed(), reason="Tesseract is not installed")
WIDTH, HEIGHT = 595, 842


def pdf_object(value):
    """Of plain dicts, lists, numbers and strings. A string that begins with a slash is a name."""
    match value:
        case dict() if type(value) is dict:
            return DictionaryObject({NameObject(f"/{key}"): pdf_object(item) for key, item in value.items()})
        case list():
            return ArrayObject(map(pdf_object, value))
        case int():
            return NumberObject(value)
        case str():
            return NameObject(value) if value.startswith("/") else TextStringObject(value)
    return value


FONTS = {
    "Font": {
        "Helv": {
            "Type": "/Font",
            "Subtype": "/Type1",
            "BaseFont": "/Helvetica",
            "Encoding": "/WinAnsiEncoding",
        }
    }
}


def text(left, top, *lines, matrix="1 0 0 1", before=""):
    """Drawing instructions for lines of text."""
    shown = " T* ".join(f"<{line.encode('cp1252').hex()}> Tj" for line in lines)
    return f"q BT {before} /Helv 11 Tf 14 TL {matrix} {left} {HEIGHT - top} Tm {shown} ET Q\n"


def table(top, lefts, rows):
    """Drawn column by column, as some programs do."""
    return "".join(
        text(left, top + 18 * place, row[column])
        for column, left in enumerate(lefts)
        for place, row in enumerate(rows)
    )


def picture(left, top, image, points_to_a_pixel=0.36):
    width, height = (round(side * points_to_a_pixel) for side in image.size)
    head = f"/W {image.width} /H {image.height} /CS /G /BPC 8 /F /AHx"
    place = f"{width} 0 0 {height} {left} {HEIGHT - top - height} cm"
    return f"q {place} BI {head} ID {image.convert('L').tobytes().hex()}> EI Q\n"


def writer_of(*pages):
    writer = PdfWriter()
    for drawing in pages:
        page = writer.add_blank_page(WIDTH, HEIGHT)
        page[NameObject("/Resources")] = pdf_object(FONTS)
        (content := StreamObject()).set_data(drawing.encode())
        page.replace_contents(content)
    return writer


def saved(writer):
    writer.write(file := BytesIO())
    return file.getvalue()


def pdf(*pages):
    return saved(writer_of(*pages))


def lettered(size, *lines):
    image = Image.new("RGB", size, "white")
    font = ImageFont.truetype(fontpkg.path("Roboto"), 34)
    ImageDraw.Draw(image).multiline_text((30, 20), "\n".join(lines), "black", font, spacing=20)
    return image


def signature():
    image = Image.new("RGB", (300, 120), "white")
    strokes = [(10, 100), (60, 10), (50, 110), (120, 30), (90, 90), (200, 20), (150, 105), (290, 50)]
    ImageDraw.Draw(image).line(strokes, "navy", 3, "curve")
    return image


def as_file(image, kind, **options):
    image.save(file := BytesIO(), kind, **options)
    return file.getvalue()


def rendered(data, page=0):
    return pdfium.PdfDocument(data)[page].render(scale=2.5).to_pil().convert("RGB")


def extracted(data):
    return " ".join(" ".join(page.extract_text() for page in PdfReader(BytesIO(data)).pages).split())


def all_bytes(data):
    """The file, and each of its streams unpacked."""
    reader = PdfReader(BytesIO(data))
    objects = map(reader.get_object, range(1, reader.trailer["/Size"]))
    return data + b"".join(one.get_data() for one in objects if isinstance(one, StreamObject))


def recognised(image):
    return " ".join(word.text for word in ocr.words(image.convert("L"), 120))
