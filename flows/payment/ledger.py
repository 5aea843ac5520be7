"""What the payment flow needs from the books."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Annotated, Literal, NamedTuple, Protocol, TypeAlias, TypeVar

from flows.payment.payment import Payment
from flows.text import Text, _

T = TypeVar("T")

State: TypeAlias = Literal[
    "new",
    "checked",
    "cleared",
    "unknown",
    "doubt",
    "queued",
    "filed",
    "by_hand",
    "paid",
    "declined",
    "returned",
    "void",
]
STATES: dict[str, Text] = {
    "new": _("being checked"),
    "checked": _("awaiting approval"),
    "cleared": _("ready to send"),
    "unknown": _("sent, with no answer yet"),
    "doubt": _("outcome unknown, for an admin to check"),
    "queued": _("queued"),
    "filed": _("in a bank file"),
    "by_hand": _("taken for a transfer by hand"),
    "paid": _("paid"),
    "declined": _("declined"),
    "returned": _("returned by the bank"),
    "void": _("stopped"),
}
# What became of a payment: its state, or for one that was stopped, how its thread ended.
FATES = STATES | {"rejected": _("rejected"), "cancelled": _("cancelled"), "expired": _("expired")}
# The states to which each may lead. `bot.payments.moves.move` makes every move, and refuses any other.
# From the unfinished ones, a recovery leads back to "new" or to "doubt", and what it holds may prove
# to have been "paid" or "returned".
_AFTER_A_RECOVERY: set[State] = {"new", "doubt", "paid", "returned"}
MOVES: dict[State, set[State]] = {
    "new": {"checked", "cleared", "void", *_AFTER_A_RECOVERY},
    "checked": {"cleared", "void", *_AFTER_A_RECOVERY},
    "cleared": {"unknown", "queued", "void", *_AFTER_A_RECOVERY},
    "unknown": {"cleared", "paid", "declined", "doubt", "returned"},
    "doubt": {"paid", "declined", "returned"},
    "queued": {"filed", "by_hand", "void", *_AFTER_A_RECOVERY},
    "filed": {"paid", "declined", "returned"},
    "by_hand": {"declined", *_AFTER_A_RECOVERY},
    "paid": {"returned"},
    "declined": {"new"},
    "returned": {"new"},
    "void": {"new"},
}
UNAPPROVED = ("new", "checked")
STOPPABLE = (*UNAPPROVED, "cleared", "queued")
UNDER_WAY = ("checked", "cleared", "unknown")  # its graph has yet to deal with it
UNSURE = ("unknown", "doubt")
HANDED_OVER = ("filed", "by_hand")
AT_THE_BANK = ("queued", *HANDED_OVER)
OUT_OF_REACH = (*UNSURE, *HANDED_OVER, "paid")  # the money has left, or may have
LIVE_OR_PAID = ("checked", "cleared", "queued", *OUT_OF_REACH)


class Entry(NamedTuple):
    """A row of the ledger. The words in `Annotated` say how it is stored."""

    reference: Annotated[str, "key"]
    thread_id: Annotated[str, "indexed"]
    row: Annotated[int, "small"]  # in a batch's file, else 0
    requester_id: int
    key: Annotated[str, "unique"]  # for the provider's Idempotency-Key
    payment: Annotated[Payment, "sealed"]
    amount_minor: int  # in clear, so that the database can add up limits
    currency: str
    account_hash: str
    payee_hash: str
    invoice_hash: str | None
    state: State
    created_at: Annotated[float, "indexed"]
    tried_at: float | None  # the first call whose outcome is not known
    provider: str | None  # the host that was called
    note: Annotated[str | None, "sealed"]  # the provider's reason for a decline
    paid_at: Annotated[float | None, "indexed"]
    bank_file: Annotated[int | None, "small"]
    taken_by: int | None  # the admin who transfers it by hand
    automatic: bool = False
    registers: bool = False  # its approval puts the account on file
    held: bool = False  # came back from a backup unfinished
    debited: bool = False  # a statement has shown it


class Payee(NamedTuple):
    payee_hash: Annotated[str, "key"]  # of the loosely compared name
    name_hash: Annotated[str, "indexed"]  # of the exact name, which alone may pick the account
    name: Annotated[str, "sealed"]
    account: Annotated[str, "sealed"]
    approved_at: float


class Earlier(NamedTuple):
    """Another request."""

    reference: str
    fate: str  # one of FATES
    requested_at: float


class Sent(NamedTuple):
    amount: str
    currency: str
    at: float


class Background(NamedTuple):
    """What the books know about one entry."""

    on_file: Payee | None  # under a name that compares loosely equal
    duplicates: list[Earlier]  # of its invoice and of its amount, each the one that got furthest
    rival: str | None  # an undecided request or an earlier row, to this payee at another account


class Total(NamedTuple):
    account: str
    currency: str
    amount: Decimal


class Ledger(Protocol):
    """One thread's view of the books, within one transaction. No other transaction writes meanwhile."""

    @property
    def now(self) -> float: ...

    @property
    def paused(self) -> bool: ...

    @property
    def was_rewound(self) -> bool: ...

    def entries(self) -> list[Entry]: ...

    def entry(self, reference: str) -> Entry: ...

    def move(self, entries: Sequence[Entry], state: State, **fields: object) -> None: ...

    def backgrounds(self, same_amount_s: float) -> dict[str, Background]:
        """By reference."""

    def last_sent(self, account: str) -> Sent | None:
        """The latest payment to an account that was made, or is on its way through the bank."""

    def totals(self, window_s: float, *, automatic_only: bool) -> list[Total]:
        """Live or paid requests to this thread's accounts."""

    def automatic_for_requester(self, window_s: float) -> dict[str, Decimal]:
        """By currency."""

    def approved(self, digest: str) -> bool:
        """Whether approvers have decided for exactly this, on the thread's current branch."""

    def register(self, entries: Sequence[Entry]) -> None:
        """Puts their accounts on file, in place of their payees' earlier ones."""

    def attach(self, name: str, data: bytes) -> dict[str, str]: ...


class Books(Protocol):
    async def __call__(self, work: Callable[[Ledger], T]) -> T:
        """Runs `work` in a transaction, which an exception rolls back."""
