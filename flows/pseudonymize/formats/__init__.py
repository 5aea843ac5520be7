"""File formats. Each is imported when it is needed, so that the local commands start fast."""

import codecs
import gc
import re
from pathlib import PurePosixPath

from flows.files import CODE_PAGES, OLE_SIGNATURE, decode
from flows.pseudonymize.formats.base import Document
from flows.pseudonymize.formats.jsons import Json
from flows.pseudonymize.formats.texts import Csv, PlainText, TextFile
from flows.text import Refusal, _

MAX_FILE_MB = 50
TEXT_FORMATS: dict[str, type[TextFile]] = {
    **dict.fromkeys([".txt", ".md", ".markdown", ".log"], PlainText),
    **dict.fromkeys([".csv", ".tsv"], Csv),
    **dict.fromkeys([".json", ".jsonl", ".ndjson"], Json),
}
MARKED_UP = {".xml": "xml", ".html": "html", ".htm": "html", ".xhtml": "html", ".eml": "mail"}
MARKED_UP |= {".vcf": "vcard", ".vcard": "vcard", ".ics": "vcard"}
# How these begin, when they are saved under another name. Only a raw e-mail has one of those headers.
_BEGINNING = re.compile(
    r"""\s*(?:(?P<html><!doctype[ ]html|<html)|(?P<xml><\?xml)|(?P<vcard>BEGIN:V(?:CARD|CALENDAR))
    | (?P<mail>(?:[\w-]+:.*\n(?:[ \t].*\n)*+)*?(?:mime-version|message-id|content-transfer-encoding):))""",
    re.VERBOSE | re.IGNORECASE,
)
# Text on the outside, but values inside are encoded or cut up by markup, where no detector sees them.
ENCODED_SUFFIXES = {".rtf", ".mbox", ".mht", ".mhtml", ".svg", ".fodt", ".fods"}
PAGE_SIGNATURES = {b"%PDF-": ".pdf", b"\x89PNG": ".png", b"\xff\xd8\xff": ".jpg"}
PAGE_SIGNATURES |= {b"GIF87a": ".png", b"GIF89a": ".png", b"II*\0": ".tiff", b"MM\0*": ".tiff"}
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff")
PHONE_PICTURES = (b"heic", b"heix", b"mif1", b"avif")


def page_suffix(data: bytes, name: str) -> str:
    """The ending that a PDF's or a picture's result has. Empty for any other file."""
    if not name:
        return ""
    if data[4:8] == b"ftyp" and data[8:12] in PHONE_PICTURES:
        raise Refusal(_("I can't open this kind of picture. Send it as a photo, or save it as JPEG."))
    if data.startswith(b"RIFF") and data[8:12] == b"WEBP":
        return ".webp"
    known = (suffix for start, suffix in PAGE_SIGNATURES.items() if data.startswith(start))
    return next(known, ".pdf" if name.lower().endswith(".pdf") else "")


def open_document(
    data: bytes, name: str, *, clean: bool = True, code_page: str = "", marked_up: bool = True
) -> Document:
    """The file in its format. With `clean`, whatever can't be checked for personal data is left out."""
    check_file_size(data)
    suffix = PurePosixPath(name).suffix.lower()
    if not name:
        return PlainText(data.decode(), "utf_8")
    if suffix in (".docx", ".xlsx") or data.startswith((b"PK\3\4", OLE_SIGNATURE)):
        return _office_document(data, clean)
    if suffix == ".pdf" or data.startswith(b"%PDF-"):
        if not clean:
            raise Refusal(_("I can't write into a PDF. Copy its text and restore that."))
        from flows.pseudonymize.formats.pdf import Pdf

        return Pdf(data)
    if page_suffix(data, name):
        raise Refusal(_("I can't write into a picture. Restore its text."))
    if clean and (suffix in ENCODED_SUFFIXES or data.startswith(b"{\\rtf")):
        raise unsupported()
    if clean and suffix == ".eml" and not data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return _mail(data.removeprefix(codecs.BOM_UTF8))  # each of its parts has its own encoding
    text, encoding = (data.decode(code_page), code_page) if code_page in CODE_PAGES else decode(data)
    if encoding in CODE_PAGES and text.isascii() and not code_page:  # a form feed is no sign of one
        encoding = "utf_8"
    if data.startswith(codecs.BOM_UTF16_BE):
        encoding = "utf_16_be"
    beginning = _BEGINNING.match(text)
    match marked_up and (MARKED_UP.get(suffix) or (beginning and beginning.lastgroup)):
        # Reading these two rewrites them, so tokens in them are restored as in plain text.
        case "mail" if clean:
            return _mail(text.lstrip().encode() if encoding.startswith("utf") else data.lstrip())
        case "vcard" if clean:
            from flows.pseudonymize.formats.vcard import VCard

            return VCard(text, encoding)
        case "xml" | "html" as kind:
            from flows.pseudonymize.formats.markup import Html, Markup

            return (Html if kind == "html" else Markup)(text, encoding)
    return TEXT_FORMATS.get(suffix, PlainText)(text, encoding)


def _mail(data: bytes) -> Document:
    from flows.pseudonymize.formats.mail import Mail

    return Mail(data)


def check_file_size(data: bytes) -> None:
    if len(data) > MAX_FILE_MB << 20:
        raise Refusal(_("This file is over {limit} MB. Split it into smaller ones.", limit=MAX_FILE_MB))


def unsupported() -> Refusal:
    return Refusal(_("I can't clean this type of file. Save it as DOCX, XLSX, PDF, CSV, JSON or plain text."))


def _office_document(data: bytes, clean: bool) -> Document:
    from flows.pseudonymize.formats.docx import Docx
    from flows.pseudonymize.formats.package import Package
    from flows.pseudonymize.formats.xlsx import Xlsx

    gc.collect()  # the last file's trees are large, and Python doesn't see their size
    package = Package(data)
    if package.content_type.endswith("wordprocessingml.document.main+xml"):
        return Docx(package, clean)
    if package.content_type.endswith("spreadsheetml.sheet.main+xml"):
        return Xlsx(package, clean)
    raise unsupported()
