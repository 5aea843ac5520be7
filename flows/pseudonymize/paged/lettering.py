"""The words that a PDF's page draws as text, at whatever angle."""

import math
import unicodedata
from collections.abc import Iterator

import pypdfium2 as pdfium

from flows.pseudonymize.paged.shapes import Box, Word

LINE_END_HYPHENS = (2, 0xAD, 0xFFFE)
_NO_LETTERS = ("Cc", "Co", "Cs", "Cn")


def drawn_words(page: pdfium.PdfPage, text: pdfium.PdfTextPage, scale: float) -> list[Word]:
    """Without those in a font that doesn't say which letters it draws. They are left to OCR."""
    words: list[Word] = []
    for letter in _letters(page, text, scale):
        if words and letter and words[-1].text and _touch(words[-1].box, letter.box):
            words[-1] = Word(words[-1].text + letter.text, words[-1].box.joined(letter.box))
        else:
            words.append(letter or Word("", Box(0, 0, 0, 0)))
    return [
        Word(unicodedata.normalize("NFC", word.text), Box(*(round(value, 1) for value in word.box)))
        for word in words
        if word.text and "\ufffd" not in word.text
    ]


def _letters(page: pdfium.PdfPage, text: pdfium.PdfTextPage, scale: float) -> Iterator[Word | None]:
    """None stands for a space."""
    left, bottom, right, top = page.get_bbox()
    centred = pdfium.PdfMatrix().translate(-(left + right) / 2, -(bottom + top) / 2)
    page_degrees, matrix, frames = page.get_rotation(), pdfium.raw.FS_MATRIX(), {}
    for index in range(text.count_chars()):
        if (char := _char(text, index)).isspace():
            yield None
            continue
        pdfium.raw.FPDFText_GetMatrix(text, index, matrix)
        if (degrees := round(math.degrees(math.atan2(matrix.b, matrix.a)))) not in frames:
            frames[degrees] = centred.rotate(degrees).scale(scale, -scale)
        # The loose box is as tall as the line, but an ornate letter reaches beyond it.
        box = Box(*text.get_charbox(index, loose=True)).joined(Box(*text.get_charbox(index)))
        edges = frames[degrees].on_rect(*box[:4])
        yield Word(char, Box(*edges)._replace(degrees=(degrees - page_degrees) % 360))


def _char(text: pdfium.PdfTextPage, index: int) -> str:
    code = pdfium.raw.FPDFText_GetUnicode(text, index)
    if (char := "-" if code in LINE_END_HYPHENS else chr(min(code, 0x10FFFF))).isspace():
        return char
    mode = pdfium.raw.FPDFTextObj_GetTextRenderMode(pdfium.raw.FPDFText_GetTextObject(text, index))
    if mode == pdfium.raw.FPDF_TEXTRENDERMODE_INVISIBLE:  # a scanner's own OCR, whose boxes may miss the ink
        return " "
    unknown = unicodedata.category(char) in _NO_LETTERS or pdfium.raw.FPDFText_HasUnicodeMapError(text, index)
    return "\ufffd" if unknown else unicodedata.normalize("NFKC", char) if "ﬀ" <= char <= "ﬆ" else char


def _touch(word: Box, letter: Box) -> bool:
    near = word.left - letter.height / 4 <= letter.left < word.right + letter.height / 4
    return (
        near and word.degrees == letter.degrees and word.top < (letter.top + letter.bottom) / 2 < word.bottom
    )
