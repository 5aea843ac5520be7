"""What a rail must do."""

from abc import ABC, abstractmethod
from datetime import date

from flows.payment.ledger import Books, Entry
from flows.payment.payment import Payment
from flows.text import Text


class ProviderError(Exception):
    """No clear answer. The same call, with the same key, is safe to make again."""


class Rail(ABC):
    provider: str | None = None  # whoever remembers our idempotency keys

    def fit(self, payment: Payment) -> Payment:
        """The payment as it will be sent, which is what approvers must see. May raise Unfit."""
        return payment

    def horizon(self, today: date, currency: str) -> date:
        """The latest day of payment that it takes on today. Later payments stay scheduled."""
        return today

    def remarks(self, entry: Entry) -> list[Text]:
        """For the card, on how it will be sent."""
        return []

    @abstractmethod
    async def send(self, books: Books, entries: list[Entry]) -> None:
        """Takes cleared entries, and those whose outcome is unknown, as far as this rail can."""

    async def close(self) -> None:  # noqa: B027
        """Lets go of connections."""
