"""The keyed hashes by which payments and payees are looked up. Changing one takes a migration."""

from bot.store.vault import Vault
from flows.payment import identity, search
from flows.payment.names import company_key, exact_key
from flows.payment.payment import Payment


def account(vault: Vault, number: str) -> str:
    return vault.hash("account", number.casefold())


def name(vault: Vault, payee_name: str) -> str:
    return vault.hash("name", exact_key(payee_name))


def payee(vault: Vault, payee_name: str, currency: str) -> str:
    return vault.hash("payee", company_key(payee_name), currency)


def tax_id(vault: Vault, number: str | None) -> str | None:
    return vault.hash("tax id", number) if number else None


def marks(vault: Vault, payment: Payment) -> dict[str, bool]:
    return {vault.hash("invoice", *mark): sure for mark, sure in identity.marks(payment).items()}


def term(vault: Vault, one: search.Term) -> str:
    return vault.hash("term", *one)


def terms(vault: Vault, payment: Payment) -> set[str]:
    return {term(vault, one) for one in search.terms_of(payment) if one[1]}
