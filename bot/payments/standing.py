"""Where payments stand, in words for their requesters, and with the buttons that admins need."""

from sqlalchemy import ColumnElement, and_, func, or_, select

from bot.engine import outbox
from bot.engine.core import Completion, Tx
from bot.payments import ledger
from bot.payments.tables import payments
from bot.store import tables
from bot.store.shapes import Button, Ending, Keyboard
from bot.store.tables import Thread
from flows.payment import card
from flows.payment.ledger import AT_THE_BANK, HANDED_OVER, STATES, UNSURE, Entry
from flows.text import Part, Text, _, join

ROWS_OFFERED = 8
# Handed over, and not yet seen on a statement.
WITH_THE_BANK = and_(payments.c.state.in_(HANDED_OVER), ~payments.c.held)


def counts(tx: Tx, *conditions: ColumnElement[bool]) -> Text | None:
    state = payments.c.state
    grouped = tx.rows(select(state, func.count()).where(*conditions).group_by(state))
    found = {row[0]: row[1] for row in grouped}
    parts = [join([label, found[name]], ": ") for name, label in STATES.items() if name in found]
    return join(parts, " · ") if parts else None


def completion(tx: Tx, thread: Thread) -> Completion:
    """What the ledger says, which is the only thing that a requester is ever told."""
    entries = ledger.entries(tx, thread.id)
    states, first = {entry.state for entry in entries}, entries[0]
    ending: Ending
    details: Text | None
    if states & set(AT_THE_BANK):
        ending, details = "queued", _("I'll tell you when the bank has sent it.")
    elif states == {"paid"}:
        ending, details = "paid", _signed(tx, thread, first)
    elif "paid" in states:
        went = sum(entry.state == "paid" for entry in entries)
        ending, details = (
            "done",
            _("⚠️ Only {count} of {all} went through. The file says which.", count=went, all=len(entries)),
        )
    elif states == {"returned"}:
        ending, details = "declined", _("The bank returned the money.")
    else:
        nothing = _("None of them went through. The file says why.") if first.row else _("No money was sent.")
        said = _("The provider says: {words}", words=first.note) if first.note and not first.row else None
        ending, details = "declined", join([nothing, said], " ")
    if not first.row or states == {"queued"}:  # no row has an outcome of its own yet
        return Completion(ending, details)
    reader = tx.people.reader(thread.requester_id)
    rows = card.row_list(
        entries, _("Outcome"), lambda entry: join([STATES[entry.state], entry.note], ": "), reader
    )
    # News from the bank or a replay brings another list, and its name must tell it from the last.
    trail = tables.audit.c
    news = tx.count(trail.thread_id == thread.id, trail.event.in_(("settled", "travel")))
    name = f"{thread.id}-outcome{f'-{news}' if news else ''}.csv"
    # Not kept with the thread, which may have been purged by the time that the bank settles.
    return Completion(ending, details, outbox.attach(tx, name, rows))


def _signed(tx: Tx, thread: Thread, entry: Entry) -> Text | None:
    if entry.automatic:
        return _("It needed no approval.")
    approved = tx.get(tables.questions, thread_id=thread.id, branch=thread.branch, state="approved")
    return _("Approved by {names}.", names=approved.decided["names"]) if approved else None


def progress(tx: Tx, thread: Thread) -> Text | None:
    if not (single := tx.get(payments, reference=thread.id)):
        return counts(tx, payments.c.thread_id == thread.id)
    return STATES[single.state] if single.state in (*UNSURE, *HANDED_OVER) else None


def repairs(tx: Tx, thread: Thread) -> tuple[Text | None, Keyboard]:
    if doubts := _either_way(tx, thread, in_doubt(thread), ""):
        return doubts
    advice, keyboard = _either_way(tx, thread, WITH_THE_BANK, ":bank") or (None, ())
    single = tx.get(payments, reference=thread.id)
    if single and single.state in ("queued", "by_hand"):
        keyboard = [[{"label": _("✍️ Pay by hand"), "action": f"byhand:{thread.id}"}], *keyboard]
    return advice, keyboard


def digest(tx: Tx) -> Text | None:
    unsettled = counts(tx, payments.c.state.in_((*UNSURE, *AT_THE_BANK)))
    paused = _("⏸ Payments are paused.") if tx.fact("paused") else None
    return join([join([_("Unsettled payments"), unsettled or _("none")], " · "), paused])


def in_doubt(thread: Thread) -> ColumnElement[bool]:
    """Those of a thread's payments about which only a person can find out."""
    states = UNSURE if thread.state == "stuck" else ("doubt",)
    return or_(payments.c.held, payments.c.state.in_(states))


def _either_way(
    tx: Tx, thread: Thread, which: ColumnElement[bool], suffix: str
) -> tuple[Text, Keyboard] | None:
    """Buttons that settle these payments. `suffix` keeps one made for a doubt off a later transfer."""

    def buttons(reference: str, name: Part | None) -> list[Button]:
        return [
            {"label": join([_("✅ Mark paid"), name], ": "), "action": f"went:{reference}{suffix}"},
            {"label": join([_("❌ Not sent"), name], ": "), "action": f"stayed:{reference}{suffix}"},
        ]

    own = (payments.c.thread_id == thread.id, which)
    if not (count := tx.count(*own)):
        return None
    shown = ledger.where(tx, *own, limit=ROWS_OFFERED)
    keyboard = [buttons(entry.reference, entry.reference if entry.row else None) for entry in shown]
    if count > 1:
        keyboard.append(buttons(thread.id, _("all {count}", count=count)))
    advice = _("Check with the provider or the bank whether the money left, and say which it was.")
    rows = (join([entry.reference, card.payment_title(entry.payment)], ": ") for entry in shown if entry.row)
    return join([advice, *rows]), keyboard
