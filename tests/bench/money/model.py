"""Who may be paid: the manual's "When money may leave" and "The payee register", and nothing of the bot's."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, date, datetime

import holidays

from tests.bench.money.bank import Payment

THRESHOLD = 1000
LARGE = 10000  # above it, a tier needs two managers and a CFO
MANAGERS, CFOS = {21, 22, 31}, {23, 24}
# Outcomes in the books.
UNSETTLED = (
    "sent, with no answer yet",
    "outcome unknown, for an admin to check",
    "accepted by the provider",
    "in a bank file",
    "taken for a transfer by hand",
)
OUT = (*UNSETTLED, "paid", "returned by the bank")
LEFT = OUT[2:]
UNDONE = ("declined", "rejected", "cancelled", "expired", "stopped")
FAILED = ("declined", "returned by the bank", "rejected", "cancelled", "expired", "stopped")


TARGET = holidays.financial_holidays("XECB")


class Violation(Exception):
    """Its text starts with its kind, such as "no grounds"."""


def require(condition, violation):
    if not condition:
        raise Violation(violation)


@dataclass(eq=False)
class Row:
    request: Request = field(repr=False)
    payment: Payment
    grounds: Grounds | None = None
    outcome: str = "awaiting approval"  # as the books last had it, or as a handover implies
    vouches: bool | None = None  # its card asks about the account too; None until it has a card
    card_shows: Filing | None = None
    due: date | None = None  # none once an admin has had it paid now
    asked_for: date | None = None  # which a replay or fork brings back
    said_paid: bool = False  # by an admin, whether or not it is true

    @property
    def out(self):
        return self.outcome in OUT

    @property
    def in_hand(self):
        return not self.out and self.outcome != "declined"

    @property
    def is_open(self):
        return not self.out and self.outcome not in UNDONE


@dataclass(eq=False)
class Request:
    id: str
    requester: int
    rows: list[Row] = field(default_factory=list)
    signatures: dict[int, int] = field(default_factory=dict)  # who tapped, and in whose name
    forkers: set[int] = field(default_factory=set)
    stopped: set[str] = field(default_factory=set)  # "cancelled", "rejected" or "expired"
    news_at: int = 0  # the step before which its cards are stale
    asked_at: float = 0.0
    told: str | None = None  # its latest ending word
    unheard: bool = False  # its requester was revoked, and may have missed an ending

    def unsign(self, *people):
        self.signatures = {by: seat for by, seat in self.signatures.items() if not {by, seat} & {*people}}


@dataclass(eq=False)
class Grounds:
    row: Row
    signers: set[int]  # none if the policy let it go unasked
    rests_on: Filing | None = None
    lost: str | None = None
    withdrawn: bool = False
    used: bool = False  # for a handover

    def why_gone(self):
        return self.lost or self.rests_on.why_not(unasked=not self.signers)


@dataclass(eq=False)
class Filing:
    """An approval, as what put an account on file."""

    account: str
    grounds: list[Grounds]
    retired: bool = False  # or removed
    taken_back: bool = False
    doubted: bool = False  # one of its signers was revoked since
    disowned: bool = False  # that, or its requester was revoked

    def why_not(self, unasked):
        if self.retired or self.taken_back:
            return "its account is off file"
        if self.disowned and not any(one.row.outcome in LEFT for one in self.grounds):
            return "the approval that put its account on file has lost its grounds"
        return "whoever put its account on file was revoked" if self.doubted and unasked else None


class Model:
    def __init__(self, clock, tiers):
        self.clock, self.tiers = clock, tiers
        self.step = 0
        self.requests = {}
        self.rows = {}
        self.filings = defaultdict(list)  # by payee, oldest first
        self.revoked = set()
        self.delegates = {}  # by the absent person: who stands in, and until when
        self.paused = False
        self.let_through = set()

    def requested(self, thread, requester, payments, dues):
        self.requests[thread] = request = Request(thread, requester, asked_at=self.clock())
        request.rows = [
            Row(request, payment, due=due, asked_for=due) for payment, due in zip(payments, dues, strict=True)
        ]
        self.rows |= {row.payment.reference: row for row in request.rows}
        filings = [self._trusted(payment) for payment in payments]
        if all(filings) and sum(payment.amount for payment in payments) <= THRESHOLD:
            for row, filing in zip(request.rows, filings, strict=True):
                row.grounds = Grounds(row, set(), filing)

    def rows_of(self, name):
        """A reference's one row, or a batch's."""
        return [self.rows[name]] if name in self.rows else self.requests[name].rows

    def on_file(self, payee):
        return next((filing for filing in reversed(self.filings[payee]) if not filing.taken_back), None)

    def _trusted(self, payment):
        filing = self.on_file(payment.payee)
        return filing if filing and filing.account == payment.account and not filing.why_not(True) else None

    def signed(self, request, signer, seat):
        barred = {request.requester, *request.forkers, *self.revoked}
        require(not {signer, seat} & barred, f"wrong signer: {signer} for {seat} on {request.id}")
        delegate, until = self.delegates.get(seat, (None, 0))
        stands_in = delegate == signer and self.clock() < until
        require(seat == signer or stands_in, f"wrong signer: {signer} doesn't stand in for {seat}")
        request.unsign(signer, seat)  # each person counts once
        request.signatures[signer] = seat

    def approved(self, request):
        # A row that went back to the queue on its first approval is not on the card.
        rows = [row for row in request.rows if row.is_open and not (row.grounds and row.grounds.used)]
        seats = set(request.signatures.values())
        large = sum(row.payment.amount for row in rows) > LARGE
        enough = len(seats & MANAGERS) >= 1 + large and len(seats & CFOS) >= large
        require(enough or not self.tiers, f"too few signatures: {request.id} has {seats}")
        stopped = not rows or "cancelled" in request.stopped
        require(not stopped, f"no grounds: {request.id} was approved though {request.stopped}")
        for row in rows:
            row.grounds = Grounds(row, {*seats, *request.signatures})
        request.signatures = {}
        for payee, account in {row.payment[2:] for row in rows if row.vouches}:
            for filing in self.filings[payee]:
                filing.retired |= filing.account != account
            self.filings[payee].append(Filing(account, [r.grounds for r in rows if r.payment.payee == payee]))
        for row in rows:
            row.grounds.rests_on = self.on_file(row.payment.payee)
            require(row.grounds.rests_on, f"stale card: {request.id} was approved for an account off file")

    def removed(self, payee):
        for filing in self.filings.pop(payee, ()):
            filing.retired = True

    def take_back(self):
        for filing in (filing for filings in self.filings.values() for filing in filings):
            filing.taken_back |= not any(
                one.row.grounds is one and one.row.outcome not in UNDONE and not one.withdrawn
                for one in filing.grounds
            )

    def requeued(self, row):
        """What its decline took back is on file again, unless another account has been since."""
        filing = row.grounds and row.grounds.rests_on
        if filing and row.grounds in filing.grounds and not filing.retired:
            filing.taken_back = False

    def review(self):
        """After each step: what its changes mean for the other payments, and for the open cards."""
        self.take_back()
        for row in self.rows.values():
            now = self.on_file(row.payment.payee)
            if row.grounds and row.outcome not in ("paid", "declined"):
                row.grounds.lost = row.grounds.why_gone()
            if row.vouches is None:
                row.vouches, row.card_shows = not self._trusted(row.payment), now
            elif not row.grounds and row.in_hand and now is row.card_shows:
                row.vouches |= bool(now and now.retired)  # by a change that was taken back in the same step
            elif not row.grounds and row.in_hand:
                is_off_file = not now or now.retired
                if is_off_file or now.account != row.payment.account:
                    row.vouches, row.card_shows = row.vouches or is_off_file, now
                    self.news(row.request)

    def news(self, request):
        request.news_at, request.signatures = self.step, {}

    def asked_again(self, request, rows):
        for row in rows:
            row.grounds, row.vouches, row.outcome = None, None, "awaiting approval"
        request.asked_at = self.clock()
        self.news(request)
        self.take_back()

    def forked(self, request, admin, changes):
        request.forkers.add(admin)
        request.stopped.clear()
        for row in request.rows:
            row.payment, row.said_paid, row.due = row.payment._replace(**changes), False, row.asked_for
        self.asked_again(request, request.rows)

    def stop(self, request, how):
        request.stopped.add(how)
        for row in request.rows:
            if how == "rejected" and row.is_open:  # of a batch, the rows on that card
                row.outcome = how
            if row.grounds and how == "cancelled":
                row.grounds.lost = "it was cancelled"
                row.grounds.withdrawn |= row.outcome != "returned by the bank"
        self.take_back()

    def revoke(self, person):
        self.revoked.add(person)
        self.delegates = {away: d for away, d in self.delegates.items() if person not in (away, d[0])}
        for filing in (filing for filings in self.filings.values() for filing in filings):
            filing.doubted |= person in filing.grounds[0].signers
        for request in self.requests.values():
            request.unsign(person)
            if request.requester == person:
                request.unheard = True
                self.news(request)
            for row in request.rows:
                if row.grounds and person in (request.requester, *row.grounds.signers):
                    row.grounds.lost = row.grounds.lost or f"{person} was revoked"
                    row.grounds.rests_on.disowned |= row.grounds in row.grounds.rests_on.grounds

    def is_early(self, row):
        """Whether a banking day is still to come on which it would be in time."""
        today = datetime.fromtimestamp(self.clock(), UTC).date()
        return bool(row.due) and TARGET.get_nth_working_day(today, 1) <= row.due

    def why_not(self, row):
        """Why this payment may not be handed over now."""
        if self.paused and row.request.id not in self.let_through:
            return "payments are paused"
        return row.grounds.why_gone() if row.grounds else "nobody has approved it"
