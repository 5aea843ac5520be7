"""What the bot adds to a request by itself, whichever way it came in."""

from collections.abc import Callable
from datetime import date, datetime
from functools import partial

from bot.engine.core import Tx
from bot.payments import register
from flows.payment.ledger import Payee
from flows.payment.names import exact_key
from flows.payment.payment import Payment, typed_payee
from flows.payment.reading.details import row_with_details, with_details


def today(tx: Tx) -> date:
    return datetime.fromtimestamp(tx.now, tx.settings.timezone).date()


def completed(tx: Tx, payment: Payment) -> Payment:
    """With the tax id, the address and the BIC that are on file, where it has none."""
    return with_details(payment, register.named(tx, typed_payee(payment), payment.get("category")))


def for_rows(tx: Tx, category: str | None, fit: Callable[[Payment], Payment]) -> Callable[[Payment], Payment]:
    """The same for a batch, and then the rail's `fit`, in a form that another process can call."""
    by_name: dict[str, list[Payee]] = {}
    for payee in register.on_file(tx):
        if payee.details and payee.category in (None, category):
            by_name.setdefault(exact_key(payee.name), []).append(payee)
    return partial(row_with_details, by_name, category, fit)
