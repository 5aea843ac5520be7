"""The payee register: which account each payee has on file, and by whose approval."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from sqlalchemy import ColumnElement, bindparam, func, or_, select

from bot.engine.approvals import questions
from bot.engine.core import Tx
from bot.payments import hashes
from bot.payments.likeness import Staff
from bot.payments.tables import payees, payments
from bot.store import audit
from bot.store.transaction import Transaction
from flows.payment.accounts import shortened
from flows.payment.checks import changed_since
from flows.payment.ledger import OUT_OF_REACH, READY, UNAPPROVED, Entry, Grounds, Payee
from flows.payment.names import exact_key, loose_key
from flows.payment.payment import ABOUT_THE_PAYEE, ADDRESS, fields, typed_payee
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


def named(tx: Transaction, name: str, category: str | None = None) -> list[Payee]:
    """Its account for each currency. Only the exact name picks one, and a category's stay within it."""
    found = tx.find(payees, name_hash=hashes.name(tx.vault, name), current=True)
    return [payee for payee in found if payee.category in (None, category)]


def payee_named(tx: Transaction, name: str, currency: str, category: str | None = None) -> Payee | None:
    return next((payee for payee in named(tx, name, category) if payee.currency == currency), None)


def with_tax_id(tx: Transaction, tax_id: str) -> list[Payee]:
    return tx.find(payees, tax_hash=hashes.tax_id(tx.vault, tax_id), current=True)


def on_file(tx: Transaction) -> list[Payee]:
    return tx.find(payees, current=True)


def accounts_on_file(tx: Transaction, category: str | None = None) -> dict[tuple[str, str], str]:
    """By `exact_key` of the name, and the currency."""
    usable = (payee for payee in on_file(tx) if payee.category in (None, category))
    return {(exact_key(payee.name), payee.currency): payee.account for payee in usable}


def current(tx: Transaction, payee_hashes: Collection[str]) -> dict[str, Payee]:
    return {payee.payee_hash: payee for payee in tx.select(payees, _CURRENT, hashes=[*payee_hashes])}


def rely_on_current(tx: Transaction, thread_id: str) -> None:
    """The thread's unapproved payments go by what is on file now."""
    tx.execute(_RELY, thread=thread_id)


def put_on_file(tx: Tx, entries: Sequence[Entry], grounds: Grounds) -> None:
    """One thread's accounts, in place of their payees' earlier ones."""
    new, former, staff = {}, current(tx, {entry.payee_hash for entry in entries}), Staff(tx)
    for entry in entries:
        name, before = typed_payee(entry.payment), former.get(entry.payee_hash)
        details = _details(entry, before)
        new[entry.payee_hash] = Payee(
            entry.payee_hash,
            grounds["since"],
            hashes.name(tx.vault, name),
            entry.account_hash,
            name,
            entry.payment["account"],
            tx.now,
            entry.thread_id,
            grounds,
            entry.currency,
            details,
            hashes.tax_id(tx.vault, details.get("tax_id")),
            entry.category,
            is_staff=bool(staff.paid_as(name) or (before and before.is_staff)),
        )
    if not new:
        return
    replaced = _replaced_by(tx, new.values())
    for old in replaced:
        tx.update(payees, {"payee_hash": old.payee_hash, "since": old.since}, retired=True)
    tx.to_review |= (retired := {old.payee_hash for old in replaced})
    tx.execute(payees.update().where(payees.c.payee_hash.in_(new), payees.c.current), current=False)
    tx.insert_all(payees, [payee._asdict() for payee in new.values()])
    _warn_waiting(tx, {*new, *retired}, entries[0].thread_id)


def _replaced_by(tx: Tx, new: Collection[Payee]) -> list[Payee]:
    """Their payees' other accounts, also where those are on file under another name or currency."""

    def standing(*conditions: ColumnElement[bool]) -> list[Payee]:
        return tx.select(payees, select(payees).where(or_(*conditions), ~payees.c.retired))

    def places(payee: Payee) -> list[object]:
        return [payee.payee_hash, *([(payee.tax_hash, payee.currency)] if payee.tax_hash else [])]

    def owners(payee: Payee) -> set[tuple[str, str]]:
        return {(who, payee.account_hash) for who in (loose_key(payee.name), payee.tax_hash) if who}

    account_in = {place: payee.account_hash for payee in new for place in places(payee)}
    earlier = standing(
        payees.c.payee_hash.in_({payee.payee_hash for payee in new}),
        payees.c.tax_hash.in_({payee.tax_hash for payee in new if payee.tax_hash}),
    )
    changed = [
        old
        for old in earlier
        if any(account_in.get(at, old.account_hash) != old.account_hash for at in places(old))
    ]
    if not (given_up := {owner for old in changed for owner in owners(old)}):
        return []
    sharing = standing(payees.c.account_hash.in_({old.account_hash for old in changed}))
    return [old for old in sharing if owners(old) & given_up]


def _details(entry: Entry, before: Payee | None) -> dict[str, str]:
    """An address is replaced whole, and a BIC goes with its account."""
    shown, kept = fields(entry.payment), dict(before.details if before else {})
    outdated = [*(ADDRESS if shown.keys() & ADDRESS else ())]
    outdated += ["bic"] if before and before.account_hash != entry.account_hash else []
    return {name: kept[name] for name in kept if name not in outdated} | {
        name: shown[name] for name in ABOUT_THE_PAYEE if name in shown
    }


def learn(tx: Tx, approved: Sequence[Entry]) -> None:
    """A tax id or an address goes on file once an approver has seen it beside the account on file."""
    telling = [entry for entry in approved if entry.payment.keys() & ABOUT_THE_PAYEE]
    filings = current(tx, {entry.payee_hash for entry in telling}) if telling else {}
    for entry in telling:
        now = filings.get(entry.payee_hash)
        if (
            now
            and now.account_hash == entry.account_hash
            and (details := _details(entry, now)) != now.details
        ):
            tax_hash = hashes.tax_id(tx.vault, details.get("tax_id"))
            tx.update(
                payees, {"payee_hash": now.payee_hash, "since": now.since}, details=details, tax_hash=tax_hash
            )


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
        named_in_it = {entry.payee_hash for entry in entries if entry.thread_id == thread_id}
        own = (
            payees.c.thread_id == thread_id,
            payees.c.payee_hash.in_(named_in_it),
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
    # The account is what the admin distrusts, so it goes for every currency.
    same = tx.find(payees, account_hash=payee.account_hash, current=True)
    gone = {other.payee_hash for other in same if loose_key(other.name) == loose_key(payee.name)}
    tx.execute(payees.delete().where(payees.c.payee_hash.in_(gone)))
    removed = _(
        "Removed {name} ({account}). The next payment to them needs approval.",
        name=payee.name,
        account=shortened(payee.account),
    )
    audit.record(tx, "payee_removed", removed, actor_id=admin_id)
    _warn_waiting(tx, gone, None)
    tx.to_review |= gone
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
    return changed_since(now, payee)
