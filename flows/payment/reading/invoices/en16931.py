"""European e-invoices. UBL and CII say the same things, and differ only in where."""

import re
from typing import NamedTuple
from xml.etree.ElementTree import Element

from flows.payment.reading.invoices import elements as xml
from flows.payment.reading.invoices.invoice import (
    Address,
    Invoice,
    Item,
    Reason,
    charged_to_a_card,
    distinct_accounts,
    in_instalments,
    replaces_another,
    self_billed,
    spelt,
)
from flows.payment.reading.invoices.wording import folded, says_card_is_charged, says_direct_debit, says_paid

_CREDIT_NOTES = {"81", "83", "261", "262", "296", "308", "381", "396", "420", "458", "532"}  # UNTDID 1001
_SELF_BILLED = "389"
_CORRECTED = "384"
_DIRECT_DEBITS = {"49", "59"}  # UNTDID 4461
_MAX_REMARKS_LENGTH = 20_000  # keeps patterns quick


class Syntax(NamedTuple):
    kind: str
    number: str
    currency: str
    payable: str
    prepaid: str
    net: str
    vat: str
    means: str
    accounts: tuple[str, ...]
    due: tuple[str, ...]
    remarks: tuple[str, ...]
    payee: str
    seller: str
    buyer: str
    items: tuple[str, ...]
    item: tuple[str, str, str]  # within each
    # Within a party:
    names: tuple[str, ...]
    tax_id: str
    address: tuple[str, str, str, str]


UBL = Syntax(
    kind="InvoiceTypeCode",
    number="ID",
    currency="DocumentCurrencyCode",
    payable="LegalMonetaryTotal/PayableAmount",
    prepaid="LegalMonetaryTotal/PrepaidAmount",
    net="LegalMonetaryTotal/TaxExclusiveAmount",
    vat="TaxTotal/TaxAmount",
    means="PaymentMeans/PaymentMeansCode",
    accounts=("PaymentMeans/PayeeFinancialAccount/ID",),
    due=("DueDate", "PaymentMeans/PaymentDueDate"),
    remarks=("PaymentTerms/Note", "Note"),
    payee="PayeeParty",
    seller="AccountingSupplierParty/Party",
    buyer="AccountingCustomerParty/Party",
    items=("InvoiceLine", "CreditNoteLine"),
    item=("Item/Name", "InvoicedQuantity", "LineExtensionAmount"),
    names=("PartyLegalEntity/RegistrationName", "PartyName/Name"),
    tax_id="PartyTaxScheme/TaxScheme[ID='VAT']/../CompanyID",
    address=(
        "PostalAddress/StreetName",
        "PostalAddress/PostalZone",
        "PostalAddress/CityName",
        "PostalAddress/Country/IdentificationCode",
    ),
)
_AGREEMENT = "SupplyChainTradeTransaction/ApplicableHeaderTradeAgreement"
_SETTLEMENT = "SupplyChainTradeTransaction/ApplicableHeaderTradeSettlement"
_SUMS = f"{_SETTLEMENT}/SpecifiedTradeSettlementHeaderMonetarySummation"
_MEANS = f"{_SETTLEMENT}/SpecifiedTradeSettlementPaymentMeans"
CII = Syntax(
    kind="ExchangedDocument/TypeCode",
    number="ExchangedDocument/ID",
    currency=f"{_SETTLEMENT}/InvoiceCurrencyCode",
    payable=f"{_SUMS}/DuePayableAmount",
    prepaid=f"{_SUMS}/TotalPrepaidAmount",
    net=f"{_SUMS}/TaxBasisTotalAmount",
    vat=f"{_SUMS}/TaxTotalAmount",
    means=f"{_MEANS}/TypeCode",
    accounts=(
        f"{_MEANS}/PayeePartyCreditorFinancialAccount/IBANID",
        f"{_MEANS}/PayeePartyCreditorFinancialAccount/ProprietaryID",
    ),
    due=(f"{_SETTLEMENT}/SpecifiedTradePaymentTerms/DueDateDateTime/DateTimeString",),
    remarks=(
        f"{_SETTLEMENT}/SpecifiedTradePaymentTerms/Description",
        "ExchangedDocument/IncludedNote/Content",
    ),
    payee=f"{_SETTLEMENT}/PayeeTradeParty",
    seller=f"{_AGREEMENT}/SellerTradeParty",
    buyer=f"{_AGREEMENT}/BuyerTradeParty",
    items=("SupplyChainTradeTransaction/IncludedSupplyChainTradeLineItem",),
    item=(
        "SpecifiedTradeProduct/Name",
        "SpecifiedLineTradeDelivery/BilledQuantity",
        "SpecifiedLineTradeSettlement/SpecifiedTradeSettlementLineMonetarySummation/LineTotalAmount",
    ),
    names=("Name",),
    tax_id="SpecifiedTaxRegistration/ID[@schemeID='VA']",
    address=(
        "PostalTradeAddress/LineOne",
        "PostalTradeAddress/PostcodeCode",
        "PostalTradeAddress/CityName",
        "PostalTradeAddress/CountryID",
    ),
)


def read_en16931(root: Element, at: Syntax) -> Invoice:
    def name(party: str) -> str | None:
        return xml.text(root, *(f"{party}/{path}" for path in at.names))

    def tax_id(party: str) -> str | None:
        return re.sub(r"[ .-]", "", xml.text(root, f"{party}/{at.tax_id}") or "").upper() or None

    currency = xml.currency(root, at.currency)
    amount = xml.amount(xml.number(root, at.payable), currency, at.payable)
    # An amount in another currency than the invoice's would be paid in the wrong one.
    if any(element.get("currencyID", currency) != currency for element in root.iterfind(at.payable)):
        raise xml.incomplete(f"{at.payable} ({currency})")
    due = {day for path in at.due for day in xml.dates(root, path)}
    address = Address(*(xml.text(root, f"{at.seller}/{path}") for path in at.address))
    remarks = ". ".join(remark for path in at.remarks for remark in xml.texts(root, path))
    sentences = re.split(r"\.\s", folded(remarks[:_MAX_REMARKS_LENGTH]))
    notes = [self_billed()] if xml.text(root, at.kind) == _SELF_BILLED else []
    if xml.text(root, at.kind) == _CORRECTED:
        notes.append(replaces_another())
    if len(due) > 1:
        notes.append(in_instalments())
    if any(map(says_card_is_charged, sentences)):
        notes.append(charged_to_a_card())
    return Invoice(
        exact=True,
        amount=amount,
        currency=currency,
        payee=name(at.seller if root.find(at.payee) is None else at.payee),
        accounts=distinct_accounts(account for path in at.accounts for account in xml.texts(root, path)),
        number=xml.text(root, at.number),
        due=min(due, default=None),
        reason=_reason(root, at, sentences),
        seller=name(at.seller),
        tax_id=tax_id(at.seller),
        address=address if any(address) else None,
        buyer=name(at.buyer),
        buyer_tax_id=tax_id(at.buyer),
        net=spelt(xml.number(root, at.net), currency),
        # The tax may be given a second time, in the seller's own currency.
        vat=spelt(xml.number(root, f"{at.vat}[@currencyID='{currency}']"), currency),
        items=tuple(
            Item(*(xml.text(row, path) for path in at.item))
            for rows in at.items
            for row in root.iterfind(rows)
        ),
        notes=tuple(notes),
    )


def _reason(root: Element, at: Syntax, sentences: list[str]) -> Reason | None:
    if root.tag == "CreditNote" or xml.text(root, at.kind) in _CREDIT_NOTES:
        return "credit note"
    means = set(xml.texts(root, at.means))
    if means & _DIRECT_DEBITS or (not means and any(map(says_direct_debit, sentences))):
        return "direct debit"
    settled = xml.number(root, at.prepaid) and not xml.number(root, at.payable)
    return "paid" if settled or any(map(says_paid, sentences)) else None
