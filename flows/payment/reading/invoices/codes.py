"""QR codes that hold a transfer: the European EPC code, and the Polish banks' ZBP code."""

import re
from decimal import Decimal

import zxingcpp
from PIL.Image import Image
from stdnum.pl import nip

from flows.payment.reading.invoices.invoice import Invoice, distinct_accounts, spelt, tidy
from flows.payment.reading.invoices.wording import number_in

_EPC_ENCODINGS = dict(
    zip("12345678", ["utf-8", *(f"iso8859-{part}" for part in (1, 2, 4, 5, 7, 10, 15))], strict=True)
)
_EPC_FIELDS = 12
_ZBP = re.compile(
    r"(?P<nip>[0-9]{10})?\|(?:PL)?\|(?P<account>[0-9]{26})\|(?P<grosze>[0-9]{0,12})"
    r"\|(?P<payee>[^|]*)\|(?P<title>[^|]*)(?:\|[^|]*){0,3}"
)


def read_codes(image: Image) -> list[Invoice]:
    codes = zxingcpp.read_barcodes(image, zxingcpp.BarcodeFormats(zxingcpp.BarcodeFormat.QRCode))
    return [invoice for code in codes if (invoice := read_code(code.bytes))]


def read_code(content: bytes) -> Invoice | None:
    """None for any other code, such as KSeF's, which is only a link."""
    return _epc(content) or _zbp(content.decode(errors="replace").strip())


def _epc(content: bytes) -> Invoice | None:
    if not (start := re.match(rb"BCD\r?\n00[12]\r?\n([1-8])\r?\n(?:SCT|INST)\r?\n", content)):
        return None
    text = content.decode(_EPC_ENCODINGS[start[1].decode()], errors="replace")
    fields = re.split(r"\r?\n", text.rstrip())
    if len(fields) > _EPC_FIELDS:  # a line break in one field has moved the others
        return None
    payee, account, amount, _purpose, _reference, title = (fields + [""] * _EPC_FIELDS)[5:11]
    euros = re.fullmatch(r"EUR([0-9]{1,9}(?:\.[0-9]{1,2})?)", amount.strip())
    return _transfer(Decimal(euros[1] if euros else 0), "EUR", payee, account, title, None)


def _zbp(text: str) -> Invoice | None:
    if not (code := _ZBP.fullmatch(text)):
        return None
    tax_id = f"PL{code['nip']}" if code["nip"] and nip.is_valid(code["nip"]) else None
    amount = Decimal(code["grosze"] or 0).scaleb(-2)
    return _transfer(amount, "PLN", code["payee"], code["account"], code["title"], tax_id)


def _transfer(
    amount: Decimal, currency: str, payee: str, account: str, title: str, tax_id: str | None
) -> Invoice:
    return Invoice(
        exact=True,
        amount=spelt(amount or None, currency),  # zero leaves the amount to the payer
        currency=currency,
        payee=tidy(payee),
        accounts=distinct_accounts([account]),
        number=number_in(tidy(title) or ""),
        tax_id=tax_id,
    )
