"""After a recovery, any payment that was unfinished in the backup may have been made since."""

from collections.abc import Collection

from sqlalchemy import select

from bot.engine.approvals import questions
from bot.engine.backups.recovery import WITHDRAWN, announce_held
from bot.engine.core import Tx
from bot.payments import ledger, moves, repairs
from bot.payments.bank_files import next_number
from bot.payments.setup import rail_for
from bot.payments.tables import bank_files, payments
from bot.store import tables
from bot.store.transaction import Transaction
from flows.payment.ledger import OUT_OF_REACH, STOPPABLE, UNSURE, Entry
from flows.text import Text, _, plain

BANK_FILE_SKIP, BANK_FILES_PER_S = 100, 1  # see THREAD_SKIP
RESTORED = _("Restored from a backup. It may have been sent, withdrawn or changed since: ask an admin")
UNSENT = (*STOPPABLE, "by_hand")


class PaymentRecovery:
    def __init__(self, replaced: Transaction | None) -> None:
        sent = select(payments.c.reference).where(payments.c.state.in_(OUT_OF_REACH))
        self._sent = set(replaced.execute(sent).scalars()) if replaced else set()
        self._last_file = next_number(replaced) - 1 if replaced else 0

    def duties(self, tx: Tx, undelivered_files: Collection[str]) -> list[Text]:
        unsent_files = [file.number for file in tx.find(bank_files) if file.file_id in undelivered_files]
        return [
            _("Payments are paused. Before {command}:", command=plain("/resume")),
            _("• Check each held payment against the bank or the provider. Approvers decide on it again."),
            _("• Look in the admins' chats for later bank files. Their payments may still go out."),
            _(
                "• Check {command}: roles and delegations that were taken away are back.",
                command=plain("/people"),
            ),
            _("• Check {command}: accounts that were changed or removed are back.", command=plain("/payees")),
            _("• Look at the bank for later payments. I can't warn of duplicates of those."),
            *(
                _(
                    "• Bank file {number} was on its way to an admin. If the bank never got it: {command}",
                    number=number,
                    command=plain(f"/bankfile {number}"),
                )
                for number in unsent_files
            ),
        ]

    def hold(self, tx: Tx, as_of: float) -> int:
        skip = BANK_FILE_SKIP + int(max(0, tx.now - as_of) * BANK_FILES_PER_S)
        tx.set_fact("last_bank_file", max(next_number(tx) - 1 + skip, self._last_file))
        tx.set_fact("paused", True)
        tx.update(payments, {"let_through": True}, let_through=False)
        unfinished = payments.c.state.in_((*UNSENT, *UNSURE))
        thread_ids = tx.execute(select(payments.c.thread_id).where(unfinished).distinct()).scalars().all()
        tx.execute(payments.update().where(unfinished).values(held=True))
        for thread_id in thread_ids:
            thread, entries = tx.one(tables.threads, id=thread_id), ledger.entries(tx, thread_id)
            questions.void_all(tx, thread, WITHDRAWN)
            if all(entry.state in UNSENT and entry.reference not in self._sent for entry in entries):
                # It may have been paid, cancelled or changed since, so it needs a new approval.
                ledger.reset(tx, thread, entries, RESTORED)
            else:
                self._count_as_tried(tx, [e for e in entries if not self._may_wait_on(e)], as_of)
                if later := [*filter(self._may_wait_on, entries)]:
                    ledger.reset(tx, thread, later, RESTORED)
            thread = tx.one(tables.threads, id=thread_id)
            announce_held(tx, thread, *repairs.offer(tx, thread))
        return len(thread_ids)

    def _may_wait_on(self, entry: Entry) -> bool:
        """A batch's rows for later days aren't given up because its earlier rows have left."""
        return entry.state == "scheduled" and entry.reference not in self._sent

    def _count_as_tried(self, tx: Tx, entries: list[Entry], as_of: float) -> None:
        """Only a provider that must still remember their keys is asked again. The rest never go out."""
        provider = rail_for(tx.settings, tx.config).provider
        again = {e.reference for e in entries if provider and e.state == "cleared"} - self._sent
        moves.move(tx, [e for e in entries if e.state in UNSENT and e.reference not in again], "doubt")
        moves.move(
            tx, [e for e in entries if e.reference in again], "unknown", tried_at=as_of, provider=provider
        )
