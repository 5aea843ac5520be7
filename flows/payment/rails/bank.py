"""The queue from which an admin takes payments to the bank."""

from collections.abc import Sequence
from datetime import date

from flows.kit import Stuck
from flows.payment.bank import days
from flows.payment.bank.fitting import fit, lacking
from flows.payment.bank.payers import Payer, payer_for
from flows.payment.bank.titles import transfer_title
from flows.payment.ledger import Books, Entry, Ledger
from flows.payment.payment import Payment
from flows.payment.rails.base import Rail
from flows.text import Refusal, Text, _


class BankRail(Rail):
    def __init__(self, payers: Sequence[Payer] = ()) -> None:
        self._payers = payers

    def fit(self, payment: Payment) -> Payment:
        return fit(payment, self._payers)

    def horizon(self, today: date, currency: str) -> date:
        return days.after(today, currency)

    def remarks(self, entry: Entry) -> list[Text]:
        try:
            payment = self.fit(entry.payment)
        except Refusal as refusal:  # the settings have changed since it was requested
            return [_("The bank may refuse it. {why}", why=refusal.text)]
        remarks = [_("Title at the bank: {title}", title=transfer_title(payment, entry.reference))]
        if (payer := payer_for(self._payers, payment)) and (lack := lacking(payment, payer)):
            remarks.append(_("The bank may refuse it. {why}", why=lack.text))
        return remarks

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
        ledger.move(cleared, "queued", chased_on=None)
        ledger.move([entry for entry in entries if entry.state == "unknown"], "doubt")
