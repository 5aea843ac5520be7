"""What a request's sender is asked next. What isn't known for sure is never guessed."""

from collections.abc import Mapping
from typing import cast

from bot.engine.core import Tx
from bot.payments import drafting, likeness, register
from bot.payments.completing import completed, today
from bot.payments.drafting import Pending
from bot.payments.setup import rail_for
from flows.payment.accounts import shortened, spaced
from flows.payment.bank.fitting import Unfit
from flows.payment.payment import ADDRESS, LABELS, Payment
from flows.payment.reading import request
from flows.payment.reading.dates import due_dates
from flows.payment.reading.fields import OPTIONAL, BadField, with_fields
from flows.payment.reading.invoices import matching
from flows.payment.reading.line_fields import invoice_named
from flows.payment.reading.payees import is_plain_name, name_within
from flows.payment.reading.remarks import When
from flows.payment.reading.request import Ask
from flows.text import Part, Text, _, calendar_day, join, money, plain

type Options = list[tuple[Part, str]]

NAMES_OFFERED = 4
CHANGEABLE: dict[str, Text] = {
    **{name: LABELS[name] for name in LABELS if name not in ("currency", "category", *ADDRESS)},
    "address": _("Address"),
}
_QUESTIONS = {
    "payee": _("Who is the payee?"),
    "title": _("What is it for? The payee sees this as the transfer's title."),
    "due": _("On which day should it go out? For example 2027-02-01, or tomorrow."),
    "invoice": _("What is the invoice's number?"),
    "ksef": _("What is the invoice's KSeF number? The transfer must quote it."),
    "tax_id": _("What is the payee's NIP or VAT number?"),
    "net": _("What is the net amount?"),
    "vat": _("How much of it is VAT? Give the amount, not the rate."),
    "split": _("Is it a split payment?"),
    "bic": _("What is the BIC of the payee's bank?"),
    "address": _(
        "What is the payee's address? Write it like {example}.", example="Waldweg 2, 50667 Köln, DE"
    ),
}
BACK = "\b"  # no answer can be this
GO_BACK = (_("↩️ Back"), BACK)
WHAT_TO_CHANGE = Ask(
    "change", _("What shall I change?"), [*((label, name) for name, label in CHANGEABLE.items()), GO_BACK]
)
_SKIP: Options = [(_("Skip"), "")]


def next_step(tx: Tx, pending: Pending) -> Ask | Payment:
    """A question, or the payment once none is left."""
    values, settled, stated = drafting.values(tx, pending), pending.get("settled", []), pending.get("stated")
    if stated and stated["reason"] and "reason" not in settled:
        return Ask("reason", matching.NOT_PAYABLE[stated["reason"]], [(_("Request it all the same"), "")])
    if ask := request.choice(pending.get("draft", {})):
        return ask
    for field in ("amount", "payee"):
        if field not in values:
            return about(tx, pending, field)
    if "payee" not in settled and (ask := _which_payee(tx, pending, values)):
        return ask
    if "account" not in values:
        return about(tx, pending, "account")
    if values.get("due") and len(days := due_dates(values["due"], today(tx))) > 1 and days[1] > today(tx):
        return Ask("due", _("Which day do you mean?"), [(calendar_day(str(day)), str(day)) for day in days])
    if when := drafting.open_when(tx, pending):
        return _which_day(tx, pending, when)
    if (
        stated
        and stated["in_ksef"]
        and "ksef" not in values
        and matching.is_its_payee(stated, values["payee"])
    ):
        return Ask("ksef", _QUESTIONS["ksef"], _SKIP)
    if pending.get("in_steps") and not values.keys() & {"title", "ksef"}:
        return Ask("title", _QUESTIONS["title"], _SKIP)
    try:
        return _payment(tx, pending, values)
    except (BadField, Unfit) as bad:
        return _after(tx, pending, bad)


def about(tx: Tx, pending: Pending, field: str) -> Ask:
    values = drafting.values(tx, pending)
    match field:
        case "amount":
            return _how_much(tx, pending, values)
        case "account":
            return _which_account(tx, pending, values)
        case "split":
            return Ask(field, _QUESTIONS[field], [(_("Yes"), "yes"), (_("No"), "")])
        case "due":
            return Ask(field, _QUESTIONS[field], [(_("⚡ Pay now"), "")])
    is_set = field != "payee" and any(map(values.get, ADDRESS if field == "address" else [field]))
    text = _QUESTIONS.get(field) or join([LABELS[field], plain("?")], "")
    return Ask(field, text, [(_("Leave it out"), "")] if is_set else [])


def _payment(tx: Tx, pending: Pending, values: Mapping[str, str]) -> Payment:
    payment = cast(Payment, {name: values.get(name, "") for name in LABELS if name not in OPTIONAL})
    optional = {name: values[name] for name in OPTIONAL if name in values}
    if optional.get("split") and "invoice" not in optional and (number := invoice_named(payment["title"])):
        optional["invoice"] = number
    payment = with_fields(payment, optional, today(tx))
    if digests := pending.get("digests"):
        payment["files"] = digests
    # What was left out on purpose doesn't come back from the register.
    left_out = {name: "" for name, value in optional.items() if not value}
    return rail_for(tx.settings, tx.config).fit(with_fields(completed(tx, payment), left_out, today(tx)))


def _after(tx: Tx, pending: Pending, bad: BadField | Unfit) -> Ask:
    field = "address" if bad.field in ADDRESS else "amount" if bad.field == "currency" else bad.field
    if field not in CHANGEABLE:  # only an admin can help
        return Ask("retry", bad.text, [(_("Try again"), "")])
    ask = about(tx, pending, field)
    return ask._replace(text=join([bad.text, ask.text]))


def _how_much(tx: Tx, pending: Pending, values: Mapping[str, str]) -> Ask:
    currency = values.get("currency") or drafting.usual_currency(tx, pending)
    text = _(
        "How much, in {currency}? For another currency, put its code after the amount.", currency=currency
    )
    read = pending["stated"]["fields"] if "stated" in pending else {}
    if "amount" in read and "currency" not in read:
        unnamed = _(
            "The invoice asks for {amount}, but I can't tell in which currency.", amount=read["amount"]
        )
        return Ask("amount", join([unnamed, text], " "), [(money(read["amount"], currency), read["amount"])])
    return Ask("amount", text, [])


def _which_day(tx: Tx, pending: Pending, when: When) -> Ask:
    days: dict[str, Part] = {str(day): calendar_day(str(day)) for day in when.days}
    due = pending["stated"]["fields"].get("due", "") if "stated" in pending else ""
    if due > str(today(tx)):
        days[due] = _("{day}, as on the invoice", day=calendar_day(due))
    ask = about(tx, pending, "due")
    text = join([_("You wrote “{words}”.", words=when.words), ask.text], " ")
    return Ask("due", text, [*((label, day) for day, label in days.items()), *ask.options])


def _which_payee(tx: Tx, pending: Pending, values: Mapping[str, str]) -> Ask | None:
    """A plain name with an account needs no question: the card warns if it is like one on file."""
    name, is_typed = values["payee"], "payee" in pending.get("draft", {})
    if drafting.known(tx, pending)(name):
        return None
    is_plain = not is_typed or is_plain_name(name)
    pending["is_unsure"] = pending.get("is_unsure", False) or not is_plain
    if is_plain and "account" in values:
        return None
    alike = likeness.Register(tx, values.get("category")).resembling(name, values.get("tax_id"))
    closest = {
        payee.name: payee for payee in sorted(alike, key=lambda one: one.currency == values["currency"])
    }
    names = [*dict.fromkeys(payee.name for payee in alike)][:NAMES_OFFERED]
    options: Options = [(join([one, shortened(closest[one].account)], " · "), one) for one in names]
    others = [
        one for one in dict.fromkeys([name if is_plain else name_within(name), name]) if one not in names
    ]
    if not options and len(others) == 1 and (is_plain or "account" in values):
        return None
    options += [(_("New payee: {name}", name=one), one) for one in others]
    return Ask(
        "payee",
        _("Who is the payee? I have none called {name}. Choose, or type the name.", name=name),
        options,
    )


def _which_account(tx: Tx, pending: Pending, values: Mapping[str, str]) -> Ask:
    name, currency = values["payee"], values["currency"]
    offered = pending["stated"]["accounts"] if "stated" in pending else []
    labels: dict[str, Part] = {account: spaced(account) for account in offered}
    on_file = register.named(tx, name, values.get("category"))
    for payee in on_file:
        labels[payee.account] = _(
            "{account}, on file for {currency}", account=shortened(payee.account), currency=payee.currency
        )
    text = _("What is the account of {payee}? Send the IBAN.", payee=name)
    if on_file and all(payee.currency != currency for payee in on_file):
        text = join([_("I have no account in {currency} on file for them.", currency=currency), text], " ")
    return Ask("account", text, [(label, account) for account, label in labels.items()])
