"""People who have blocked the bot or never opened it, and the messages that wait for them."""

from bot.engine import outbox
from bot.engine.approvals import cards, questions
from bot.engine.core import Tx
from bot.engine.people.roles import update
from bot.store import tables
from bot.store.tables import Outgoing


def set_reachable(tx: Tx, person_id: int, reachable: bool) -> None:
    if (person_id not in tx.people.unreachable) == reachable:
        return
    update(tx, person_id, unreachable=not reachable)
    if reachable:
        for row in sorted(tx.find(tables.outbox, parked=True, chat_id=person_id), key=lambda row: row.id):
            tx.delete(tables.outbox, id=row.id)
            _unpark(tx, row)
    if person_id in tx.people.approvers:
        questions.resync(tx, restart=True)


def _unpark(tx: Tx, row: Outgoing) -> None:
    if not row.question_id or row.payload.get("redraws"):
        outbox.send_again(tx, row)
    elif question := tx.get(tables.questions, id=row.question_id, state="open"):
        # Written anew: a warning that was added since had no copy of the card to go on.
        tally = questions.tally_of(tx, question)
        if tally.seat_for(row.chat_id):
            cards.send(tx, tally, row.chat_id)
