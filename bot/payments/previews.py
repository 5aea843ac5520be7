"""What a request's sender is shown of it, with each question and for Confirm."""

from collections.abc import Iterator

from bot.engine.core import Tx
from bot.payments import drafting, invoice_requests, register
from bot.payments.completing import today
from bot.payments.drafting import Pending
from flows.payment import card
from flows.payment.accounts import shortened, spaced
from flows.payment.payment import Payment, typed_payee
from flows.payment.reading.dates import due_dates
from flows.payment.reading.remarks import about_terms, second_request
from flows.payment.reading.request import Ask
from flows.text import Text, _, bold, calendar_day, join, money, plain, plural

MAX_QUOTED = 300


def doubts(tx: Tx, pending: Pending, payment: Payment) -> list[Text]:
    """They go on the card, and so the payment never goes out unasked."""
    found = [*pending.get("file_doubts", ()), *invoice_requests.doubts(tx, payment, pending.get("stated"))]
    for text in drafting.own_words(pending):
        words = about_terms(text, has_account="account" in pending["draft"])
        if words := words or second_request(text, drafting.known(tx, pending)):
            found.append(
                _(
                    "I haven't acted on the words “{words}”. Check the payee, the amount and the account.",
                    words=words,
                )
            )
    if pending.get("is_unsure"):
        typed = " / ".join(
            " ".join(text.split()) for text in pending.get("typed", [payment["payee"]]) if text
        )
        found.append(_("I wasn't sure how to read what was typed: {words}", words=typed[:MAX_QUOTED]))
    return found


def question(tx: Tx, pending: Pending, ask: Ask) -> Text:
    """Under what is known so far, so that nobody answers about the wrong request."""
    values, stated = drafting.values(tx, pending), pending.get("stated")
    amount = money(values["amount"], values["currency"]) if "amount" in values else None
    payee = values.get("payee") if ask.field != "payee" else None
    heading = _("{amount} to {payee}", amount=amount, payee=payee) if amount and payee else amount or payee
    account = values.get("account") if ask.field != "account" else None
    lines = [
        bold(heading) if heading else None,
        *map(_warning, stated["warnings"] if stated else pending.get("file_doubts", ())),
        _("Account: {account}", account=spaced(account)) if account else None,
        _("For: {title}", title=values["title"]) if values.get("title") else None,
        *pending.get("notes", ()),
    ]
    return join([join(lines) if any(lines) else None, ask.text], "\n\n")


def described(pending: Pending) -> Text:
    rows = pending["rows"]
    if rows[0][0]:
        return bold(card.title(dict(rows)))
    payment = rows[0][1]
    warnings = map(_warning, pending.get("doubts", ()))
    return join(
        [bold(card.payment_title(payment)), *warnings, card.account_line(payment), *card.purpose(payment)]
    )


def preview(tx: Tx, pending: Pending) -> Text:
    (row, payment), notes = pending["rows"][0], [*pending.get("notes", ())]
    notes += [] if row else _notes(tx, pending, payment)
    return join(
        [join([_("Shall I request this?"), described(pending)]), join(notes) if notes else None], "\n\n"
    )


def _notes(tx: Tx, pending: Pending, payment: Payment) -> Iterator[Text]:
    on_file = register.payee_named(tx, typed_payee(payment), payment["currency"], payment.get("category"))
    if on_file and on_file.account != payment["account"]:
        yield _warning(
            _(
                "The account on file is another: {account}. Ask the payee, on a number that you already had.",
                account=shortened(on_file.account),
            )
        )
    if (due := drafting.values(tx, pending).get("due")) and (day := due_dates(due, today(tx))[0]) < today(tx):
        yield _("Its due date, {day}, has passed, so it goes out at once.", day=calendar_day(str(day)))
    if stated := pending.get("stated"):
        if due is None:
            yield _("I found no due date, so it goes out at once. Change sets one.")
        if not stated["accounts"] and "account" not in pending["draft"]:
            yield _("I found no account on the invoice, and took the one on file.")
        if not stated["exact"]:
            yield _("I read this off the page. Compare the amount and the account.")
    if category := drafting.untagged_category(tx, pending):
        yield _("This is in no category. If you meant one, send it again with #{name}.", name=category)
    if (count := len(pending.get("digests", ()))) > 1:
        yield plural("{count} file goes with it.", "{count} files go with it.", count)


def _warning(text: Text) -> Text:
    return join([plain("⚠️"), text], " ")
