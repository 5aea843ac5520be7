"""How much may go out unasked, and who must approve the rest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from flows.kit import Escalation, Step


@dataclass(frozen=True)
class Tier:
    currency: str
    above: Decimal
    steps: list[Step]
    confirm: bool = False
    escalate: Escalation | None = None

    @property
    def approvals(self) -> int:
        return sum(step["approvals"] for step in self.steps)


@dataclass(frozen=True)
class Policy:
    id: str
    default_currency: str
    default_threshold: Decimal
    auto_pay_limit: Decimal | None
    slice_window_s: float
    tiers: Sequence[Tier] = field(default_factory=list)
    categories: Mapping[str, list[Step]] = field(default_factory=dict)

    def _tiers_in(self, currency: str) -> list[Tier]:
        return sorted((tier for tier in self.tiers if tier.currency == currency), key=lambda tier: tier.above)

    def threshold(self, currency: str) -> Decimal | None:
        if tiers := self._tiers_in(currency):
            return tiers[0].above
        return self.default_threshold if currency == self.default_currency else None

    @property
    def requester_limit(self) -> Decimal:
        """In the default currency."""
        if self.auto_pay_limit is not None:
            return self.auto_pay_limit
        return 5 * (self.threshold(self.default_currency) or Decimal(0))

    def worth(self, amounts: Mapping[str, Decimal], currency: str) -> Decimal:
        """Amounts in several currencies as one. With no exchange rates, the thresholds count as equal."""
        own = self.threshold(currency)
        return sum(
            (
                amount * own / other if own and (other := self.threshold(code)) else amount
                for code, amount in amounts.items()
            ),
            Decimal(0),
        )

    def tier(self, currency: str | None, amount: Decimal) -> Tier:
        """`currency` is None for a batch in several."""
        if tiers := self._tiers_in(currency or ""):
            return next((tier for tier in reversed(tiers) if amount > tier.above), tiers[0])
        anyone = Tier(self.default_currency, self.default_threshold, [{"group": None, "approvals": 1}])
        return max(self.tiers, key=lambda tier: (tier.approvals, tier.confirm, tier.above), default=anyone)
