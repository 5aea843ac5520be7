"""Bank files: ISO 20022 credit transfers (pain.001), and the text that fits in them."""

import re
from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime
from decimal import Decimal
from hashlib import sha256
from typing import Literal
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from flows.payment.accounts import OTHER, bank_bic, in_sepa, is_iban, parse_account
from flows.payment.amounts import from_minor, to_minor
from flows.payment.names import clean, excerpt, without_accents
from flows.payment.payment import Payment, typed_payee
from flows.text import Refusal, Text, _, money

Version = Literal["09", "03"]

MAX_SEPA_AMOUNT = Decimal("999999999.99")

_SEPA_TEXT = re.compile(r"[A-Za-z0-9/?:().,'+ -]*")
_IDENTIFIER = re.compile(r"(?!/)(?!.*//)[A-Za-z0-9/?:().,'+ -]{1,35}(?<!/)")
_MAX_OTHER_ACCOUNT_LENGTH = 34
_POLISH_LETTERS = "ąćęłńóśźżĄĆĘŁŃÓŚŹŻ"
_SIGNS_BY_SUBSTITUTE = {
    "+": "&",
    "'": '"`´‘’‚“”„«»ʼ',
    "-": "_=~‐‑‒–—−",
    ",": ";",
    ".": "!*^·•",
    "(": "[{<",
    ")": "]}>",
    "/": "\\|⁄",
    "x": "×",
    "no.": "#№",
    "par.": "§",
    "(at)": "@",
    " pct ": "%",
    " EUR ": "€",
    " GBP ": "£",
    " dollars ": "$",
    "": "®™©",
}
_SUBSTITUTES = {ord(sign): words for words, signs in _SIGNS_BY_SUBSTITUTE.items() for sign in signs}


class Unfit(Refusal):
    """A field that no bank file can carry."""

    def __init__(self, text: Text, field: str = "") -> None:
        super().__init__(text)
        self.field = field


def fit(payment: Payment) -> Payment:
    """The payment exactly as the bank will get it. Fitting it again changes nothing."""
    account = payment["account"]
    if account.startswith(OTHER):
        number = account.removeprefix(OTHER)
        if len(number) > _MAX_OTHER_ACCOUNT_LENGTH or not _SEPA_TEXT.fullmatch(number):
            problem = _(
                "A bank file can't carry {account}. Use an IBAN, or at most 34 plain letters and digits.",
                account=excerpt(account),
            )
            raise Unfit(problem, "account")
    if Decimal(payment["amount"]) > MAX_SEPA_AMOUNT and _is_sepa(payment):
        most = money(str(MAX_SEPA_AMOUNT), "EUR")
        raise Unfit(_("A SEPA transfer carries at most {most}. Send a smaller amount.", most=most), "amount")
    fitted = payment.copy()
    for field in ("payee", "title"):
        try:
            fitted[field] = _bank_text(payment[field], field, is_domestic_pln(payment))
        except Refusal as refusal:
            raise Unfit(refusal.text, field) from None
    if fitted["payee"] != payment["payee"]:
        fitted["typed_payee"] = typed_payee(payment)
    return fitted


def is_domestic_pln(payment: Payment) -> bool:
    return payment["currency"] == "PLN" and payment["account"].startswith("PL")


def write_pain(
    payments: Mapping[str, Payment],
    *,
    message_id: str,
    created: datetime,
    payer_name: str,
    payer_iban: str,
    version: Version,
) -> bytes:
    """One file for payments keyed by their references. The same arguments give the same bytes."""
    if not payments:
        raise ValueError("a bank file needs at least one payment")
    if not all(map(_IDENTIFIER.fullmatch, [message_id, *payments])):
        raise ValueError("ids in a bank file take at most 35 characters of the SEPA set")
    if not is_iban(payer_iban := parse_account(payer_iban)):
        raise Refusal(_("A bank file needs the company's IBAN. Set PAYER_IBAN to it."))
    # A bank wants one currency and one kind of transfer in each block.
    blocks: defaultdict[tuple[str, bool, bool], dict[str, Payment]] = defaultdict(dict)
    for reference, payment in payments.items():
        payment = {**payment, "account": parse_account(payment["account"])}
        blocks[payment["currency"], _is_sepa(payment), is_domestic_pln(payment)][reference] = fit(payment)

    document = Element("Document", xmlns=f"urn:iso:std:iso:20022:tech:xsd:pain.001.001.{version}")
    message = _add(document, "CstmrCdtTrfInitn")
    header = _add(message, "GrpHdr")
    _add(header, "MsgId", message_id)
    _add(header, "CreDtTm", created.isoformat(timespec="seconds"))
    _add_totals(header, payments)
    _add(header, "InitgPty/Nm", _bank_text(payer_name, "payee", polish=False))
    for number, ((_currency, sepa, polish), transfers) in enumerate(blocks.items(), 1):
        block = _add(message, "PmtInf")
        # The message id may fill all 35 characters, and block ids must not repeat between files either.
        _add(block, "PmtInfId", f"{sha256(message_id.encode()).hexdigest()[:24]}-{number}")
        _add(block, "PmtMtd", "TRF")
        _add(block, "BtchBookg", "false")  # so that the statement lists each transfer with its reference
        _add_totals(block, transfers)
        if sepa:
            _add(block, "PmtTpInf/SvcLvl/Cd", "SEPA")
        _add(block, "ReqdExctnDt/Dt" if version == "09" else "ReqdExctnDt", created.date().isoformat())
        _add(block, "Dbtr/Nm", _bank_text(payer_name, "payee", polish))
        _add(block, "DbtrAcct/Id/IBAN", payer_iban)
        if not _add_bank(block, "DbtrAgt", payer_iban, polish, version):
            _add(block, "DbtrAgt/FinInstnId/Othr/Id", "NOTPROVIDED")
        _add(block, "ChrgBr", "SLEV" if sepa else "SHAR")
        for reference, payment in transfers.items():
            _add_transfer(block, reference, payment, version)
    indent(document)
    return b'<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(document, encoding="unicode").encode()


def _add_transfer(block: Element, reference: str, payment: Payment, version: Version) -> None:
    account, currency = payment["account"], payment["currency"]
    transfer = _add(block, "CdtTrfTxInf")
    _add(transfer, "PmtId/EndToEndId", reference)
    amount = from_minor(to_minor(payment["amount"], currency), currency)
    _add(transfer, "Amt/InstdAmt", amount).set("Ccy", currency)
    if not _is_sepa(payment):  # within SEPA the IBAN is enough
        _add_bank(transfer, "CdtrAgt", account, is_domestic_pln(payment), version)
    _add(transfer, "Cdtr/Nm", payment["payee"])
    account_path = "CdtrAcct/Id/IBAN" if is_iban(account) else "CdtrAcct/Id/Othr/Id"
    _add(transfer, account_path, account.removeprefix(OTHER))
    _add(transfer, "RmtInf/Ustrd", payment["title"] or reference)  # some banks require a title


def _add_bank(parent: Element, tag: str, account: str, domestic_pln: bool, version: Version) -> bool:
    """Names the account's bank, if it is known."""
    if domestic_pln and account.startswith("PL"):
        member = _add(parent, f"{tag}/FinInstnId/ClrSysMmbId")
        _add(member, "ClrSysId/Cd", "PLKNR")
        _add(member, "MmbId", account[4:12])
        return True
    if bic := bank_bic(account):
        _add(parent, f"{tag}/FinInstnId/{'BICFI' if version == '09' else 'BIC'}", bic)
    return bic is not None


def _add_totals(parent: Element, payments: Mapping[str, Payment]) -> None:
    _add(parent, "NbOfTxs", str(len(payments)))
    _add(parent, "CtrlSum", str(sum(Decimal(payment["amount"]) for payment in payments.values())))


def _add(parent: Element, path: str, text: str | None = None) -> Element:
    for tag in path.split("/"):
        parent = SubElement(parent, tag)
    parent.text = text
    return parent


def _is_sepa(payment: Payment) -> bool:
    return payment["currency"] == "EUR" and in_sepa(payment["account"])


def _bank_text(text: str, what: Literal["payee", "title"], polish: bool) -> str:
    if _SEPA_TEXT.fullmatch(text := clean(text, what)):
        return text
    fitted = ""
    for char in text:
        if not (polish and char in _POLISH_LETTERS):
            # Unicode would spell ² and ½ with plain digits, which run into the number before them.
            plain = char if char.isnumeric() else without_accents(char.translate(_SUBSTITUTES))
            if not _SEPA_TEXT.fullmatch(plain):
                raise Refusal(
                    _(
                        "Banks don't take the character {char} in {text}. Write it in Latin letters.",
                        char=char,
                        text=excerpt(text),
                    )
                )
            char = plain
        fitted += char
    return clean(fitted, what)
