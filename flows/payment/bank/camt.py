"""ISO 20022 statements (camt.053) and notifications (camt.054), in any version."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from decimal import Decimal
from itertools import islice
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from flows.payment.accounts import iban_or_none
from flows.payment.bank.entries import (
    Entry,
    Format,
    Money,
    describe,
    fingerprint_of,
    number_duplicates,
    our_batch_ids,
    our_references,
    unwrap,
)
from flows.text import Refusal, _

_REPORTS: dict[str, Format] = {".//BkToCstmrStmt/Stmt": "camt", ".//BkToCstmrDbtCdtNtfctn/Ntfctn": "camt.054"}
_RETURN_CODES = ("RRTN", "ARET", "RPCR")  # returned, returned automatically, cancelled at our request
_AMOUNT = re.compile(r"\+?(?=\.?[0-9])[0-9]{0,18}(\.[0-9]{0,18})?")
_TITLE_LINE_WIDTHS = (35, 140)


def read_camt(text: str) -> list[Entry]:
    try:
        document = fromstring(text, forbid_dtd=True)
    except ParseError, DefusedXmlException:
        raise Refusal(_("This XML file is damaged. Download the statement from the bank again.")) from None
    for element in document.iter():
        element.tag = element.tag.rpartition("}")[2]  # the namespace differs by version
    found = [
        entry
        for path, format in _REPORTS.items()
        for statement in document.findall(path)
        for entry in number_duplicates(_entries(statement, format))
    ]
    if all(document.find(path) is None for path in _REPORTS):
        raise Refusal(_("This file holds no statement. Download one from the bank as camt.053 or MT940."))
    return found


def _entries(statement: Element, format: Format) -> Iterator[Entry]:
    own_account = _text(statement, "Acct/Id/IBAN", "Acct/Id/Othr/Id")
    for number, booking in enumerate(statement.findall("Ntry"), 1):
        if _text(booking, "Sts/Cd", "Sts/Prtry", "Sts") not in ("BOOK", ""):
            continue
        try:
            found = [
                _entry(booking, member, money, own_account, format) for member, money in _members(booking)
            ]
            ids = (element.text or "" for element in booking.iter() if element.tag in ("PmtInfId", "MsgId"))
            batch_ids = our_batch_ids(" ".join([*ids, _text(booking, "AddtlNtryInf")]))
            first = replace(
                found[0], fee=found[0].fee or _fee(booking), batch_ids=batch_ids if len(found) == 1 else ()
            )
            yield from [first, *found[1:]]
        except ValueError:
            raise Refusal(
                _("Entry {number} of this statement is damaged. Download the statement again.", number=number)
            ) from None


def _members(booking: Element) -> list[tuple[Element, Money]]:
    """The transfers that were booked together, each with its own amount."""
    if not (total := _money(booking, "Amt")):
        raise ValueError("no amount")
    members = booking.findall("NtryDtls/TxDtls") or [Element("TxDtls")]
    if len(members) == 1:
        # The booking may be the only one to say that charges are in the amount.
        both = (booking, members[0]) if _fee(booking, only_included=True) else (members[0], booking)
        return [(members[0], next(filter(None, (_own_money(one, total[1]) for one in both)), total))]
    priced = [(member, money) for member in members if (money := _own_money(member, total[1]))]
    # Without each member's amount, the total proves nothing about any of them.
    return priced if len(priced) == len(members) else [(Element("TxDtls"), total)]


def _own_money(element: Element, account_currency: str) -> Money | None:
    instructed = _money(element, "AmtDtls/InstdAmt/Amt")
    booked = _money(element, "Amt")
    transferred = _money(element, "AmtDtls/TxAmt/Amt")
    # After an exchange, or with the bank's charges in it, the booked amount is not the payment's.
    converted = instructed and instructed[1] != account_currency
    charged = element.find("Chrgs") is not None
    if booked and (included := _fee(element, only_included=True)) and included[1] == booked[1]:
        booked = (
            booked[0] + (included[0] if _text(element, "CdtDbtInd") == "CRDT" else -included[0]),
            booked[1],
        )
    choices = (instructed, transferred, booked) if converted or charged else (booked, transferred, instructed)
    return next((money for money in choices if money and money[0] > 0), None)


def _fee(element: Element, *, only_included: bool = False) -> Money | None:
    """Version 2 has a Chrgs for each charge. Later ones have a Rcrd, which says if it is included."""
    records = [*element.iterfind("Chrgs"), *element.iterfind("Chrgs/Rcrd")]
    counted = (one for one in records if not only_included or _text(one, "ChrgInclInd") in ("true", "1"))
    if not (fees := [fee for record in counted if (fee := _money(record, "Amt"))]):
        return None if only_included else _money(element, "Chrgs/TtlChrgsAndTaxAmt")
    return sum((amount for amount, currency in fees if currency == fees[0][1]), Decimal()), fees[0][1]


def _entry(booking: Element, member: Element, money: Money, own_account: str, format: Format) -> Entry:
    direction = _text(member, "CdtDbtInd") or _text(booking, "CdtDbtInd")
    if direction not in ("DBIT", "CRDT"):
        raise ValueError("neither debit nor credit")
    debit = direction == "DBIT"
    returned = not debit and _is_return(booking, member)
    day = _text(booking, "BookgDt/Dt", "BookgDt/DtTm")
    booked = date.fromisoformat(day[:10]) if day else None
    # A return keeps the parties of the transfer that it undoes, though some banks swap them.
    sides = ("Cdtr",) if debit else ("Cdtr", "Dbtr") if returned else ("Dbtr",)
    name, account = _other_party(member, sides, own_account)
    remittance = _remittance(member)
    # A note on the whole booking says nothing about one of several members.
    if not remittance and len([*islice(booking.iterfind("NtryDtls/TxDtls"), 2)]) < 2:
        remittance = _text(booking, "AddtlNtryInf")
    end_to_end_id = _text(member, "Refs/EndToEndId")
    bank_reference = _text(member, "Refs/AcctSvcrRef") or _text(booking, "AcctSvcrRef")
    return Entry(
        references=our_references([end_to_end_id], remittance),
        amount=money[0],
        currency=money[1],
        debit=debit,
        returned=returned,
        account=account,
        booked=booked,
        description=describe(name, remittance or _text(booking, "AddtlNtryInf")),
        format=format,
        fee=_fee(member),
        fingerprint=fingerprint_of(
            own_account,
            booked,
            direction,
            money[0].normalize(),
            money[1],
            account,
            bank_reference,
            end_to_end_id,
            remittance,
        ),
    )


def _is_return(booking: Element, member: Element) -> bool:
    codes = [_text(element, "BkTxCd/Domn/Fmly/SubFmlyCd") for element in (booking, member)]
    return (
        _text(booking, "RvslInd") in ("true", "1")
        or member.find("RtrInf") is not None
        or any(code in _RETURN_CODES for code in codes)
    )


def _other_party(member: Element, sides: tuple[str, ...], own_account: str) -> tuple[str, str | None]:
    for side in sides:
        name = _text(member, f"RltdPties/{side}/Nm", f"RltdPties/{side}/Pty/Nm")
        account = iban_or_none(
            _text(member, f"RltdPties/{side}Acct/Id/IBAN", f"RltdPties/{side}Acct/Id/Othr/Id")
        )
        if (name or account) and (
            account is None or account != iban_or_none(own_account) or side == sides[-1]
        ):
            return name, account
    return "", None


def _remittance(member: Element) -> str:
    title = unwrap((line.text or "" for line in member.findall("RmtInf/Ustrd")), _TITLE_LINE_WIDTHS)
    structured = [
        element.text or ""
        for path in ("RmtInf/Strd/CdtrRefInf/Ref", "RmtInf/Strd/AddtlRmtInf")
        for element in member.findall(path)
    ]
    return " ".join([title, *structured]).strip() or _text(member, "AddtlTxInf")


def _money(element: Element, path: str) -> Money | None:
    if (found := element.find(path)) is None:
        return None
    amount, currency = (found.text or "").strip(), found.get("Ccy", "")
    if not _AMOUNT.fullmatch(amount) or not re.fullmatch("[A-Z]{3}", currency):
        raise ValueError("not an amount")
    return Decimal(amount), currency


def _text(element: Element, *paths: str) -> str:
    """The first of these that has any text."""
    return next(filter(None, (element.findtext(path, "").strip() for path in paths)), "")
