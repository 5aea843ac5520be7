"""The admins' brake on all outgoing payments."""

from sqlalchemy import select

from bot.engine import outbox, threads
from bot.engine.core import Tx
from bot.payments.tables import payments
from bot.store import audit, tables
from flows.text import Refusal, _, plain


def set_paused(tx: Tx, paused: bool, admin_id: int) -> None:
    if bool(tx.fact("paused")) == paused:
        raise Refusal(_("Payments are already paused.") if paused else _("Payments are not paused."))
    tx.set_fact("paused", paused)
    name = tx.people.name_and_id(admin_id)
    text = (
        _("⏸ {name} paused all payments.", name=name)
        if paused
        else _("▶️ {name} resumed payments.", name=name)
    )
    audit.record(tx, "paused" if paused else "resumed", text, actor_id=admin_id)
    outbox.tell(tx, tx.people.admins, text)
    if not paused:
        ready = payments.c.state.in_(("cleared", "unknown"))
        for (thread_id,) in tx.rows(select(payments.c.thread_id).where(ready).distinct()):
            if (thread := tx.one(tables.threads, id=thread_id)).state in ("waiting", "running"):
                threads.wake(tx, thread)


def refuse_if_paused(tx: Tx) -> None:
    if tx.fact("paused"):
        raise Refusal(_("Payments are paused. {command} releases them.", command=plain("/resume")))
