"""What a rail must do."""

from abc import ABC, abstractmethod

from flows.payment.ledger import Books, Entry
from flows.payment.payment import Payment


class ProviderError(Exception):
    """No clear answer. The same call, with the same key, is safe to make again."""


class Rail(ABC):
    provider: str | None = None  # whoever remembers our idempotency keys

    @staticmethod
    def fit(payment: Payment) -> Payment:
        """The payment as it will be sent, which is what approvers must see. May raise a Refusal."""
        return payment

    @abstractmethod
    async def send(self, books: Books, entries: list[Entry]) -> None:
        """Takes cleared entries, and those whose outcome is unknown, as far as this rail can."""

    async def close(self) -> None:  # noqa: B027
        """Lets go of connections."""
