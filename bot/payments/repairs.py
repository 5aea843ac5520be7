"""The buttons with which admins say what became of a payment, and to which payments each applies."""

from itertools import product
from typing import Literal

from sqlalchemy import ColumnElement, and_, false, or_

from bot.engine.core import Tx
from bot.payments import ledger, standing
from bot.payments.tables import payments
from bot.store.shapes import Button, Keyboard
from bot.store.tables import Thread
from flows.payment import card
from flows.payment.ledger import HANDED_OVER, STOPPABLE
from flows.text import Part, Text, _, join

type Word = Literal["went", "stayed", "requeue", "byhand", "paynow"]

ROWS_OFFERED = 8
SAID_OF_MONEY: tuple[Word, ...] = ("went", "stayed", "requeue")
LABELS: dict[Word, Text] = {
    "byhand": _("✍️ Pay by hand"),
    "paynow": _("⏩ Pay now"),
    "went": _("✅ Mark paid"),
    "stayed": _("❌ Not sent"),
    "requeue": _("↩️ Back to the queue"),
}
_state = payments.c.state
WITH_THE_BANK = and_(_state.in_(HANDED_OVER), ~payments.c.held)
ON_WORD = and_(payments.c.on_word, ~payments.c.debited)  # a statement outranks it
_BANK_RAIL = or_(payments.c.bank_file.is_not(None), payments.c.taken_by.is_not(None))


def applies(word: Word, situation: str, thread: Thread) -> ColumnElement[bool]:
    """A button names the situation that it was made for, so that it does nothing in a later one."""
    match word, situation:
        case "byhand", "":
            return and_(_state.in_(("queued", "by_hand")), ~payments.c.held)
        case "paynow", "":
            return and_(_state == "scheduled", ~payments.c.held)
        case "went" | "stayed", "":
            return standing.in_doubt(thread)
        case "went", "bank":  # also one that was sent back to the queue, and had left after all
            return or_(WITH_THE_BANK, and_(ON_WORD, _state.in_([*STOPPABLE, "void"])))
        case "stayed", "bank":
            return WITH_THE_BANK
        case "requeue", "bank":
            return and_(WITH_THE_BANK, _BANK_RAIL)
        case "went", "said":
            unbooked = and_(_state.in_(("declined", "void")), payments.c.net_debits > 0)
            return or_(and_(ON_WORD, _state == "declined"), unbooked)
        case "stayed", "said":
            return and_(ON_WORD, _state == "paid")
        case "requeue", "said":
            return and_(ON_WORD, _state == "declined", _BANK_RAIL)
    return false()


def button(word: Word, subject: object, situation: str = "", name: Part | None = None) -> Button:
    return {"label": join([LABELS[word], name], ": "), "action": f"{word}:{subject}:{situation}"}


def offer(tx: Tx, thread: Thread) -> tuple[Text | None, Keyboard]:
    """What is in doubt comes first, then what is with the bank, and then corrections."""
    check = _("Check with the provider or the bank whether the money left, and say which it was.")
    own, single = payments.c.thread_id == thread.id, payments.c.reference == thread.id
    ways: tuple[tuple[Word, ColumnElement[bool]], ...] = (("byhand", single), ("paynow", own))
    ways_out = [[button(way, thread.id)] for way, which in ways if tx.count(which, applies(way, "", thread))]
    with_the_bank = tx.count(own, WITH_THE_BANK)
    # Corrections come together: one that nobody needs stays for good, and mustn't hide another row's.
    for situations in (("",), ("bank",) if with_the_bank else ("bank", "said")):
        rows: dict[str, dict[Word, Button]] = {}
        titles, for_all = {}, []
        for situation, word in product(situations, SAID_OF_MONEY):
            which = (own, applies(word, situation, thread))
            for entry in (found := ledger.where(tx, *which, limit=ROWS_OFFERED)):
                name = entry.reference if entry.row else None
                rows.setdefault(entry.reference, {})[word] = button(word, entry.reference, situation, name)
                titles[entry.reference] = (
                    join([name, card.payment_title(entry.payment)], ": ") if name else None
                )
            if len(found) > 1:
                for_all.append(button(word, thread.id, situation, _("all {count}", count=tx.count(*which))))
        if rows:
            advice = _("If that is wrong, you can correct it.") if "said" in situations else check
            by_row = ([*row.values()] for row in rows.values())
            lines = (line for row in (*by_row, for_all) for line in (row[:2], row[2:]) if line)
            return join([advice, *titles.values()]), [*ways_out, *lines]
    return None, ways_out
