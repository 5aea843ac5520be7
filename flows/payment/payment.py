"""One payment, as it is checked, shown, stored and sent."""

from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from typing import Annotated, NotRequired, TypedDict, get_args, get_type_hints

from flows.text import Text, _


class Payment(TypedDict):
    """A field with a label is shown, can be forked, and goes into spreadsheets and to the provider."""

    amount: Annotated[str, _("Amount")]  # with exactly its currency's decimals: "1500.00"
    currency: Annotated[str, _("Currency")]  # ISO 4217
    payee: Annotated[str, _("Payee")]
    account: Annotated[str, _("Account")]  # a compact upper-case IBAN, or "account:TEXT"
    title: Annotated[str, _("Title")]
    due: NotRequired[Annotated[str, _("Due")]]  # an ISO date; without one, it is paid at once
    invoice: NotRequired[Annotated[str, _("Invoice number")]]
    ksef: NotRequired[Annotated[str, _("KSeF number")]]
    tax_id: NotRequired[Annotated[str, _("Tax id")]]  # the payee's: "PL5265877635"
    net: NotRequired[Annotated[str, _("Net")]]  # written like the amount
    vat: NotRequired[Annotated[str, _("VAT")]]
    split: NotRequired[Annotated[str, _("Split payment")]]  # "yes"
    category: NotRequired[Annotated[str, _("Category")]]
    street: NotRequired[Annotated[str, _("Street")]]  # with its number
    postcode: NotRequired[Annotated[str, _("Postcode")]]
    town: NotRequired[Annotated[str, _("Town")]]
    country: NotRequired[Annotated[str, _("Country")]]  # ISO 3166, two letters
    bic: NotRequired[Annotated[str, _("BIC")]]
    typed_payee: NotRequired[str]  # where the bank gets another spelling
    files: NotRequired[list[str]]  # the SHA-256 of each file of its invoice


SUMS = ("amount", "net", "vat")
ADDRESS = ("street", "postcode", "town", "country")
ABOUT_THE_PAYEE = ("tax_id", *ADDRESS, "bic")  # the register remembers these


LABELS: dict[str, Text] = {
    name: inner.__metadata__[0]
    for name, hint in get_type_hints(Payment, include_extras=True).items()
    for inner in (hint, *get_args(hint))  # it may be inside NotRequired
    if hasattr(inner, "__metadata__")
}


def fields(payment: Payment) -> dict[str, str]:
    """Those with a label that it has."""
    return {name: str(value) for name in LABELS if (value := payment.get(name)) is not None}


def totals(payments: Iterable[Payment]) -> dict[str, Decimal]:
    """By currency."""
    sums: dict[str, Decimal] = defaultdict(Decimal)
    for payment in payments:
        sums[payment["currency"]] += Decimal(payment["amount"])
    return dict(sums)


def typed_payee(payment: Payment) -> str:
    """The name that the register knows. Möller and Møller are two, though a bank gets both as Moller."""
    return payment.get("typed_payee", payment["payee"])


def nip_of(tax_id: str | None) -> str | None:
    """The ten digits of a Polish tax id."""
    from stdnum.pl import nip  # late, so that the local commands start faster

    return nip.compact(tax_id) if tax_id and nip.is_valid(tax_id) else None


def is_domestic_pln(payment: Payment) -> bool:
    return payment["currency"] == "PLN" and payment["account"].startswith("PL")
