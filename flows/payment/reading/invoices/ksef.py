"""Poland's e-invoices: the FA(3) schema."""

import re
from collections.abc import Iterator
from decimal import Decimal
from xml.etree.ElementTree import Element

from flows.payment.reading.invoices import elements as xml
from flows.payment.reading.invoices.invoice import (
    Address,
    Invoice,
    Item,
    Reason,
    distinct_accounts,
    in_instalments,
    self_billed,
    spelt,
)
from flows.text import Text, _

_FACTORS_ACCOUNT = "Fa/Platnosc/RachunekBankowyFaktora"
_DUE_DATES = "Fa/Platnosc/TerminPlatnosci/Termin"


def read_ksef(root: Element) -> Invoice:
    currency = xml.currency(root, "Fa/KodWaluty")
    left = _left_to_pay(root)
    # The two ways of saying "paid in full": at once, or in parts.
    paid = (xml.text(root, "Fa/Platnosc/Zaplacono") == "1") or (
        xml.text(root, "Fa/Platnosc/ZnacznikZaplatyCzesciowej") == "2"
    )
    reason: Reason | None = "paid" if paid else None
    if left < 0 and (xml.text(root, "Fa/RodzajFaktury") or "").startswith("KOR"):
        reason = "credit note"
    elif _is_direct_debit(root):
        reason = reason or "direct debit"
    seller = xml.text(root, "Podmiot1/DaneIdentyfikacyjne/Nazwa")
    return Invoice(
        exact=True,
        amount=xml.amount(Decimal(0) if paid else left, currency, "P_15"),
        currency=currency,
        payee=seller,
        accounts=_accounts(root, currency),
        number=xml.text(root, "Fa/P_2"),
        due=min(xml.dates(root, _DUE_DATES), default=None),
        reason=reason,
        seller=seller,
        tax_id=_tax_id(root, "Podmiot1/DaneIdentyfikacyjne"),
        address=_address(root),
        buyer=xml.text(root, "Podmiot2/DaneIdentyfikacyjne/Nazwa"),
        buyer_tax_id=_tax_id(root, "Podmiot2/DaneIdentyfikacyjne"),
        net=spelt(_sum(root, r"P_13_[0-9_]+"), currency),
        vat=spelt(_sum(root, r"P_14_[0-9]"), currency),  # a W after it marks the same tax in złoty
        split_payment=xml.text(root, "Fa/Adnotacje/P_18A") == "1",
        in_ksef=True,
        items=tuple(
            Item(xml.text(row, "P_7"), xml.text(row, "P_8B"), xml.text(row, "P_11", "P_11A"))
            for row in root.iterfind("Fa/FaWiersz")
        ),
        notes=tuple(_notes(root)),
    )


def _left_to_pay(root: Element) -> Decimal:
    if (total := xml.number(root, "Fa/P_15")) is None:
        raise xml.incomplete("P_15")
    if overpaid := xml.number(root, "Fa/Rozliczenie/DoRozliczenia"):
        return -abs(overpaid)
    total += sum(xml.numbers(root, "Fa/Rozliczenie/Obciazenia/Kwota"))
    total -= sum(xml.numbers(root, "Fa/Rozliczenie/Odliczenia/Kwota"))
    parts = sum(xml.numbers(root, "Fa/Platnosc/ZaplataCzesciowa/KwotaZaplatyCzesciowej"))
    stated = xml.number(root, "Fa/Rozliczenie/DoZaplaty")
    # The schema leaves part payments in DoZaplaty. If the seller took them off anyway, we mustn't again.
    return total - parts if stated is None or stated == total - parts else stated - parts


def _is_direct_debit(root: Element) -> bool:
    """The schema has no code for it."""
    return bool(re.search("(?i)polecenie zap[łl]aty", xml.text(root, "Fa/Platnosc/OpisPlatnosci") or ""))


def _accounts(root: Element, currency: str) -> tuple[str, ...]:
    accounts = root.findall(_FACTORS_ACCOUNT) or root.findall("Fa/Platnosc/RachunekBankowy")
    fitting = [account for account in accounts if currency in (xml.text(account, "OpisRachunku") or "")]
    return distinct_accounts(
        number for account in fitting or accounts for number in xml.texts(account, "NrRB")
    )


def _tax_id(root: Element, party: str) -> str | None:
    if nip := xml.text(root, f"{party}/NIP"):
        return f"PL{nip}"
    number = xml.text(root, f"{party}/NrVatUE", f"{party}/NrID")
    return number and (xml.text(root, f"{party}/KodUE", f"{party}/KodKraju") or "") + number


def _address(root: Element) -> Address | None:
    if not (lines := xml.text(root, "Podmiot1/Adres/AdresL1")):
        return None
    lines += ", " + (xml.text(root, "Podmiot1/Adres/AdresL2") or "")
    country = xml.text(root, "Podmiot1/Adres/KodKraju")
    if parts := re.fullmatch(r"(.*?)\b([0-9]{2}-[0-9]{3}) ([^,]+)(.*)", lines):
        return Address((parts[1] + parts[4]).strip(", ") or None, parts[2], parts[3], country)
    return Address(lines.strip(", "), None, None, country)


def _sum(root: Element, tags: str) -> Decimal | None:
    """None for a simplified invoice, which gives only its total."""
    present = {element.tag for element in root.iterfind("Fa/*")}
    if not any(tag.startswith("P_13_") for tag in present):
        return None
    found = (value for tag in present if re.fullmatch(tags, tag) for value in xml.numbers(root, f"Fa/{tag}"))
    return sum(found, Decimal(0))


def _notes(root: Element) -> Iterator[Text]:
    if root.find(_FACTORS_ACCOUNT) is not None:
        yield _("The account is that of the seller's factor.")
    if len(set(xml.dates(root, _DUE_DATES))) > 1:
        yield in_instalments()
    if xml.text(root, "Fa/Adnotacje/P_17") == "1":
        yield self_billed()
    if xml.text(root, "Fa/RodzajFaktury") == "ZAL":
        yield _("This invoice is for an advance, which is often sent before it is issued. Check that first.")
