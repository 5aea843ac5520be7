"""Votes, delegation, revocation, cancelling and expiry in any order, through the chat, against a model."""

import asyncio
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.office import ACME, PATIENCE_S, Person

pytestmark = pytest.mark.slow
ANNA, BOB, CLEO, DAN, FRIDA, EVE = 11, 21, 22, 23, 24, 25  # Eve is an approver in no group
MANAGERS, CFO = {BOB, CLEO, DAN}, {FRIDA}
APPROVERS = [BOB, CLEO, DAN, FRIDA, EVE]
SEATS = {1500: [MANAGERS], 12500: [MANAGERS, MANAGERS, CFO]}  # in the order of signing
POLICY = """
groups = { managers = [21, 22, 23], cfo = [24] }
[payment]
slice_window = "0s"
tiers = [
  { currency = "EUR", above = 1000, steps = [{ group = "managers" }] },
  { currency = "EUR", above = 10000, steps = [{ group = "managers", approvals = 2 }, { group = "cfo" }] },
]
"""

approvers = st.sampled_from(APPROVERS)
anyone = st.sampled_from([*APPROVERS, ANNA])
delegates = st.sampled_from([EVE, EVE, DAN, FRIDA])
spans = st.sampled_from([1, 30])
requesters = st.sampled_from([ANNA, BOB, EVE])
indexes = st.integers(0, 3)
amounts = st.sampled_from([12500, 12500, 1500])


@dataclass
class Request:
    id: str
    requester: int
    seats: list[set[int]]
    day: int
    signatures: list[tuple[int, int]] = field(default_factory=list)  # who signed, and in whose name
    ending: str | None = None

    @property
    def counted(self):
        return {person for signature in self.signatures for person in signature}


class Model:
    """The rules as the manual gives them. It shares no code with the bot."""

    def __init__(self):
        self.day, self.revoked, self.delegations, self.requests = 0, set(), {}, []

    @property
    def live(self):
        return [request for request in self.requests if not request.ending]

    def signs_for(self, request, person):
        barred = {request.requester, ANNA} | request.counted | self.revoked
        group, *later = request.seats[len(request.signatures) :]
        if person in barred or (person in CFO and CFO in later):
            return None
        absent = sorted(away for away, (delegate, _end) in self.delegations.items() if delegate == person)
        names = [name for name in (person, *absent) if name in group - barred]
        if self.can_finish_without_the_absent([group, *later], barred):  # and so it must stay
            names = [
                name for name in names if self.can_finish_without_the_absent(later, barred | {name, person})
            ]
        return next(iter(names), None)

    def can_finish_without_the_absent(self, seats, barred):
        if not seats:
            return True
        signers = ((name, self.delegations.get(name, [name])[0]) for name in seats[0] - barred)
        return any(
            self.can_finish_without_the_absent(seats[1:], barred | {name, signer})
            for name, signer in signers
            if signer not in barred and signer not in self.delegations
        )

    def approve(self, request, person):
        if not request.ending and (name := self.signs_for(request, person)):
            request.signatures.append((person, name))
            if len(request.signatures) == len(request.seats):
                request.ending = "paid"

    def reject(self, request, person):
        if not request.ending and (self.signs_for(request, person) or person in request.counted):
            request.ending = "rejected"

    def revoke(self, person):
        self.revoked.add(person)
        self.delegations = {a: d for a, d in self.delegations.items() if person not in (a, d[0])}
        for request in self.live:
            request.signatures = [signature for signature in request.signatures if person not in signature]

    def wait(self):
        self.day += 3
        self.delegations = {a: d for a, d in self.delegations.items() if d[1] > self.day}
        for request in self.live:
            if self.day - request.day >= 5:
                request.ending = "expired"


class Voting(RuleBasedStateMachine):
    """Runs in a thread. All examples share one office, which each leaves as it found it."""

    def __init__(self, office, loop, paid):
        super().__init__()
        self.office, self.loop, self.paid, self.model = office, loop, paid, Model()
        staff = (office.anna, office.bob, office.cleo, office.dan, office.cfo, office.eve)
        self.people = {person.id: person for person in staff}
        office.provider.charges.clear()

    def run(self, work):
        return asyncio.run_coroutine_threadsafe(work, self.loop).result(timeout=PATIENCE_S)

    def says(self, person, text):
        return self.run(self.people.get(person, self.office.ola).says(text))

    async def tap(self, person, card, label):
        self.people[person].phone.tap(card, label)  # a stranger's tap may get no answer
        await self.office.settled()

    def cards(self, request):
        sent = ((person.id, message) for person in self.people.values() for message in person.inbox)
        return [
            (to, m) for to, m in sent if f"· {request.id}\n" in m.first_text and "Expires" in m.first_text
        ]

    @initialize(
        person=requesters, stand_ins=st.tuples(delegates, delegates, delegates), days=spans, first=indexes
    )
    def begin(self, person, stand_ins, days, first):
        self.request(person, 12500)
        for absent, delegate in zip((BOB, CLEO, FRIDA), stand_ins, strict=True):
            self.delegate(absent, delegate, days)
        self.sign(0, first)

    @precondition(lambda self: len(self.model.live) < 2)
    @rule(person=requesters, amount=amounts)
    def request(self, person, amount):
        self.says(person, f"/pay {amount} Acme GmbH {ACME}")
        if person not in self.model.revoked:
            number = self.run(self.office.query(lambda tx: tx.fact("last_thread")))
            self.model.requests.append(Request(f"pay-{number}", person, SEATS[amount], self.model.day))

    def pick(self, index):
        """Mostly a live request, and sometimes the latest whatever became of it."""
        live = self.model.live
        return live[index % len(live)] if live and index < 3 else self.latest

    @property
    def latest(self):
        return self.model.requests[-1]

    @rule(index=indexes, person=anyone)
    def approve_by_command(self, index, person):
        request = self.pick(index)
        self.says(person, f"/approve {request.id}")
        self.model.approve(request, person)

    @rule(index=indexes, which=indexes)
    def sign(self, index, which):
        """By someone whose turn it is, since chance alone seldom completes a quorum."""
        request = self.pick(index)
        if able := [p for p in APPROVERS if not request.ending and self.model.signs_for(request, p)]:
            self.approve_by_command(index, able[-1 - which % len(able)])

    @rule(index=indexes)
    def revoke_a_signer(self, index):
        if signers := sorted(self.pick(index).counted):
            self.revoke_or_invite_again(signers[index % len(signers)])

    @rule(index=indexes, person=anyone, label=st.sampled_from(["Approve", "Approve", "Reject"]))
    def tap_any_card_however_old(self, index, person, label):
        request = self.pick(index)
        for _holder, card in self.cards(request)[:1]:
            self.run(self.tap(person, card, label))
            (self.model.approve if label == "Approve" else self.model.reject)(request, person)

    @rule(absent=approvers, delegate=anyone, days=spans)
    def delegate(self, absent, delegate, days):
        until = datetime.fromtimestamp(self.office.clock(), UTC).date() + timedelta(days=days)
        self.says(absent, f"/delegate {delegate} until {until}")
        if delegate not in (absent, ANNA) and not {absent, delegate} & self.model.revoked:
            self.model.delegations[absent] = delegate, self.model.day + days

    @precondition(lambda self: self.model.delegations)
    @rule(index=indexes)
    def come_back(self, index):
        absent = sorted(self.model.delegations)[index % len(self.model.delegations)]
        self.says(absent, "/delegate off")
        del self.model.delegations[absent]

    @rule(person=approvers)
    def revoke_or_invite_again(self, person):
        if person in self.model.revoked:
            link = self.says("admin", "/invite approver").text
            self.says(person, f"/start {link.rpartition('=')[2]}")
            self.model.revoked.remove(person)
        elif all(person != request.requester for request in self.model.live):  # the money machine does that
            self.says("admin", f"/revoke {person}")
            self.model.revoke(person)

    @rule(other=st.sampled_from([None, None, BOB]))
    def cancel(self, other):
        person = other or self.latest.requester
        self.says(person, f"/cancel {self.latest.id}")
        if person == self.latest.requester and person not in self.model.revoked:
            self.latest.ending = self.latest.ending or "cancelled"

    @rule()
    def three_days_pass(self):
        self.run(self.office.waits("3d"))
        self.model.wait()

    @invariant()
    def only_a_quorum_of_different_eligible_people_pays(self):
        paid = [request for request in self.model.requests if request.ending == "paid"]
        assert sorted(r.id for r in paid) == sorted(
            reference for reference, _ in self.office.provider.charges
        )
        for request in self.model.requests:
            assert self.run(self.office.thread(request.id)).ending == request.ending

    @invariant()
    def the_buttons_are_with_those_who_may_sign(self):
        for request in self.model.live:
            holders = {holder for holder, card in self.cards(request) if card.buttons}
            assert holders == {person for person in self.people if self.model.signs_for(request, person)}

    def teardown(self):
        try:
            for turn in range(3):  # whatever has happened, a quorum must still be able to pay
                if turn == 1 and self.model.delegations:
                    self.come_back(-1)
                self.sign(0, 0)
                self.only_a_quorum_of_different_eligible_people_pays()
                self.the_buttons_are_with_those_who_may_sign()
            self.paid += self.office.provider.charges
        finally:
            self.tidy_up()

    def tidy_up(self):
        for request in self.model.requests:
            self.says("admin", f"/cancel {request.id}")
        while self.model.delegations:
            self.come_back(0)
        for person in sorted(self.model.revoked):
            self.revoke_or_invite_again(person)


async def test_nothing_is_paid_without_its_quorum(closed_office):
    office, loop, paid = closed_office, asyncio.get_running_loop(), []
    office.eve = Person(office, EVE, "Eve")
    await office.open(
        POLICY, approver_ids=str(EVE), approval_timeout="5d", remind_after="30d", flood_limit=10**6
    )
    machine = seed(1)(lambda: Voting(office, loop, paid))
    quick = settings(
        max_examples=22,
        stateful_step_count=12,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )

    await asyncio.to_thread(run_state_machine_as_test, machine, settings=quick)

    assert paid
