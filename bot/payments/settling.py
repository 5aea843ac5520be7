"""What an admin says about payments: first what would follow from it, and after Confirm the thing itself."""

from collections.abc import Mapping, Sequence

from sqlalchemy import or_

from bot.engine import outbox, threads
from bot.engine.approvals import questions
from bot.engine.core import Tx
from bot.payments import gate, grounds, ledger, moves, register, repairs, standing
from bot.payments.moves import Cause
from bot.payments.repairs import Word
from bot.payments.tables import payments
from bot.store import tables
from flows.payment import card
from flows.payment.ledger import HANDED_OVER, STATES, STOPPABLE, Entry
from flows.text import Refusal, Text, _, bold, calendar_day, join

ADMINS_WORD = _("on an admin's word")
NOT_NOW = _("That button no longer applies.")


def in_thread(tx: Tx, word: Word, reference: str, situation: str) -> list[Entry]:
    """One payment, or those of a batch."""
    named = or_(payments.c.reference == reference, payments.c.thread_id == reference)
    if not (first := ledger.where(tx, named, limit=1)):
        raise threads.unknown(reference)
    thread = tx.one(tables.threads, id=first[0].thread_id)
    if thread.state == "running":
        raise Refusal(_("{thread} is running. Try again when it waits or has ended.", thread=thread.id))
    named = payments.c.reference == reference if word == "byhand" else named
    if not (entries := ledger.where(tx, named, repairs.applies(word, situation, thread))):
        raise Refusal(join([NOT_NOW, where_now(first[0])]))
    return entries


def in_file(tx: Tx, word: Word, number: int) -> list[Entry]:
    """Those that are not settled. If all are, a word on the whole file corrects the earlier words."""
    own = payments.c.bank_file == number
    otherwise = (repairs.ON_WORD, payments.c.state == "paid")
    entries = ledger.where(tx, own, repairs.WITH_THE_BANK)
    if not entries and not (word == "requeue" and (entries := ledger.where(tx, own, *otherwise))):
        raise Refusal(
            join([NOT_NOW, _("No payment in file {number} is waiting to be settled.", number=number)])
        )
    return entries


def where_now(entry: Entry) -> Text:
    return join([entry.reference, STATES["doubt" if entry.held else entry.state]], " · ")


def named(entries: Sequence[Entry]) -> Text:
    if len(entries) > 1:
        return card.count_and_sums([entry.payment for entry in entries])
    return join([card.payment_title(entries[0].payment), entries[0].reference], " · ")


def preview(tx: Tx, word: Word, entries: Sequence[Entry], admin_id: int) -> Text:
    first = entries[0]
    if word == "went":
        follows = _("Has the money left? I will record that, and tell the requester. Nothing more is sent.")
        follows = join([follows, _second_way_out(entries)])
    elif word == "requeue":
        follows = _before_requeuing(tx, entries, admin_id)
    elif word == "byhand":
        gate.refuse_if_paused(tx, entries)
        follows = _hand_over_warning(tx, first, admin_id) or _(
            "It leaves the queue, and you get its details to make the transfer yourself."
        )
    elif word == "paynow":
        day = calendar_day(min(entry.pay_on or "" for entry in entries))
        follows = _("It was to wait until {day}. It will go on at once, with no new approval.", day=day)
    elif any(entry.held for entry in entries):
        follows = _("Are you sure that no money has left? It will then go on, and can be sent.")
    else:
        follows = _(
            "Are you sure that this money has not left, and will not? "
            "I will tell the requester that it failed."
        )
    debited = _("⚠️ A bank statement shows that it has left.") if any(e.debited for e in entries) else None
    now = _("Now: {state}", state=STATES["doubt" if first.held else first.state])
    return join([bold(repairs.LABELS[word]), named(entries), now, debited, follows])


def _before_requeuing(tx: Tx, entries: Sequence[Entry], admin_id: int) -> Text:
    if all(entry.withdrawn for entry in entries):
        follows = _("It was withdrawn, so it will just end.")
    elif gone := grounds.why_gone(tx, entries, restoring=True):
        follows = _("It will go back to its approvers. {why}.", why=next(iter(gone.values())))
    else:
        follows = _("It will go into the next bank file, with no new approval.")
    takers = {entry.taken_by for entry in entries if entry.state == "by_hand"} - {admin_id}
    ask = [
        _("⚠️ {name} has its details, and may be making the transfer. Ask first.", name=tx.people.name(one))
        for one in takers
        if one
    ]
    twice = _("If the first attempt goes through after all, the money leaves twice.")
    return join([*ask, join([_("Has the bank refused it?"), follows, twice], " ")])


def _second_way_out(entries: Sequence[Entry]) -> Text | None:
    if not (again := [entry.reference for entry in entries if entry.on_word and entry.state in HANDED_OVER]):
        return None
    return _(
        "⚠️ {payments} went to the bank a second time. "
        "If it is the first attempt that went through, stop the second.",
        payments=join(again[:5], ", "),
    )


def unchanged(tx: Tx, seen: Mapping[str, int]) -> list[Entry]:
    """Those that are still as the admin was shown them. `seen` has their versions."""
    chunks = moves.chunks([*seen])
    found = (entry for chunk in chunks for entry in ledger.where(tx, payments.c.reference.in_(chunk)))
    return [entry for entry in found if entry.version == seen[entry.reference]]


def mark_paid(tx: Tx, entries: Sequence[Entry], admin_id: int) -> None:
    if twice := _second_way_out(entries):
        said = _("{name} says that it has left.", name=tx.people.name(admin_id))
        outbox.tell(tx, tx.people.admins - {admin_id}, join([twice, said], " "))
    moves.move(tx, entries, "paid", Cause("settled", admin_id, ADMINS_WORD), held=False, on_word=True)
    moves.change(tx, [entry for entry in entries if entry.net_debits > 0], debited=True)  # so it is final
    standing.carry_on(tx, entries)


def mark_not_sent(tx: Tx, entries: Sequence[Entry], admin_id: int) -> None:
    """It becomes a decline, except that a held payment goes on from where it was."""
    held, others = [e for e in entries if e.held], [e for e in entries if not e.held]
    moves.move(tx, others, "declined", Cause("settled", admin_id, ADMINS_WORD), on_word=True)
    moves.change(tx, held, held=False, debited=False)
    moves.move(tx, withdrawn := [e for e in held if e.withdrawn and e.state in STOPPABLE], "void")
    for thread_id in dict.fromkeys(entry.thread_id for entry in held):
        thread = tx.one(tables.threads, id=thread_id)
        checked = _(
            "Checked that {reference} was not sent",
            reference=held[0].reference if len(held) == 1 else thread_id,
        )
        questions.note(tx, thread, "released", checked, by=admin_id)
        if thread.state == "stuck" and not tx.count(payments.c.thread_id == thread_id, payments.c.held):
            threads.wake(tx, thread, attempts=0)
    standing.carry_on(tx, [*others, *withdrawn])


def requeue(tx: Tx, entries: Sequence[Entry], admin_id: int) -> None:
    cause = Cause("requeued", admin_id, _("after the bank refused it"))
    afresh = {"bank_file": None, "taken_by": None, "on_word": True, "let_through": False}
    moves.move(tx, entries, "queued", cause, resent=True, **afresh)
    for entry in entries:
        if entry.state == "by_hand" and entry.taken_by and entry.taken_by != admin_id:
            stop = _(
                "⚠️ {name} put {thread} back in the queue, so don't make its transfer. "
                "If you have made it, say so now.",
                name=tx.people.name(admin_id),
                thread=entry.reference,
            )
            made = [[repairs.button("went", entry.reference, "bank")]]
            outbox.tell(tx, [entry.taken_by], stop, thread_id=entry.thread_id, buttons=made)
    register.restore(tx, [entry for entry in entries if entry.state == "declined"])
    standing.carry_on(tx, gate.vet(tx, unchanged(tx, {e.reference: e.version + 1 for e in entries})))


def take_by_hand(tx: Tx, entry: Entry, admin_id: int) -> tuple[bool, Text]:
    """Whether this admin may now make the transfer, and what they must know."""
    earlier, why = _hand_over_warning(tx, entry, admin_id), gate.why_not(tx, [entry]).get(entry.reference)
    cause = Cause("by_hand", admin_id, instead=_("Took it for a transfer by hand"))
    if not gate.release(tx, [entry], "by_hand", cause, taken_by=admin_id):
        return False, join([_("Don't make this transfer."), why], " ")
    return True, earlier or _("It has left the queue, and will be in no bank file. Make the transfer once.")


def _hand_over_warning(tx: Tx, entry: Entry, admin_id: int) -> Text | None:
    if not entry.taken_by:
        return None
    name = tx.people.name(entry.taken_by)
    if entry.taken_by != admin_id and entry.taken_by in tx.people.admins:
        raise Refusal(_("{name} is making that transfer.", name=name))
    return _(
        "⚠️ {name} took it earlier, so the transfer may have been made already. Check with the bank first.",
        name=name,
    )


def hold(tx: Tx, entries: Sequence[Entry], why: Text, admin_id: int) -> None:
    """They had not left through us, but may have some other way."""
    moves.change(tx, entries, held=True)
    for thread_id in dict.fromkeys(entry.thread_id for entry in entries):
        thread = tx.one(tables.threads, id=thread_id)
        questions.note(tx, thread, "held", _("Held: {why}", why=why), by=admin_id)
        questions.warn(tx, thread_id, why)
        ask_admins(tx, thread_id, _("🛑 {thread} is held", thread=thread_id), why)


def ask_admins(tx: Tx, thread_id: str, heading: Text, why: Text) -> None:
    thread = tx.one(tables.threads, id=thread_id)
    advice, buttons = repairs.offer(tx, thread)
    alarm = join([bold(heading), thread.title, why, advice])
    outbox.tell(tx, tx.people.admins, alarm, thread_id=thread_id, buttons=buttons)
