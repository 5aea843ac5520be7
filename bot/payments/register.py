"""The payee register: which account each payee has on file, and by whose approval."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from sqlalchemy import ColumnElement, bindparam, func, select

from bot.engine.approvals import questions
from bot.engine.core import Tx
from bot.payments.tables import payees, payments
from bot.store import audit
from bot.store.transaction import Transaction
from flows.payment.accounts import shortened
from flows.payment.ledger import OUT_OF_REACH, READY, UNAPPROVED, Entry, Grounds, Payee
from flows.payment.names import exact_key
from flows.payment.payment import typed_payee
from flows.text import Refusal, Text, _, join, plain

WARNINGS = 5  # about different payees, on a batch's card

_HASHES = bindparam("hashes", type_=payees.c.payee_hash.type, expanding=True)
_CURRENT = select(payees).where(payees.c.payee_hash.in_(_HASHES), payees.c.current)
_CONFIRMED = select(payees.c.since).where(
    payees.c.payee_hash == payments.c.payee_hash,
    payees.c.account_hash == payments.c.account_hash,
    payees.c.current,
    ~payees.c.retired,
)
_WAITING = select(payments).where(
    payments.c.payee_hash.in_(_HASHES), payments.c.state == "checked", ~_CONFIRMED.exists()
)
_RELY = (
    payments.update()
    .where(payments.c.thread_id == bindparam("thread"), payments.c.state.concat("").in_(UNAPPROVED))
    .values(
        filing=select(payees.c.since)
        .where(payees.c.payee_hash == payments.c.payee_hash, payees.c.current)
        .scalar_subquery()
    )
)
_other = payees.alias("other")
_LATEST = select(func.max(_other.c.since)).where(
    _other.c.payee_hash == payees.c.payee_hash, ~_other.c.taken_back
)
_ELECT = (
    payees.update()
    .where(payees.c.payee_hash.in_(_HASHES))
    .values(current=payees.c.since == func.coalesce(_LATEST.scalar_subquery(), -1))
)


def payee_named(tx: Transaction, name: str) -> Payee | None:
    """Only the exact name picks an account."""
    return tx.get(payees, name_hash=tx.vault.hash("name", exact_key(name)), current=True)


def on_file(tx: Transaction) -> list[Payee]:
    return tx.find(payees, current=True)


def accounts_on_file(tx: Transaction) -> dict[str, str]:
    """By `exact_key` of the name."""
    return {exact_key(payee.name): payee.account for payee in on_file(tx)}


def current(tx: Transaction, payee_hashes: Collection[str]) -> dict[str, Payee]:
    return {payee.payee_hash: payee for payee in tx.select(payees, _CURRENT, hashes=[*payee_hashes])}


def rely_on_current(tx: Transaction, thread_id: str) -> None:
    """The thread's unapproved payments go by what is on file now."""
    tx.execute(_RELY, thread=thread_id)


def put_on_file(tx: Tx, entries: Sequence[Entry], grounds: Grounds) -> None:
    """One thread's accounts, in place of their payees' earlier ones."""
    new = {}
    for entry in entries:
        name = typed_payee(entry.payment)
        new[entry.payee_hash] = Payee(
            entry.payee_hash,
            grounds["since"],
            tx.vault.hash("name", exact_key(name)),
            entry.account_hash,
            name,
            entry.payment["account"],
            tx.now,
            entry.thread_id,
            grounds,
        )
    if not new:
        return
    earlier = tx.select(payees, select(payees).where(payees.c.payee_hash.in_(new), ~payees.c.retired))
    if replaced := {
        old.payee_hash for old in earlier if old.account_hash != new[old.payee_hash].account_hash
    }:
        tx.execute(payees.update().where(payees.c.payee_hash.in_(replaced)), retired=True)
        tx.to_review |= replaced
    tx.execute(payees.update().where(payees.c.payee_hash.in_(new), payees.c.current), current=False)
    tx.insert_all(payees, [payee._asdict() for payee in new.values()])
    _warn_waiting(tx, new, entries[0].thread_id)


def take_back(tx: Tx, stopped: Sequence[Entry]) -> None:
    """What their approval put on file, unless another of its payments to that account goes on."""
    others = select(payments.c.reference).where(
        payments.c.thread_id == payees.c.thread_id,
        payments.c.payee_hash == payees.c.payee_hash,
        payments.c.account_hash == payees.c.account_hash,
        payments.c.filing == payees.c.since,  # a batch's rows can have gone on different approvals
        payments.c.state.concat("").in_([*READY, *OUT_OF_REACH, "returned"]),
        ~payments.c.withdrawn,
    )
    _set_taken_back(tx, stopped, True, ~others.exists())


def restore(tx: Tx, revived: Sequence[Entry]) -> None:
    """Undoes `take_back`, unless another account has been put on file since."""
    _set_taken_back(tx, revived, False, ~payees.c.retired)


def _set_taken_back(tx: Tx, entries: Sequence[Entry], value: bool, *conditions: ColumnElement[bool]) -> None:
    for thread_id in {entry.thread_id for entry in entries if entry.registers and entry.grounds}:
        hashes = {entry.payee_hash for entry in entries if entry.thread_id == thread_id}
        own = (
            payees.c.thread_id == thread_id,
            payees.c.payee_hash.in_(hashes),
            payees.c.since.in_({entry.filing for entry in entries if entry.thread_id == thread_id}),
            payees.c.taken_back != value,
        )
        change = payees.update().where(*own, *conditions).returning(payees.c.payee_hash)
        if changed := set(tx.execute(change, taken_back=value).scalars()):
            tx.execute(_ELECT, hashes=[*changed])
            what = (
                _("The account that it put on file was taken back")
                if value
                else _("Its account is on file again")
            )
            audit.record(tx, "unfiled" if value else "refiled", what, thread_id=thread_id)
            _warn_waiting(tx, changed, thread_id)
            tx.to_review |= changed


def remove(tx: Tx, payee_hash: str, listed: str, admin_id: int) -> Text:
    """`listed` is how the hash of the account that the admin saw begins."""
    if not (payee := current(tx, [payee_hash]).get(payee_hash)):
        raise Refusal(_("That payee is no longer on file."))
    if not payee.account_hash.startswith(listed):
        changed = _(
            "{name} has another account than that list shows. {command} has the current one.",
            name=payee.name,
            command=plain("/payees"),
        )
        raise Refusal(changed)
    tx.delete(payees, payee_hash=payee_hash)
    removed = _(
        "Removed {name} ({account}). The next payment to them needs approval.",
        name=payee.name,
        account=shortened(payee.account),
    )
    audit.record(tx, "payee_removed", removed, actor_id=admin_id)
    _warn_waiting(tx, [payee_hash], None)
    tx.to_review.add(payee_hash)
    return removed


def has_changed(entry: Entry, now: Payee | None) -> bool:
    """Whether the register says something else about it than its card did."""
    confirms = now and now.account_hash == entry.account_hash and not now.retired
    return entry.filing != (now and now.since) and not confirms


def _warn_waiting(tx: Tx, payee_hashes: Collection[str], except_thread: str | None) -> None:
    """Cards that are open learn of the change. One that is still being made meets it in `gate.grant`."""
    filings, by_thread = current(tx, payee_hashes), defaultdict(list)
    for entry in tx.select(payments, _WAITING, hashes=[*payee_hashes]):
        if entry.thread_id != except_thread and has_changed(entry, now := filings.get(entry.payee_hash)):
            by_thread[entry.thread_id].append((entry, now))
    for thread_id, changes in by_thread.items():
        warnings = [*{entry.payee_hash: _change(entry, now) for entry, now in changes}.values()]
        more = _("and {count} more", count=len(warnings) - WARNINGS) if warnings[WARNINGS:] else None
        if questions.warn(tx, thread_id, join([*warnings[:WARNINGS], more], "; ")):
            # With no trusted account on file, the card has now pointed its own out.
            seen = {
                entry.reference: {
                    "filing": now and now.since,
                    "registers": entry.registers or not now or now.retired,
                }
                for entry, now in changes
            }
            tx.update_all(payments, "reference", seen)


def _change(entry: Entry, now: Payee | None) -> Text:
    payee = typed_payee(entry.payment)
    if not now or now.retired:
        return _(
            "The account on file for {payee} was removed or taken back since this was requested", payee=payee
        )
    return _(
        "Bank account changed since this was requested: {other} put {account} on file for {payee}",
        other=now.thread_id,
        account=shortened(now.account),
        payee=payee,
    )
