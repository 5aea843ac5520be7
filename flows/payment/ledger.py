"""What the payment flow needs from the books."""

from collections.abc import Callable, Sequence
from datetime import date
from decimal import Decimal
from typing import Annotated, Literal, NamedTuple, NotRequired, Protocol, TypedDict

from flows.payment.payment import Payment
from flows.payment.white_list import Verdict
from flows.text import Text, _

type State = Literal[
    "new",
    "checked",
    "cleared",
    "scheduled",
    "unknown",
    "doubt",
    "accepted",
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
    "scheduled": _("scheduled"),
    "unknown": _("sent, with no answer yet"),
    "doubt": _("outcome unknown, for an admin to check"),
    "accepted": _("accepted by the provider"),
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
    "cleared": {"scheduled", "unknown", "queued", "void", *_AFTER_A_RECOVERY},
    "scheduled": {"cleared", "filed", "void", *_AFTER_A_RECOVERY},
    "unknown": {"cleared", "accepted", "paid", "declined", "doubt", "returned"},
    "doubt": {"paid", "declined", "returned"},
    "accepted": {"paid", "declined", "returned"},
    "queued": {"filed", "by_hand", "void", *_AFTER_A_RECOVERY},
    "filed": {"queued", "paid", "declined", "returned"},
    "by_hand": {"queued", "declined", *_AFTER_A_RECOVERY},
    "paid": {"returned", "doubt", "declined", "queued"},  # the last two correct an admin's word
    "declined": {"new", "queued", "paid", "returned"},
    "returned": {"new", "paid"},
    "void": {"new", "paid", "returned"},
}
WAYS_OUT = ("unknown", "filed", "by_hand")  # only the gate moves a payment to these
UNAPPROVED = ("new", "checked")
READY = ("cleared", "scheduled", "queued")
STOPPABLE = (*UNAPPROVED, *READY)
UNDER_WAY = (*UNAPPROVED, "cleared", "unknown")  # its graph has yet to deal with it
UNSURE = ("unknown", "doubt")
HANDED_OVER = ("accepted", "filed", "by_hand")
AT_THE_BANK = ("queued", *HANDED_OVER)
OUT_OF_REACH = (*UNSURE, *HANDED_OVER, "paid")  # the money has left, or may have
LIVE_OR_PAID = ("checked", *READY, *OUT_OF_REACH)


class Grounds(TypedDict):
    """Whose word a payment goes on."""

    since: int  # the last audit row when they were given
    requester_id: int
    had_role: bool  # whether the requester had one then
    token_id: NotRequired[int]  # if a program requested it
    signers: list[int]  # with those for whom they stood in; none, if the policy let it go
    lost: NotRequired[Text]  # why, if that came after the money was handed over


class Entry(NamedTuple):
    """A row of the ledger. The words in `Annotated` say how it is stored."""

    reference: Annotated[str, "key"]
    thread_id: Annotated[str, "indexed"]
    row: Annotated[int, "small"]  # in a batch's file, else 0
    requester_id: int
    key: Annotated[str, "unique"]  # for the provider's Idempotency-Key
    payment: Annotated[Payment, "sealed"]
    amount_minor: Annotated[int, "indexed"]  # in clear, so that the database can add up limits
    currency: str
    account_hash: str
    payee_hash: str  # of the company and the currency, as in Payee
    state: State
    created_at: Annotated[float, "indexed"]
    tried_at: float | None  # the first call whose outcome is not known
    provider: str | None  # the host that was called
    note: Annotated[str | None, "sealed"]  # the provider's reason for a decline
    paid_at: float | None
    booked_at: Annotated[float, "indexed"]  # a time in the month whose report has it as it now stands
    bank_file: Annotated[int | None, "small"]
    taken_by: int | None  # the admin who transfers it by hand
    grounds: Annotated[Grounds | None, "sealed"]
    filing: int | None  # the `since` of the payee's filing that its card or its grounds went by
    category: str | None
    doubts: Annotated[list[Text] | None, "sealed"]  # from reading it; they go on its card, and it needs one
    pay_on: str | None  # the banking day for its due date, as an ISO date; without one, it goes at once
    chased_on: str | None  # when people were last told that it waits for them
    version: Annotated[int, "small"] = 0  # rises with each change, so that a stale Confirm does nothing
    automatic: bool = False
    registers: bool = False  # its approval puts the account on file
    held: bool = False  # a recovery or a statement suggests that it has left, and an admin must check
    debited: bool = False  # a statement has shown it
    net_debits: Annotated[int, "small"] = 0  # those of its amount that statements have shown, less returns
    resent: bool = False  # sent again on an admin's word, so a return may be an earlier transfer's
    on_word: bool = False  # an admin said that it left, or that it didn't, and that can be corrected
    withdrawn: bool = False  # cancelled while out of reach, so it never goes out again
    let_through: bool = False  # the present pause
    unlisted: bool = False  # its card said that the white list doesn't have its account


class Payee(NamedTuple):
    """A filing: an account that an approval put on file for one currency. A payee's earlier filings stay."""

    payee_hash: Annotated[str, "key"]  # of `names.company_key` and the currency
    since: Annotated[int, "key"]  # as in its grounds
    name_hash: Annotated[str, "indexed"]  # of the exact name, which alone may pick the account
    account_hash: Annotated[str, "indexed"]
    name: Annotated[str, "sealed"]
    account: Annotated[str, "sealed"]
    approved_at: float
    thread_id: Annotated[str, "indexed"]
    grounds: Annotated[Grounds, "sealed"]
    currency: str
    details: Annotated[dict[str, str], "sealed"]  # those of ABOUT_THE_PAYEE that approvers have seen
    tax_hash: Annotated[str | None, "indexed"]
    category: str | None  # of the payment that filed it
    is_staff: bool
    current: bool = True  # the latest that was not taken back
    retired: bool = False  # another account came after it, even if that one was taken back
    taken_back: bool = False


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

    on_file: Payee | None  # for this company and currency
    alike: Payee | None  # without that: the same payee in another currency, or one that may be meant
    staff: str | None  # the name of the colleague whom it pays
    distrust: Text | None  # why that filing no longer lets anything go unasked
    owner: str | None  # another payee who has this account on file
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
    def today(self) -> date: ...

    def why_not_automatic(self) -> Text | None:
        """Something in the thread's own past that calls for a person, whatever the amount."""

    def earlier_verdicts(self) -> list[Text]:
        """Why it didn't go out before it was replayed."""

    def entries(self) -> list[Entry]: ...

    def entry(self, reference: str) -> Entry: ...

    def move(self, entries: Sequence[Entry], state: State, **fields: object) -> None:
        """To any state but the WAYS_OUT."""

    def clear_by_policy(self, entries: Sequence[Entry]) -> None: ...

    def vet(self, entries: Sequence[Entry]) -> list[Entry]:
        """Those whose grounds hold. The others go back to the approvers, or to an admin."""

    def release(self, entry: Entry, **fields: object) -> bool:
        """Whether it may be sent now. If so, its outcome is "unknown" from here on. A pause raises Hold."""

    def backgrounds(self, same_amount_s: float) -> dict[str, Background]:
        """By reference. Notes which filings the unapproved entries now go by."""

    def last_sent(self, account: str) -> Sent | None:
        """The latest payment of this thread's category to an account, made or on its way through the bank."""

    def totals(self, window_s: float, *, automatic_only: bool) -> list[Total]:
        """Live or paid requests to this thread's accounts, besides those of a category.

        One with a due date counts from its request until that long after its day.
        """

    def automatic_for_requester(self, window_s: float) -> dict[str, Decimal]:
        """By currency."""

    def white_list(self, entries: Sequence[Entry]) -> dict[str, Verdict]:
        """By reference, where it applies. Goes into the audit trail, as what the card will say."""

    def pages(self) -> list[dict[str, str]]:
        """Its invoice's files, as a card's attachments."""

    def attach(self, name: str, data: bytes) -> dict[str, str]: ...


class Books(Protocol):
    async def __call__[T](self, work: Callable[[Ledger], T]) -> T:
        """Runs `work` in a transaction, which an exception rolls back."""
