"""What the bot adds to a request by itself, whichever way it came in."""

from collections.abc import Iterable
from datetime import date, datetime
from typing import cast

from bot.engine.core import Tx
from bot.payments import register
from flows.payment.ledger import Payee
from flows.payment.payment import ADDRESS, Payment, typed_payee


def today(tx: Tx) -> date:
    return datetime.fromtimestamp(tx.now, tx.settings.timezone).date()


def completed(tx: Tx, payment: Payment) -> Payment:
    """With the tax id, the address and the BIC that are on file, where it has none."""
    return with_details(payment, register.named(tx, typed_payee(payment), payment.get("category")))


def with_details(payment: Payment, filings: Iterable[Payee]) -> Payment:
    """An address is taken whole, and a BIC only with its account."""
    for filing in sorted(filings, key=lambda one: one.account != payment["account"]):
        if len({filing.details.get("tax_id"), payment.get("tax_id")} - {None}) > 1:
            continue  # a namesake
        wanted = ["tax_id", *(() if payment.keys() & ADDRESS else ADDRESS)]
        wanted += ["bic"] if filing.account == payment["account"] else []
        payment = cast(
            Payment, {name: filing.details[name] for name in wanted if name in filing.details} | {**payment}
        )
    return payment
