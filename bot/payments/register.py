"""The payee register: the account to which each payee was last approved."""

from collections.abc import Sequence

from sqlalchemy import bindparam, select

from bot.engine import outbox
from bot.engine.approvals import questions
from bot.engine.core import Tx
from bot.payments.moves import chunks
from bot.payments.tables import payees, payments
from bot.store import audit
from bot.store.transaction import Transaction
from flows.payment.accounts import shortened
from flows.payment.ledger import Entry, Payee
from flows.payment.names import exact_key
from flows.payment.payment import typed_payee
from flows.text import Refusal, Text, _, join, plain

_REGISTERED = (
    select(payments.c.payee_hash, payments.c.account_hash)
    .where(payments.c.thread_id == bindparam("thread_id"), payments.c.registers)
    .distinct()
    .subquery()
)
_OVERTAKEN = (
    select(payments.c.thread_id, payments.c.payment, payments.c.state, payees.c.name, payees.c.account)
    .join_from(_REGISTERED, payees, payees.c.payee_hash == _REGISTERED.c.payee_hash)
    .join(payments, payments.c.payee_hash == _REGISTERED.c.payee_hash)
    .where(
        payments.c.state.in_(("checked", "cleared", "queued")),
        payments.c.account_hash != _REGISTERED.c.account_hash,
    )
)


def payee_named(tx: Transaction, name: str) -> Payee | None:
    """Only the exact name picks an account."""
    return tx.get(payees, name_hash=tx.vault.hash("name", exact_key(name)))


def accounts_on_file(tx: Transaction) -> dict[str, str]:
    """By `exact_key` of the name."""
    return {exact_key(name): account for name, account in tx.rows(select(payees.c.name, payees.c.account))}


def put_on_file(tx: Tx, thread_id: str, entries: Sequence[Entry]) -> None:
    """In place of their payees' earlier accounts."""
    rows = {}
    for entry in entries:
        name_hash = tx.vault.hash("name", exact_key(name := typed_payee(entry.payment)))
        rows[entry.payee_hash] = Payee(entry.payee_hash, name_hash, name, entry.payment["account"], tx.now)
    for chunk in chunks(list(rows)):
        tx.execute(payees.delete().where(payees.c.payee_hash.in_(chunk)))
    tx.insert_all(payees, [row._asdict() for row in rows.values()])
    _warn_of_old_accounts(tx, thread_id)


def _warn_of_old_accounts(tx: Tx, thread_id: str) -> None:
    """Whoever can still stop a payment must hear that its payee has got another account."""
    rows = tx.rows(_OVERTAKEN, thread_id=thread_id)
    for other, payee in {row.thread_id: row for row in rows if row.payment["account"] != row.account}.items():
        changed = _(
            "Bank account changed since this was requested: {other} put {account} on file for {payee}",
            other=thread_id,
            account=shortened(payee.account),
            payee=payee.name,
        )
        if payee.state == "checked":
            questions.warn(tx, other, changed)
        else:
            unsent = _(
                "⚠️ {thread} has not left yet. {command} stops it.", thread=other, command=plain("/cancel")
            )
            outbox.tell(tx, tx.people.admins, join([unsent, changed]), thread_id=other)


def remove(tx: Tx, payee_hash: str, admin_id: int) -> Text:
    if not (payee := tx.get(payees, payee_hash=payee_hash)):
        raise Refusal(_("That payee is no longer on file."))
    tx.delete(payees, payee_hash=payee_hash)
    removed = _(
        "Removed {name} ({account}). The next payment to them needs approval.",
        name=payee.name,
        account=shortened(payee.account),
    )
    audit.record(tx, "payee_removed", removed, actor_id=admin_id)
    return removed
