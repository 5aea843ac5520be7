"""A PDF's text alone, for a text file. `paged` makes a PDF of it."""

import logging
import re
from collections import Counter
from io import BytesIO

from pypdf import PageObject, PdfReader
from pypdf.errors import FileNotDecryptedError, LimitReachedError
from pypdf.generic import ArrayObject, DictionaryObject, NameObject, StreamObject

from flows.files import damaged
from flows.pseudonymize.formats.base import check_size
from flows.pseudonymize.formats.texts import PlainText
from flows.text import Refusal, _, plural

MAX_PAGES = 2000
# Bytes of drawing instructions, of which pypdf reads about a million a second. A page of text has 10,000
# to 50,000, and real ones shrink to no less than a tenth in the file.
MAX_PAGE_WORK = 10_000_000
MAX_WORK = 100_000_000
FREE_WORK = 5_000_000
WORK_PER_FILE_BYTE = 20
SKIMMING_SPEEDUP = 100  # for instructions that draw no text
DRAWN_FORM = re.compile(rb"(/[^\s/]++)\s++Do\b")

# Its warnings quote the file's contents.
logging.getLogger("pypdf").setLevel(logging.CRITICAL)


class Pdf(PlainText):
    suffix = ".txt"

    def __init__(self, data: bytes) -> None:
        try:
            pages = _page_texts(PdfReader(BytesIO(data)), len(data))
        except Refusal, MemoryError:
            raise
        except LimitReachedError:
            raise _too_many_drawings() from None
        except FileNotDecryptedError:
            raise Refusal(_("This file has a password. Save a copy without one and try again.")) from None
        except Exception:  # pypdf raises all kinds of errors on a malformed file
            raise damaged() from None
        if not any(pages):
            raise Refusal(
                _("This PDF has no text, so it may be a scan. I read scans only when I give a PDF back.")
            )
        text = "\n\n".join(filter(None, pages)) + "\n"
        super().__init__(text.encode(errors="replace").decode(), "utf_8")
        self.note(
            _("Only the PDF's text is kept. Its images, layout, comments and attachments are left out.")
        )
        if blank := pages.count(""):
            self.note(
                plural(
                    "{count} page has no text and is left out. It may be a scan.",
                    "{count} pages have no text and are left out. They may be scans.",
                    blank,
                )
            )


def _page_texts(reader: PdfReader, file_size: int) -> list[str]:
    if len(reader.pages) > MAX_PAGES:
        raise Refusal(_("This PDF has over {limit} pages. Split it into smaller ones.", limit=MAX_PAGES))
    allowed = min(FREE_WORK + WORK_PER_FILE_BYTE * file_size, MAX_WORK)
    for page in reader.pages:
        allowed -= _work(page, min(allowed, MAX_PAGE_WORK))
    texts, characters = [], 0
    for page in reader.pages:
        texts.append("\n".join([page.extract_text(), *_form_lines(page)]).replace("\0", "").strip())
        characters += len(texts[-1])
        check_size(characters, 1)
    return texts


def _work(owner: DictionaryObject, allowed: int, within: tuple[int, ...] = ()) -> int:
    """The instructions of a page or a form, with those of each form as often as it is drawn."""
    data = bytearray()
    for stream in _streams(owner):
        data += stream.get_data()
        if len(data) > MAX_PAGE_WORK:
            raise _too_many_drawings()
    drawn = Counter(DRAWN_FORM.findall(data))
    work = len(data) if drawn or b"BT" in data else len(data) // SKIMMING_SPEEDUP
    forms = _entry(_entry(owner, "/Resources"), "/XObject")
    for name, times in drawn.items():
        form = _entry(forms, NameObject.unnumber(name).decode(errors="replace"))
        if work <= allowed and form.get("/Subtype") == "/Form" and id(form) not in within:
            work += times * _work(form, allowed - work, (*within, id(form)))
    if work > allowed:
        raise _too_many_drawings()
    return work


def _streams(owner: DictionaryObject) -> list[StreamObject]:
    contents = owner.get("/Contents", owner).get_object()
    parts = [part.get_object() for part in contents] if isinstance(contents, ArrayObject) else [contents]
    return [part for part in parts if isinstance(part, StreamObject)]


def _entry(owner: DictionaryObject, key: str) -> DictionaryObject:
    return found if key in owner and isinstance(found := owner[key], DictionaryObject) else DictionaryObject()


def _too_many_drawings() -> Refusal:
    return Refusal(
        _("This PDF has too many drawings for me to read. Send only its pages of text, or paste the text.")
    )


def _form_lines(page: PageObject) -> list[str]:
    """What was typed into a form is no part of its page's text."""
    fields = [annotation.get_object() for annotation in page.annotations or ()]
    return [
        f"{field.get('/T', '')}: {field['/V']}"
        for field in fields
        if isinstance(field, dict) and field.get("/FT") == "/Tx" and isinstance(field.get("/V"), str)
    ]
