"""What a bank would refuse, so that it is caught when the payment is requested."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal

from flows.payment.accounts import OTHER, is_iban, shortened
from flows.payment.bank import titles
from flows.payment.bank.letters import SEPA_TEXT, bank_address, bank_text
from flows.payment.bank.payers import Payer, is_sepa, needs_addresses, payer_for
from flows.payment.names import excerpt
from flows.payment.payment import Payment, is_domestic_pln, nip_of, typed_payee
from flows.text import Refusal, Text, _, money

MAX_SEPA_AMOUNT = Decimal("999999999.99")
_BIC = re.compile("[A-Z]{6}[A-Z2-9][A-NP-Z0-9](?:[A-Z0-9]{3})?")
_MAX_OTHER_ACCOUNT_LENGTH = 34
_MAX_SPLIT_VAT = Decimal("9999999999.99")


class Unfit(Refusal):
    """`field` is the one to ask for or correct. It is empty if only an admin can help."""

    def __init__(self, text: Text, field: str = "") -> None:
        super().__init__(text)
        self.field = field


def fit(payment: Payment, payers: Sequence[Payer] = ()) -> Payment:
    """The payment exactly as the bank will get it. Fitting it again changes nothing.

    With no payers, transfers are made by hand.
    """
    _check_account_and_amount(payment)
    fitted = titles.with_split_fields(payment).copy()
    for field in ("payee", "title"):
        with _about(field):
            fitted[field] = bank_text(fitted[field], field, is_domestic_pln(payment))
    if fitted["payee"] != payment["payee"]:
        fitted["typed_payee"] = typed_payee(payment)
    _check_title(fitted)
    if not payers:
        return fitted
    if not (payer := payer_for(payers, fitted)):
        raise _no_payer(fitted, payers)
    if not payer.is_lenient and (lack := lacking(fitted, payer)):
        raise lack
    if "bic" in fitted and not _BIC.fullmatch(fitted["bic"]):
        raise Unfit(_("{text} is no BIC. One looks like NWBKGB2L.", text=excerpt(fitted["bic"])), "bic")
    return _with_fitted_address(fitted) if needs_addresses(fitted, payer) else fitted


def lacking(payment: Payment, payer: Payer) -> Unfit | None:
    """The first thing that this kind of transfer needs, and that isn't known."""
    if "split" in payment and not payer.iban.startswith("PL"):
        return Unfit(_("A split payment must come from a Polish account of the company's."))
    if not needs_addresses(payment, payer):
        return None
    if not payer.address:
        problem = _(
            "A transfer outside the EEA or in a foreign currency needs the company's address. "
            "An admin must add it to the account {account} in signoff.toml.",
            account=shortened(payer.iban),
        )
        return Unfit(problem)
    if not is_iban(payment["account"]) and "bic" not in payment:
        return Unfit(_("An account that is no IBAN needs its bank's BIC, such as CHASUS33."), "bic")
    if "town" not in payment:
        return Unfit(_("A transfer outside the EEA or in a foreign currency needs the payee's town."), "town")
    if "country" not in payment:
        problem = _(
            "A transfer outside the EEA or in a foreign currency needs the payee's country, such as GB."
        )
        return Unfit(problem, "country")
    return None


@contextmanager
def _about(field: str) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise Unfit(refusal.text, field) from None


def _no_payer(payment: Payment, payers: Sequence[Payer]) -> Unfit:
    if any(payment["currency"] in payer.currencies for payer in payers):
        problem = _("The company's PLN account uses Elixir files, which reach only Polish accounts.")
        return Unfit(problem, "account")
    problem = _(
        "The company has no account for {currency}. Use another currency, "
        "or have an admin add one to signoff.toml.",
        currency=payment["currency"],
    )
    return Unfit(problem, "currency")


def _check_account_and_amount(payment: Payment) -> None:
    if (account := payment["account"]).startswith(OTHER):
        number = account.removeprefix(OTHER)
        if len(number) > _MAX_OTHER_ACCOUNT_LENGTH or not SEPA_TEXT.fullmatch(number):
            problem = _(
                "A bank file can't carry {account}. Use an IBAN, or at most 34 plain letters and digits.",
                account=excerpt(account),
            )
            raise Unfit(problem, "account")
    if Decimal(payment["amount"]) > MAX_SEPA_AMOUNT and is_sepa(payment):
        most = money(str(MAX_SEPA_AMOUNT), "EUR")
        raise Unfit(_("A SEPA transfer carries at most {most}. Send a smaller amount.", most=most), "amount")


def _check_title(payment: Payment) -> None:
    for field in ("ksef", "invoice"):
        with _about(field):
            bank_text(str(payment.get(field, "")), "title", is_domestic_pln(payment))
    if titles.has_split_title(payment):
        example = "/VAT/230,00/IDC/5265877635/INV/FV 7/2027"
        raise Unfit(_("A split payment's title looks like {example}.", example=example), "title")
    if "split" in payment:
        _check_split(payment)
    elif excess := titles.overflow(payment):
        problem = _(
            "With the invoice's numbers, the title is too long for a bank. Cut {count} of its characters.",
            count=excess,
        )
        raise Unfit(problem, "title" if len(payment["title"]) >= excess else "invoice")


def _check_split(payment: Payment) -> None:
    if not is_domestic_pln(payment):
        raise Unfit(_("A split payment must be in PLN, to a Polish account."), "split")
    if not 0 < Decimal(payment.get("vat", 0)) <= min(Decimal(payment["amount"]), _MAX_SPLIT_VAT):
        raise Unfit(_("A split payment needs its VAT amount, above zero and at most the whole sum."), "vat")
    if not nip_of(payment.get("tax_id")):
        raise Unfit(_("A split payment needs the payee's NIP."), "tax_id")
    if not (payment.get("ksef") or payment.get("invoice")):
        raise Unfit(_("A split payment needs the invoice's number."), "invoice")
    if len(titles.split_invoice(payment)) > titles.SPLIT_INVOICE_LENGTH:
        raise Unfit(_("A split payment takes an invoice number of at most 35 characters."), "invoice")
    if mark := titles.SPLIT_MARK.search(titles.split_invoice(payment)):
        problem = _("In a split payment, a bank would misread {mark}. Write it another way.", mark=mark[0])
        raise Unfit(problem, "invoice")


def _with_fitted_address(payment: Payment) -> Payment:
    for field in ("street", "postcode", "town", "country"):
        if field in payment:
            with _about(field):
                payment[field] = bank_address(payment[field], field)
    return payment
