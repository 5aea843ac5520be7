"""ISO 20022 credit transfers (pain.001)."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from hashlib import sha256
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from flows.payment.accounts import OTHER, bank_bic, in_eea, is_iban
from flows.payment.amounts import from_minor, to_minor
from flows.payment.bank.letters import bank_text
from flows.payment.bank.payers import Address, Payer, Transfer, is_sepa, needs_addresses
from flows.payment.bank.titles import transfer_title
from flows.payment.payment import Payment, is_domestic_pln

_IDENTIFIER = re.compile(r"(?!/)(?!.*//)[A-Za-z0-9/?:().,'+ -]{1,35}(?<!/)")
_ADDRESS_TAGS = {
    "street": "StrtNm",
    "number": "BldgNb",
    "postcode": "PstCd",
    "town": "TwnNm",
    "country": "Ctry",
}


def blocks_of(transfers: Sequence[Transfer], message_id: str) -> dict[str, list[Transfer]]:
    """By PmtInfId. A bank wants one day, one currency and one kind of transfer in each block."""
    kinds = defaultdict(list)
    for transfer in transfers:
        payment = transfer.payment
        kind = (is_sepa(payment), is_domestic_pln(payment), "split" in payment)
        kinds[transfer.day, payment["currency"], kind].append(transfer)
    # The message id may fill all 35 characters, and block ids must not repeat between files either.
    stem = sha256(message_id.encode()).hexdigest()[:24]
    return {f"{stem}-{number}": block for number, block in enumerate(kinds.values(), 1)}


def write_pain(transfers: Sequence[Transfer], payer: Payer, *, message_id: str, created: datetime) -> bytes:
    """For payments that were fitted to this payer. The same arguments give the same bytes."""
    if not transfers:
        raise ValueError("a bank file needs at least one payment")
    if not all(map(_IDENTIFIER.fullmatch, [message_id, *(transfer.reference for transfer in transfers)])):
        raise ValueError("ids in a bank file take at most 35 characters of the SEPA set")
    document = Element("Document", xmlns=f"urn:iso:std:iso:20022:tech:xsd:{payer.format}")
    message = _add(document, "CstmrCdtTrfInitn")
    header = _add(message, "GrpHdr")
    _add(header, "MsgId", message_id)
    _add(header, "CreDtTm", created.isoformat(timespec="seconds"))
    _add_totals(header, transfers)
    _add(header, "InitgPty/Nm", bank_text(payer.name, "payee", polish=False))
    for block_id, block in blocks_of(transfers, message_id).items():
        _add_block(_add(message, "PmtInf"), block_id, block, payer)
    indent(document)
    return b'<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(document, encoding="unicode").encode()


def _add_block(block: Element, block_id: str, transfers: Sequence[Transfer], payer: Payer) -> None:
    _reference, first, day = transfers[0]
    sepa, polish = is_sepa(first), is_domestic_pln(first)
    _add(block, "PmtInfId", block_id)
    _add(block, "PmtMtd", "TRF")
    _add(block, "BtchBookg", "false")  # so that the statement lists each transfer with its reference
    _add_totals(block, transfers)
    if sepa:
        _add(block, "PmtTpInf/SvcLvl/Cd", "SEPA")
    elif "split" in first:
        _add(block, "PmtTpInf/CtgyPurp/Cd", "VATX")
    _add(block, "ReqdExctnDt" if _is_old(payer) else "ReqdExctnDt/Dt", day.isoformat())
    abroad = any(needs_addresses(transfer.payment, payer) for transfer in transfers)
    _add_party(block, "Dbtr", bank_text(payer.name, "payee", polish), payer.address if abroad else None)
    _add(block, "DbtrAcct/Id/IBAN", payer.iban)
    if polish and payer.iban.startswith("PL"):
        _add_sort_code(block, "DbtrAgt", payer.iban)
    elif not _add_bic(block, "DbtrAgt", bank_bic(payer.iban), payer):
        _add(block, "DbtrAgt/FinInstnId/Othr/Id", "NOTPROVIDED")
    _add(block, "ChrgBr", "SLEV" if sepa else "SHAR")
    for reference, payment, _day in transfers:
        _add_transfer(_add(block, "CdtTrfTxInf"), reference, payment, payer)


def _add_transfer(transfer: Element, reference: str, payment: Payment, payer: Payer) -> None:
    account, currency = payment["account"], payment["currency"]
    _add(transfer, "PmtId/EndToEndId", reference)
    amount = from_minor(to_minor(payment["amount"], currency), currency)
    _add(transfer, "Amt/InstdAmt", amount).set("Ccy", currency)
    if is_domestic_pln(payment):
        _add_sort_code(transfer, "CdtrAgt", account)
    elif not (currency == "EUR" and in_eea(account)):  # for those, the IBAN is enough
        _add_bic(transfer, "CdtrAgt", payment.get("bic") or bank_bic(account), payer)
    _add_party(
        transfer, "Cdtr", payment["payee"], _address(payment) if needs_addresses(payment, payer) else None
    )
    account_path = "CdtrAcct/Id/IBAN" if is_iban(account) else "CdtrAcct/Id/Othr/Id"
    _add(transfer, account_path, account.removeprefix(OTHER))
    _add(transfer, "RmtInf/Ustrd", transfer_title(payment, reference))


def _address(payment: Payment) -> Address | None:
    """A structured address needs both its town and its country."""
    if "town" not in payment or "country" not in payment:
        return None
    street, postcode = payment.get("street", ""), payment.get("postcode", "")
    return Address(payment["town"], payment["country"], street, postcode=postcode)


def _add_party(parent: Element, tag: str, name: str, address: Address | None) -> None:
    party = _add(parent, tag)
    _add(party, "Nm", name)
    if address:
        postal = _add(party, "PstlAdr")
        for field, part in _ADDRESS_TAGS.items():
            if text := getattr(address, field):
                _add(postal, part, text)


def _add_sort_code(parent: Element, tag: str, polish_iban: str) -> None:
    member = _add(parent, f"{tag}/FinInstnId/ClrSysMmbId")
    _add(member, "ClrSysId/Cd", "PLKNR")
    _add(member, "MmbId", polish_iban[4:12])


def _add_bic(parent: Element, tag: str, bic: str | None, payer: Payer) -> bool:
    if bic:
        _add(parent, f"{tag}/FinInstnId/{'BIC' if _is_old(payer) else 'BICFI'}", bic)
    return bool(bic)


def _add_totals(parent: Element, transfers: Sequence[Transfer]) -> None:
    _add(parent, "NbOfTxs", str(len(transfers)))
    _add(parent, "CtrlSum", str(sum(Decimal(transfer.payment["amount"]) for transfer in transfers)))


def _add(parent: Element, path: str, text: str | None = None) -> Element:
    for tag in path.split("/"):
        parent = SubElement(parent, tag)
    parent.text = text
    return parent


def _is_old(payer: Payer) -> bool:
    return payer.format == "pain.001.001.03"
