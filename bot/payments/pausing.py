"""The admins' brake on all outgoing payments."""

from sqlalchemy import select

from bot.engine import outbox, threads
from bot.engine.approvals import questions
from bot.engine.core import Tx
from bot.payments.tables import payments
from bot.store import audit, tables
from bot.store.tables import Thread
from flows.payment.ledger import STOPPABLE
from flows.text import Refusal, Text, _, plain

_CALLABLE = payments.c.state.in_(("cleared", "unknown"))
_MAY_YET_LEAVE = payments.c.state.in_((*STOPPABLE, "unknown", "by_hand"))


def pause(tx: Tx, admin_id: int, update_id: int) -> Text | None:
    """It overtakes earlier updates, and a /resume among those must not undo it."""
    earlier = (tables.inbox.c.state == "new", tables.inbox.c.id < update_id)
    tx.set_fact("overtaken_by_pause", tx.execute(select(tables.inbox.c.id).where(*earlier)).scalars().all())
    exceptions = tx.execute(payments.update().where(payments.c.let_through), let_through=False).rowcount
    if tx.fact("paused") and not exceptions:
        return _("Payments are already paused.")
    _announce(tx, True, _("⏸ {name} paused all payments.", name=tx.people.name_and_id(admin_id)), admin_id)
    return None


def resume(tx: Tx, admin_id: int, update_id: int, only: Thread | None) -> None:
    if not tx.fact("paused"):
        raise Refusal(_("Payments are not paused."))
    if update_id in tx.fact("overtaken_by_pause", []):
        raise Refusal(_("A {command} came after that, so payments stay paused.", command=plain("/pause")))
    name, own = tx.people.name_and_id(admin_id), [payments.c.thread_id == only.id] if only else []
    if not only:
        _announce(tx, False, _("▶️ {name} resumed payments.", name=name), admin_id)
        tx.execute(payments.update().where(payments.c.let_through), let_through=False)
    elif tx.execute(payments.update().where(*own, _MAY_YET_LEAVE), let_through=True).rowcount:
        questions.note(tx, only, "resumed", _("Let it through the pause"), by=admin_id)
        passed = _("▶️ {name} let {thread} through. All others stay paused.", name=name, thread=only.id)
        outbox.tell(tx, tx.people.admins, passed, thread_id=only.id)
    else:
        raise Refusal(_("{thread} has no payment that the pause holds up.", thread=only.id))
    for (thread_id,) in tx.rows(select(payments.c.thread_id).where(*own, _CALLABLE).distinct()):
        if (thread := tx.one(tables.threads, id=thread_id)).state in ("waiting", "running"):
            threads.wake(tx, thread)


def _announce(tx: Tx, paused: bool, text: Text, admin_id: int) -> None:
    tx.set_fact("paused", paused)
    audit.record(tx, "paused" if paused else "resumed", text, actor_id=admin_id)
    outbox.tell(tx, tx.people.admins, text)
