"""People who have blocked the bot or never opened it, and the messages that wait for them."""

from bot.engine import outbox
from bot.engine.approvals import questions
from bot.engine.core import Tx
from bot.engine.people.roles import update
from bot.store.tables import outbox as outbox_table


def set_reachable(tx: Tx, person_id: int, reachable: bool) -> None:
    if (person_id not in tx.people.unreachable) == reachable:
        return
    update(tx, person_id, unreachable=not reachable)
    if reachable:
        # As new rows, since delivery only looks past the last id that it has seen.
        for row in sorted(tx.find(outbox_table, parked=True, chat_id=person_id), key=lambda row: row.id):
            tx.delete(outbox_table, id=row.id)
            if tx.people.roles(person_id):
                outbox.send(
                    tx, person_id, thread_id=row.thread_id, question_id=row.question_id, **row.payload
                )
    if person_id in tx.people.approvers:
        questions.resync(tx, restart=True)
