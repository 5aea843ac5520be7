"""Reading an invoice: KSeF, UBL or CII, a PDF with or without one of them inside, or a picture."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from flows import ocr, pages
from flows.payment.names import excerpt
from flows.payment.reading.invoices import elements
from flows.payment.reading.invoices.codes import read_codes
from flows.payment.reading.invoices.comparing import combined
from flows.payment.reading.invoices.en16931 import CII, UBL, read_en16931
from flows.payment.reading.invoices.invoice import Invoice
from flows.payment.reading.invoices.ksef import read_ksef
from flows.payment.reading.invoices.layout import Layout
from flows.payment.reading.invoices.page import read_layout
from flows.text import Refusal, Text, _

MAX_FILE_MB = 50


class OtherDocument(Refusal):
    """A reminder, a quotation or a transfer's confirmation: its invoice may be requested as well."""


@dataclass
class Content:
    """All that one file holds."""

    xml: list[Invoice] = field(default_factory=list)
    codes: list[Invoice] = field(default_factory=list)
    layout: Layout = field(default_factory=Layout)
    notes: list[Text] = field(default_factory=list)


def read_invoice(data: bytes) -> Invoice:
    """Refuses what is no invoice. Call it under LIMITS, in a process that can be killed."""
    return invoice_in([content_of(data)])


def content_of(data: bytes) -> Content:
    if not data:
        raise Refusal(_("This file is empty. Save it again and retry."))
    if len(data) > MAX_FILE_MB << 20:
        raise Refusal(_("This file is over {limit} MB. Split it into smaller ones.", limit=MAX_FILE_MB))
    if elements.is_xml(data):
        if found := _from_xml(data):
            return Content([found])
        raise _no_invoice()
    if pages.is_picture(data) or pages.is_pdf(data):
        return _from_pages(data)
    raise Refusal(_("I can't read this as an invoice. Use a PDF, an XML file, or a JPEG or PNG picture."))


def invoice_in(files: Sequence[Content]) -> Invoice:
    """Takes the files for the pages of one invoice."""
    xml, codes = [one for file in files for one in file.xml], [one for file in files for one in file.codes]
    notes, layout = [note for file in files for note in file.notes], Layout()
    for file in files:
        layout.extend(file.layout)
    shown = read_layout(layout) if layout.pages else None
    unread = layout.scanned and not ocr.installed()
    if not xml and shown and shown.other_document:
        raise OtherDocument(
            _(
                "I found no invoice in this file, whose title is “{title}”. "
                "Check that the money isn't sent twice.",
                title=excerpt(shown.other_document),
            )
        )
    if not (xml or (shown and (shown.is_invoice or codes))):
        raise ocr.missing() if unread else _no_invoice()
    if unread:
        notes.append(_("I didn't read the text of a photo or scan here: Tesseract isn't installed."))
    invoice = combined(xml, codes, shown, layout.scanned)
    return replace(invoice, notes=(*invoice.notes, *notes))


def _from_xml(data: bytes) -> Invoice | None:
    root = elements.parse(data)
    # Peppol delivers an invoice in an envelope.
    for document in list(root) if root.tag == "StandardBusinessDocument" else [root]:
        match document.tag:
            case "Faktura":
                return read_ksef(document)
            case "Invoice" | "CreditNote":
                return read_en16931(document, UBL)
            case "CrossIndustryInvoice":
                return read_en16931(document, CII)
    return None


def _from_pages(data: bytes) -> Content:
    content = Content()
    for attachment in () if pages.is_picture(data) else pages.attachments(data):
        try:
            content.xml += filter(None, [_from_xml(attachment)])
        except Refusal:
            content.notes = [_("I couldn't read the XML inside this PDF, and left it out.")]
    for page in pages.read_pages(data):
        content.layout.add(page)
        content.codes += read_codes(page.original)
    return content


def _no_invoice() -> Refusal:
    return Refusal(_("I found no invoice in this file. Check that it is the right one."))
