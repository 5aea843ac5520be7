"""The ledger, the payee register, and what is remembered of bank files and statements."""

from typing import Annotated, NamedTuple

from sqlalchemy import Index, and_, case

from bot.store.records import sparse, table_of
from bot.store.tables import threads
from flows.payment.ledger import FATES, STATES, Entry, Grounds, Payee
from flows.payment.payment import Payment
from flows.text import Text


class BankFile(NamedTuple):
    number: Annotated[int, "key", "small"]
    file_id: str
    summary: Annotated[Text, "sealed"]
    created_at: float
    outdated: bool = False  # a payment in it is on its way again


class Block(NamedTuple):
    """A PmtInf of a pain.001 file. Some banks book it as one sum, and give only its id or the file's."""

    block_id: Annotated[str, "key"]
    message_id: Annotated[str, "indexed"]
    bank_file: Annotated[int, "small"]
    members: Annotated[list[str], "sealed"]  # references, as the file was made


class Listing(NamedTuple):
    """What the white list said of a NIP and an account. The audit trail keeps it for longer."""

    day: Annotated[str, "key"]
    pair_hash: Annotated[str, "key"]
    is_listed: bool
    request_id: Annotated[str, "sealed"]


class SeenEntry(NamedTuple):
    """An entry of a statement that has had its effect."""

    entry_hash: Annotated[str, "key"]


class Callback(NamedTuple):
    """A message of the provider's that has had its effect."""

    id_hash: Annotated[str, "key"]
    outcome: Annotated[str, "key"]
    reference: Annotated[str, "indexed"]
    refused: bool  # it contradicted the books


class Mark(NamedTuple):
    """Something by which a payment's invoice can be known again. See flows/payment/identity.py."""

    mark: Annotated[str, "key"]
    reference: Annotated[str, "key", "indexed"]
    sure: bool


class Page(NamedTuple):
    """A file of a request's invoice."""

    file_id: Annotated[str, "key"]
    thread_id: Annotated[str, "indexed"]
    place: Annotated[int, "small"]


class Term(NamedTuple):
    """Something by which /find finds a payment. See flows/payment/search.py."""

    term: Annotated[str, "key"]
    reference: Annotated[str, "key", "indexed"]


class Booking(NamedTuple):
    """A payment's line in a month's report. See journal.py."""

    reference: Annotated[str, "key"]
    booked_at: Annotated[float, "key", "indexed"]
    undoes: Annotated[bool, "key"]  # an earlier month has it as paid
    thread_id: str
    row: Annotated[int, "small"]
    fate: str
    payment: Annotated[Payment, "sealed"]
    grounds: Annotated[Grounds | None, "sealed"]
    automatic: bool
    paid_at: float | None
    bank_file: Annotated[int | None, "small"]


class ClosedMonth(NamedTuple):
    month: Annotated[str, "key"]  # such as 2027-01
    lines: Annotated[bytes, "sealed bytes"]  # as JSON


payments = table_of(
    Entry,
    "payments",
    Index("payments_by_state", "state", "created_at"),
    Index(
        "payments_by_account", "account_hash", "created_at", "state", "automatic", "currency", "amount_minor"
    ),
    Index("payments_by_amount", "account_hash", "amount_minor", "created_at"),
    Index("payments_by_payee", "payee_hash", "state", "account_hash"),
    Index("payments_by_requester", "requester_id", "automatic", "created_at"),
    sparse("payments_dated_by_account", "account_hash", "pay_on", where="pay_on IS NOT NULL"),
    sparse("payments_dated_by_requester", "requester_id", "pay_on", where="pay_on IS NOT NULL"),
    sparse("payments_by_bank_file", "bank_file"),
    sparse("payments_let_through", "thread_id", where="let_through"),
    sparse("payments_held", "thread_id", where="held"),
)
payees = table_of(Payee, "payees")
marks = table_of(Mark, "invoice_marks")
pages = table_of(Page, "invoice_pages")
bank_files = table_of(BankFile, "bank_files")
bank_blocks = table_of(Block, "bank_blocks")
listings = table_of(Listing, "white_list")
statement_entries = table_of(SeenEntry, "statement_entries")
callbacks = table_of(Callback, "provider_callbacks")
terms = table_of(Term, "search_terms", sqlite_with_rowid=False)
bookings = table_of(Booking, "bookings")
closed_months = table_of(ClosedMonth, "closed_months")

# Needs a join with the payment's thread.
_CUT_SHORT = and_(
    payments.c.state == "void", threads.c.state == "ended", threads.c.ending.in_(FATES.keys() - STATES)
)
FATE = case((_CUT_SHORT, threads.c.ending), else_=payments.c.state).label("fate")
