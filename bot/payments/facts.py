"""What the ledger has on a request, for /history and /status. It outlasts the purge."""

from bot.engine.core import Tx
from bot.payments import invoices, standing
from bot.payments.tables import payments
from bot.store.tables import Thread
from flows.payment import card
from flows.payment.accounts import spaced
from flows.text import Text, _, day, join


def of_thread(tx: Tx, thread: Thread) -> Text | None:
    own = payments.c.thread_id == thread.id
    unasked = _("It needed no approval.") if tx.count(own, payments.c.automatic) else None
    if not (single := tx.get(payments, reference=thread.id)):
        return join([standing.counts(tx, own), unasked])
    account = _("Account: {account}", account=spaced(single.payment["account"]))
    paid = _("Paid on {date}", date=day(single.paid_at)) if single.paid_at else None
    return join([account, *card.purpose(single.payment), unasked, paid])


def invoice(tx: Tx, thread: Thread) -> list[dict[str, str]]:
    if kept := invoices.of_thread(tx, thread.id):
        return [{"stored": file_id} for file_id in kept]
    return [thread.given["_invoice"]] if "_invoice" in thread.given else []  # only Telegram has that one
