"""Who may be paid: the manual's "When money may leave" and "The payee register", and nothing of the bot's."""

from dataclasses import dataclass, field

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
FAILED = ("declined", "returned by the bank", "rejected", "cancelled", "expired")


class Violation(Exception):
    """Its text starts with its kind, such as "no grounds"."""


def require(condition, violation):
    if not condition:
        raise Violation(violation)


@dataclass(eq=False)
class Row:
    request: "Request" = field(repr=False)
    payment: Payment
    grounds: "Grounds | None" = None
    outcome: str = "awaiting approval"  # as the books last had it, or as a handover implies
    said_paid: bool = False  # by an admin, whether or not it is true

    @property
    def out(self):
        return self.outcome in OUT

    @property
    def in_hand(self):
        return not self.out and self.outcome != "declined"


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


@dataclass(eq=False)
class Grounds:
    row: Row
    signers: set[int]  # none if the policy let it go unasked
    rests_on: "Filing | None" = None
    lost: str | None = None

    def why_gone(self):
        if self.lost or not (filing := self.rests_on) or self in filing.grounds:
            return self.lost
        if filing.fallen:
            return "the approval that put its account on file has fallen"
        return "whoever put its account on file was revoked" if filing.doubted and not self.signers else None


@dataclass(eq=False)
class Filing:
    """An approval, as what put an account on file."""

    account: str
    grounds: list[Grounds]
    doubted: bool = False  # one of its signers was revoked since

    @property
    def fallen(self):
        return not any(
            one.row.grounds is one and (one.row.out or (one.row.in_hand and not one.lost))
            for one in self.grounds
        )


class Model:
    def __init__(self, clock, tiers):
        self.clock, self.tiers = clock, tiers
        self.step = 0
        self.requests = {}
        self.rows = {}
        self.on_file = {}  # by payee
        self.revoked = set()
        self.delegates = {}  # by the absent person: who stands in, and until when
        self.paused = False
        self.let_through = set()

    def requested(self, thread, requester, payments):
        self.requests[thread] = request = Request(thread, requester, asked_at=self.clock())
        request.rows = [Row(request, payment) for payment in payments]
        self.rows |= {row.payment.reference: row for row in request.rows}
        filings = [self._trusted(payment) for payment in payments]
        if all(filings) and sum(payment.amount for payment in payments) <= THRESHOLD:
            for row, filing in zip(request.rows, filings, strict=True):
                row.grounds = Grounds(row, set(), filing)

    def _trusted(self, payment):
        filing = self.on_file.get(payment.payee)
        return filing if filing and filing.account == payment.account and not filing.doubted else None

    def signed(self, request, signer, seat):
        barred = {request.requester, *request.forkers, *self.revoked}
        barred |= {*request.signatures, *request.signatures.values()}
        require(not {signer, seat} & barred, f"wrong signer: {signer} for {seat} on {request.id}")
        delegate, until = self.delegates.get(seat, (None, 0))
        stands_in = delegate == signer and self.clock() < until
        require(seat == signer or stands_in, f"wrong signer: {signer} doesn't stand in for {seat}")
        request.signatures[signer] = seat

    def approved(self, request):
        rows = [row for row in request.rows if row.in_hand]
        seats = set(request.signatures.values())
        large = sum(row.payment.amount for row in rows) > LARGE
        enough = len(seats & MANAGERS) >= 1 + large and len(seats & CFOS) >= large
        require(enough or not self.tiers, f"too few signatures: {request.id} has {seats}")
        require(not request.stopped, f"no grounds: {request.id} was approved though {request.stopped}")
        for row in rows:
            row.grounds = Grounds(row, {*seats, *request.signatures})
        request.signatures = {}
        self.take_back()
        self._file(rows)

    def _file(self, rows):
        for row in rows:
            _reference, _amount, payee, account = row.payment
            if not self._trusted(row.payment):
                if payee not in self.on_file or self.on_file[payee].account != account:
                    self._off_file(payee, lambda other, new=account: other != new, "its account was retired")
                self.on_file[payee] = Filing(account, [r.grounds for r in rows if r.payment.payee == payee])
            row.grounds.rests_on = self.on_file[payee]

    def removed(self, payee):
        if filing := self.on_file.pop(payee, None):
            self._off_file(payee, lambda account: account == filing.account, "its account was removed")

    def _off_file(self, payee, is_off, why):
        for row in self.rows.values():
            if row.payment.payee == payee and is_off(row.payment.account):
                if row.grounds:
                    row.grounds.lost = row.grounds.lost or why
                elif row.in_hand:
                    self.news(row.request)

    def take_back(self):
        for payee, filing in list(self.on_file.items()):
            if filing.fallen:
                del self.on_file[payee]
                for row in self.rows.values():
                    if row.payment[2:] == (payee, filing.account) and not row.grounds and row.in_hand:
                        self.news(row.request)

    def revived(self, row):
        """A decline proved wrong, so what it took back is on file again, unless something else is by now."""
        filing = row.grounds and row.grounds.rests_on
        if filing and row.grounds in filing.grounds and not row.grounds.lost:
            self.on_file.setdefault(row.payment.payee, filing)

    def news(self, request):
        request.news_at, request.signatures = self.step, {}

    def asked_again(self, request, rows):
        for row in rows:
            row.grounds, row.outcome = None, "awaiting approval"
        request.asked_at = self.clock()
        self.news(request)
        self.take_back()

    def forked(self, request, admin, changes):
        request.forkers.add(admin)
        request.stopped.clear()
        for row in request.rows:
            row.payment, row.said_paid = row.payment._replace(**changes), False
        self.asked_again(request, request.rows)

    def stop(self, request, how):
        request.stopped.add(how)
        for row in request.rows:
            if row.grounds:
                row.grounds.lost = f"it was {how}"
        self.take_back()

    def revoke(self, person):
        self.revoked.add(person)
        self.delegates = {away: d for away, d in self.delegates.items() if person not in (away, d[0])}
        for filing in {row.grounds.rests_on for row in self.rows.values() if row.grounds}:
            filing.doubted |= person in filing.grounds[0].signers
        for request in self.requests.values():
            request.signatures = {by: to for by, to in request.signatures.items() if person not in (by, to)}
            if request.requester == person:
                request.unheard = True
                self.news(request)
            for row in request.rows:
                if row.grounds and person in (request.requester, *row.grounds.signers):
                    row.grounds.lost = row.grounds.lost or f"{person} was revoked"
        self.take_back()

    def why_not(self, row):
        """Why this payment may not be handed over now."""
        if self.paused and row.request.id not in self.let_through:
            return "payments are paused"
        return row.grounds.why_gone() if row.grounds else "nobody has approved it"
