"""The queue from which an admin takes payments to the bank."""

from flows.kit import Stuck
from flows.payment.bank.pain import fit
from flows.payment.ledger import Books, Entry, Ledger
from flows.payment.rails.base import Rail
from flows.text import Refusal


class BankRail(Rail):
    fit = staticmethod(fit)

    async def send(self, books: Books, entries: list[Entry]) -> None:
        await books(self._queue)

    def _queue(self, ledger: Ledger) -> None:
        entries = ledger.entries()
        cleared = ledger.vet([entry for entry in entries if entry.state == "cleared"])
        try:
            for entry in cleared:
                fit(entry.payment)  # it may have been requested while the HTTP rail was set
        except Refusal as refusal:
            raise Stuck(refusal.text) from None
        ledger.move(cleared, "queued")
        ledger.move([entry for entry in entries if entry.state == "unknown"], "doubt")
