"""Paying by hand: QR codes for banking apps."""

from decimal import Decimal
from io import BytesIO

from flows.payment.accounts import bank_bic, iban_or_none, in_eea
from flows.payment.amounts import from_minor, to_minor
from flows.payment.bank.fitting import MAX_SEPA_AMOUNT
from flows.payment.bank.payers import is_sepa
from flows.payment.bank.titles import transfer_title
from flows.payment.names import LIMITS
from flows.payment.payment import Payment, is_domestic_pln

_EPC_MAX_BYTES = 331
_ZBP_MAX_PAYEE_LENGTH = 20
_ZBP_MAX_TITLE_LENGTH = 32
_ZBP_MAX_MINOR = 10**10 - 1


def payment_qr(payment: Payment, reference: str) -> bytes | None:
    """A PNG, or None where no code can carry the payment exactly."""
    import segno

    if (content := qr_content(payment, reference)) is None:
        return None
    # Each standard prescribes its level of error correction.
    level = "L" if is_domestic_pln(payment) else "M"
    code = segno.make_qr(content, error=level, boost_error=False, encoding="utf-8")
    image = BytesIO()
    code.save(image, kind="png", scale=10)
    return image.getvalue()


def qr_content(payment: Payment, reference: str) -> str | None:
    payee, account, title = payment["payee"], payment["account"], transfer_title(payment, reference)
    amount_minor = to_minor(payment["amount"], payment["currency"])
    # Fields go by position, so a line break in the name would put another account in the IBAN's place.
    if not (payee + title).isprintable() or iban_or_none(account) != account or not amount_minor:
        return None
    if is_domestic_pln(payment):  # a split payment's title never fits
        return _zbp(payee, account, amount_minor, title)
    if is_sepa(payment):
        bic = "" if in_eea(account) else payment.get("bic") or bank_bic(account)
        return None if bic is None else _epc(bic, payee, account, from_minor(amount_minor, "EUR"), title)
    return None


def _epc(bic: str, payee: str, iban: str, amount: str, title: str) -> str | None:
    # Version 002 needs no BIC in the EEA, and 1 is UTF-8. Purpose and structured reference stay empty.
    content = "\n".join(["BCD", "002", "1", "SCT", bic, payee, iban, f"EUR{amount}", "", "", title])
    fits = len(payee) <= LIMITS["payee"] and len(title) <= LIMITS["title"]
    if not fits or Decimal(amount) > MAX_SEPA_AMOUNT or len(content.encode()) > _EPC_MAX_BYTES:
        return None
    return content


def _zbp(payee: str, iban: str, amount_minor: int, title: str) -> str | None:
    fits = len(payee) <= _ZBP_MAX_PAYEE_LENGTH and len(title) <= _ZBP_MAX_TITLE_LENGTH
    if not fits or "|" in payee + title or amount_minor > _ZBP_MAX_MINOR:
        return None
    # The first field is the payee's tax number, and the last three are reserved.
    return "|".join(["", "PL", iban[2:], f"{amount_minor:06}", payee, title, "", "", ""])
