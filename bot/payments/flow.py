"""The payment flow, plugged into the engine."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from bot.config import Config
from bot.engine import threads
from bot.engine.core import Completion, Flow, Request, Run, Tx
from bot.findings import Findings
from bot.payments import (
    categories,
    chasing,
    facts,
    gate,
    invoices,
    ledger,
    moves,
    register,
    repairs,
    schedule,
    settling,
    setup,
    standing,
    white_list,
)
from bot.payments.completing import completed, today
from bot.payments.recovery import PaymentRecovery
from bot.payments.tables import payments
from bot.payments.thread_ledger import ThreadLedger
from bot.settings import Settings
from bot.store import tables
from bot.store.shapes import Ending
from bot.store.tables import Thread
from bot.store.vault import Vault
from flows.payment import card, graph
from flows.payment.ledger import HANDED_OVER, OUT_OF_REACH, STATES, STOPPABLE, UNAPPROVED, UNDER_WAY, Ledger
from flows.payment.payment import Payment
from flows.payment.reading.request import from_fields, revise
from flows.text import Refusal, Text, _, join

NAME = "pay"
ONLY_THE_BANK = _("Unless it is stopped at the bank, the money will leave.")


def request_for(
    vault: Vault,
    by_row: Mapping[int, Payment],
    invoice: dict[str, str] | None = None,
    *,
    file_ids: Sequence[str] = (),
    doubts: Mapping[int, Sequence[Text]] = frozendict(),
) -> Request:
    """A single payment is row 0. The keys are made here, so that any backup of the request holds them.

    `invoice` is a file that only Telegram has, and `file_ids` are those that we have.
    """
    unsent = {row: ledger.unsent(vault, one, doubts=doubts.get(row) or None) for row, one in by_row.items()}
    (category, *others) = {payment.get("category") for payment in by_row.values()}
    if others:
        raise Refusal(_("A batch has one category. Send a file for each."))

    def store(tx: Tx, thread: Thread) -> None:
        if category:
            categories.require(tx, thread.requester_id, category)
        ledger.open_entries(unsent, tx, thread)
        invoices.keep(tx, thread, file_ids)

    state = ledger.graph_state(by_row) | ({"_invoice": invoice} if invoice else {})
    receipt = card.account_line(by_row[0]) if 0 in by_row else None
    return Request(card.title(by_row), state, store=store, receipt=receipt)


class PaymentFlow(Flow):
    def __init__(self, settings: Settings, config: Config) -> None:
        super().__init__(name=NAME, source=graph.builder, on_record=True, restarts=True, needs_a_person=True)
        self._config = config
        self._policy, self._rail = setup.policy_of(settings, config), setup.rail_for(settings, config)

    progress = staticmethod(standing.progress)
    records = staticmethod(facts.invoice)
    facts = staticmethod(facts.of_thread)
    repairs = staticmethod(repairs.offer)
    approved = staticmethod(gate.grant)
    review = staticmethod(gate.review)
    digest = staticmethod(standing.digest)
    check_data = staticmethod(setup.check_data)
    forget = staticmethod(invoices.forget)
    recovery = staticmethod(PaymentRecovery)

    def request(self, tx: Tx, fields: Mapping[str, Any]) -> Request:
        typed = {name: str(value) for name, value in fields.items()}
        payment = completed(tx, from_fields(typed, tx.settings.default_currency, today(tx)))
        return request_for(tx.vault, {0: self._rail.fit(payment)})

    def context(self, run: Run) -> graph.Context:
        async def books[T](work: Callable[[Ledger], T]) -> T:
            return await run.write(lambda tx, thread: work(ThreadLedger(tx, thread)))

        consult = partial(white_list.consult, run.engine, payments.c.thread_id == run.thread.id)
        return graph.Context(books, self._policy, self._rail, consult)

    async def close(self) -> None:
        await self._rail.close()

    def completion(self, tx: Tx, thread: Thread, values: Any) -> Completion | None:
        entries = ledger.entries(tx, thread.id)
        states = {entry.state for entry in entries}
        if not states.isdisjoint(UNDER_WAY):
            return None  # it lost its grounds on the way
        if "queued" in states:
            chasing.announce_queue(tx)
        return standing.completion(tx, thread)

    def stop(self, tx: Tx, thread: Thread, ending: Ending) -> Text | None:
        """What has not left stops here and now, whatever its graph is doing."""
        entries = ledger.entries(tx, thread.id)
        gone = [entry for entry in entries if entry.state in OUT_OF_REACH or entry.held]
        stoppable = [entry for entry in entries if entry.state in STOPPABLE and not entry.held]
        moves.move(tx, stoppable, "void")
        if ending == "cancelled":  # or Back to the queue could still send a row that the bank refused
            moves.change(tx, [entry for entry in entries if entry.state == "declined"], withdrawn=True)
        if not gone:
            return None
        with_the_bank = [entry for entry in gone if entry.state in HANDED_OVER and ending == "cancelled"]
        if ending == "cancelled":
            moves.change(tx, gone, withdrawn=True)
            if not all(entry.withdrawn for entry in with_the_bank):
                cancelled = _("⚠️ {thread} was cancelled after it had been handed over", thread=thread.id)
                settling.ask_admins(tx, thread.id, cancelled, ONLY_THE_BANK)
            register.take_back(tx, gone)  # it may have been cancelled as fraud
        if ending != "cancelled" and (held := [entry for entry in gone if entry.state in UNAPPROVED]):
            # It won't be approved now, but has no true ending until an admin says whether it has left.
            moves.move(tx, held, "doubt", held=False)
            threads.restart(tx, thread)
        elif stoppable or thread.state != "ended":
            standing.carry_on(tx, entries)
        too_late = _(
            "It is too late to stop {thread}: the money may already be on its way.", thread=thread.id
        )
        rest = (
            _("Rows that had not left, and now won't: {count}.", count=len(stoppable)) if stoppable else None
        )
        recall = [ONLY_THE_BANK, _("The admins have been told.")] if with_the_bank else []
        return join([too_late, *recall, rest, _("I'll send nothing more for it.")], " ")

    def rewind(self, tx: Tx, thread: Thread, changes: dict[str, Any], *, commit: bool) -> dict[str, Any]:
        entries = ledger.entries(tx, thread.id)
        if sent := [
            entry
            for entry in entries
            if entry.state in (*OUT_OF_REACH, "scheduled", "queued")
            or entry.held
            or (entry.debited and entry.state == "void")
        ]:
            state = STATES["doubt" if sent[0].held or sent[0].state == "void" else sent[0].state]
            if sent[0].row:
                state = _("{state}, in row {row}", state=state, row=sent[0].row)
            raise Refusal(
                _("{thread} can't be run again or changed. It is: {state}.", thread=thread.id, state=state)
            )
        if thread.state != "ended" and entries[0].state == "new":
            raise Refusal(_("{thread} is running. Try again when it waits or has ended.", thread=thread.id))
        if entries[0].row and changes not in ({}, {"rows": len(entries)}):
            raise Refusal(_("A batch can't be changed. Cancel it, and send a corrected file."))
        if changes.get("category", entries[0].category) != entries[0].category:
            raise Refusal(
                _("Its category says who must approve it, so it can't be changed. Request it anew.")
            )
        typed = {key: str(value) for key, value in changes.items() if not entries[0].row}
        revised = {e.row: self._rail.fit(revise(e.payment, typed, today(tx))) for e in entries}
        if commit:
            ledger.reopen_entries(tx, entries, revised)
            tx.update(tables.threads, {"id": thread.id}, title=card.title(revised))
        return ledger.graph_state(revised)

    def sweep(self, tx: Tx) -> int:
        chasing.announce_queue(tx)
        return schedule.bring_due(tx) or chasing.warn_before_due(tx)

    def policy(self, tx: Tx) -> dict[str, object]:
        limits = {"default_currency", "approval_threshold", "auto_pay_limit"}
        return {"payment": tx.config.payment.approvals} | tx.settings.model_dump(mode="json", include=limits)

    def check_settings(self, findings: Findings, settings: Settings) -> None:
        setup.check_settings(findings, settings, self._config)

    def caveat_for_approver(self, tx: Tx) -> Text | None:
        caveat = _("Until a group in signoff.toml names them, they sign payments only as a delegate.")
        return caveat if self._policy.tiers else None

    def gauges(self, tx: Tx) -> Iterable[tuple[str, str, float]]:
        yield "payments_paused", "1 while payments are paused", bool(tx.fact("paused"))
        yield "payments_held", "Payments held for an admin to check", tx.count(payments.c.held)
