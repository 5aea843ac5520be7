"""The company's own accounts, and what kind of transfer a payment is from one of them."""

from collections.abc import Sequence
from datetime import date
from typing import Literal, NamedTuple

from flows.payment.accounts import in_eea, in_sepa
from flows.payment.payment import Payment, is_domestic_pln

type Format = Literal["pain.001.001.09", "pain.001.001.03", "elixir"]


class Address(NamedTuple):
    town: str
    country: str
    street: str = ""
    number: str = ""
    postcode: str = ""


class Payer(NamedTuple):
    name: str
    iban: str
    format: Format = "pain.001.001.09"
    currencies: tuple[str, ...] = ()  # none means any that no other account has
    address: Address | None = None
    # PAYER_IBAN has no place for an address, so what its transfers lack is a warning and no refusal.
    is_lenient: bool = False


class Transfer(NamedTuple):
    """A payment in a bank file."""

    reference: str
    payment: Payment
    day: date  # of its execution


def payer_for(payers: Sequence[Payer], payment: Payment) -> Payer | None:
    """Elixir carries only złoty within Poland, and has the first claim on those."""
    named = [payer for payer in payers if payment["currency"] in payer.currencies]
    ranked = [*sorted(named, key=lambda p: p.format != "elixir"), *(p for p in payers if not p.currencies)]
    return next((payer for payer in ranked if payer.format != "elixir" or is_domestic_pln(payment)), None)


def is_sepa(payment: Payment) -> bool:
    return payment["currency"] == "EUR" and in_sepa(payment["account"])


def needs_addresses(payment: Payment, payer: Payer) -> bool:
    """All do but euros within the EEA, and a country's own currency within that country."""
    if payment["currency"] == "EUR":
        return not (in_eea(payment["account"]) and in_eea(payer.iban))
    return not payment["currency"][:2] == payment["account"][:2] == payer.iban[:2]
