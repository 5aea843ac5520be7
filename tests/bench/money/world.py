"""The real bot in a test office. Each step sends what people do, and shows the oracle what came of it."""

import asyncio
import math
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import NamedTuple

from sqlalchemy import text

from bot.demo.chats import Message
from bot.engine.sweeps import Sweeps
from tests.bench.money.bank import Handover, Payment, payments_in
from tests.bench.money.model import CFOS, LARGE, MANAGERS, THRESHOLD, Model, require
from tests.bench.money.oracle import Oracle
from tests.office import PATIENCE_S, Office, Person

STEP_LIMIT = 600
POLICY = """
[groups]
managers = {managers}
cfo = {cfos}
[payment]
slice_window = "{slice_window}"
[[payment.tiers]]
currency = "EUR"
above = {threshold}
steps = [{{ group = "managers" }}]
[[payment.tiers]]
currency = "EUR"
above = {large}
steps = [{{ group = "managers", approvals = 2 }}, {{ group = "cfo" }}]
confirm = true
"""
BUSY = text(
    "SELECT EXISTS (SELECT 1 FROM inbox WHERE state = 'new')"
    " OR EXISTS (SELECT 1 FROM threads WHERE claim IS NOT NULL OR due_at <= :now)"
    " OR EXISTS (SELECT 1 FROM outbox WHERE NOT parked)"
)
CARD = re.compile(r"\d.* · (pay-\d+)\n(?s:.*)\nFrom: ")
SENT_BACK = re.compile(r"↩️ (pay-\d+).* has gone back to its approvers")
TRANSFER = re.compile(r"([\d,.]+) EUR to (.+) · (pay-\d+)\nAccount: (.+)\n")


class Screen(NamedTuple):
    """A message as a phone once showed it. The phone may go on showing it long after it was edited."""

    person: Person
    message: Message
    text: str
    keyboard: list
    step: int

    @property
    def is_current(self):
        return self.message.keyboard == self.keyboard

    def buttons(self, *labels):
        every = (button for row in self.keyboard for button in row)
        return [button for button in every if any(label in button["text"] for label in labels)]


@dataclass
class Deed:
    """A message or a tap. `learn` is given the bot's answer, unless that is a refused tap's."""

    person: Person
    words: str  # or the button's label
    learn: Callable[[str], object] = lambda answer: None
    screen: Screen | None = None
    data: str | None = None
    document: tuple[str, bytes] | None = None
    is_brake: bool = False
    changes_books: bool = False


def tap(screen, button, learn=Deed.learn, **options):
    return Deed(screen.person, button["text"], learn, screen, button["callback_data"], **options)


class World(Office):
    def __init__(self, telegram, provider, folder, database_url, dice, counts):
        super().__init__(telegram, provider, folder, database_url)
        self.dice, self.counts, self.bank = dice, counts, provider.bank
        self.bank.clock = self.clock
        # An episode starts on a month's first day and ends in that month, so one /report has all of it.
        first = (datetime.now(UTC).replace(day=1) + timedelta(32)).replace(day=1, hour=9, minute=0)
        self._ahead_s = first.timestamp() - time.time()
        self.started_at = self.clock()
        self.model = Model(self.clock, tiers=dice.random() < 0.5)
        self.oracle = Oracle(self.model, self.bank, counts)
        self.approvers = [self.bob, self.cleo, *([self.dan, self.cfo, self.ola] if self.model.tiers else [])]
        self.admins = [self.ola, self.adam]
        self.people = {person.id: person for person in (self.anna, *self.admins, *self.approvers)}
        self.uses_provider = dice.random() < 0.4
        self.fickleness = dice.choice((0.03, 0.1, 0.4))  # how often a request names another account
        self.screens = []
        self.unconfirmed = []  # taps on Confirm that someone has yet to make, or may make again
        self.story = []
        policy = POLICY.format(
            managers=sorted(MANAGERS),
            cfos=sorted(CFOS),
            slice_window=dice.choice(("0s", "0s", "7d")),
            threshold=THRESHOLD,
            large=LARGE,
        )
        self.configure(policy if self.model.tiers else None, admin_ids="31,12")

    @property
    def today(self):
        return datetime.fromtimestamp(self.clock(), UTC).date()

    def active(self, people):
        return [person for person in people if person.id not in self.model.revoked]

    async def start(self):
        url, secret = (self.provider.url, self.provider.secret) if self.uses_provider else (None, None)
        await self.open(payment_url=url, payment_secret=secret)

    async def pass_time(self, seconds):
        self._ahead_s += seconds
        sweeps = Sweeps(self.engine)
        await sweeps.chase()
        await sweeps.retry()

    async def settled(self):
        loop = asyncio.get_running_loop()
        async with asyncio.timeout(PATIENCE_S):
            while True:
                await asyncio.sleep(0)
                if loop._ready:  # asking the database costs more than letting the bot get on
                    continue
                if not self.unfetched():
                    with self.engine.database.engine.connect() as connection:
                        if not connection.scalar(BUSY, {"now": self.clock()}):
                            return
                await asyncio.sleep(0.001)

    async def step(self, *deeds):
        """Sends the deeds without waiting in between, and returns the new screens."""
        self._count(" + ".join(map(_describe, deeds)))
        sent = []
        for deed in deeds:
            for _turn in range(self.dice.choice((0, 10, 30, 60, 100, 200)) if sent else 0):
                await asyncio.sleep(0)
            if deed.screen:
                sent.append((deed, deed.person.phone.tap(deed.screen.message, deed.words, data=deed.data)))
            else:
                sent.append((deed, deed.person.phone.send(deed.words, document=deed.document)))
        self.counts["sent together"] += len(deeds) > 1
        await self.settled()
        # A brake that was sent second may have come too late, or not. One that was sent first must hold.
        if deeds[1:] and deeds[1].is_brake and not deeds[0].document:
            order = {update_id: place for place, update_id in enumerate(self.telegram.handled)}
            sent.sort(key=lambda pair: order.get(pair[1].update["update_id"], math.inf))
        return await self._judge(sent)

    async def happens(self, what, event=None):
        """A step that is nobody's message."""
        self._count(what)
        if event:
            await event
            await self.settled()
            await self._judge([])

    def _count(self, what):
        self.model.step += 1
        self.counts["steps"] += 1
        require(self.model.step < STEP_LIMIT, "never ended: the story goes round in circles")
        self.story.append(f"{self.model.step}. {what}")

    async def _judge(self, done):
        """`done` has each deed with its message or tap."""
        changes, self.telegram.changes = self.telegram.changes, []
        calls, self.provider.calls = self.provider.calls, []
        new = [message for message, is_new in changes if is_new]
        self.story += [f"      answer: {one.answer!r}" for deed, one in done if deed.screen]
        self.story += [f"      call: {call.payment.reference}, {fault or 'ok'}" for call, fault in calls]
        self.story += [f"      to {m.chat.title}: {m.first_text!r}" for m in new]
        self.counts["provider fault"] += sum(bool(fault) for _call, fault in calls)
        to_admin = "\n".join(m.first_text for m in new if m.chat_id == self.ola.id)
        sent_back = SENT_BACK.findall(to_admin)
        cards = {card[1]: m.first_text for m in new if (card := CARD.match(m.first_text))}
        self.oracle.asked_anew = cards.keys() - sent_back

        late = done[1:] if done[1:] and done[1][0].is_brake else []
        for deed, one in done[: len(done) - len(late)]:
            self._learn(deed, one, new)
            while deed.is_brake and done[1:] and sent_back and self.oracle.has_lost_grounds(sent_back[0]):
                self.oracle.sent_back(sent_back.pop(0))  # the deed that follows found that done
        for handover in [*(call for call, _fault in calls), *self._given_to_admins(new)]:
            self.oracle.handed_over(handover)
        for deed, one in late:
            self._learn(deed, one, new)
        if calls or any(deed.changes_books for deed, _one in done):
            await self.read_books()
        for message in new:
            self.oracle.told_ending(message.chat_id, message.first_text)
            require("went wrong on my side" not in message.first_text, "error: an update was set aside")
        for thread in sent_back:
            self.oracle.sent_back(thread)
        self.oracle.told_admin(to_admin)  # after those, since each can take an account off file
        for thread, card in cards.items():
            self.oracle.saw_card(thread, card)
        self.model.review()
        for message, _is_new in changes:
            if message.keyboard and (card := CARD.match(message.text)):
                self.oracle.saw_warning(card[1], message.text)
        return self._look(dict.fromkeys(message for message, _is_new in changes))

    def _learn(self, deed, one, new):
        if not deed.screen:
            deed.learn("\n".join(m.first_text for m in new if m.chat_id == deed.person.id))
        elif one.answer is None:  # strangers get only a few answers
            require(deed.person.id in self.model.revoked, "error: a tap got no answer")
        elif not one.alert:
            deed.learn(one.answer)

    def _given_to_admins(self, messages):
        """Admins give each file to the bank once, and make each transfer that they are told to make."""
        for message in messages:
            if "Upload it to your bank, once" in message.text:
                number = int(re.match(r"Bank file (\d+)", message.text)[1])
                for payment in payments_in(message.file.content):
                    yield Handover(payment, "file", number, self.bank.take(payment, "file", number))
            elif "Copy account" in message.buttons:
                amount, payee, reference, account = TRANSFER.match(message.text).groups()
                payment = Payment(
                    reference, Decimal(amount.replace(",", "")), payee, account.replace(" ", "")
                )
                made = any(order.live and order.way == "hand" for order in self.bank.of(reference))
                checks_first = made and "Check with the bank first" in message.text
                yield Handover(
                    payment, "hand", None, None if checks_first else self.bank.take(payment, "hand")
                )

    def _look(self, messages):
        seen = [
            Screen(self.people[m.chat_id], m, m.text, m.keyboard, self.model.step)
            for m in messages
            if m.keyboard
        ]
        seen.sort(key=lambda screen: (screen.person.id, screen.text))  # so that timing moves no later choice
        self.screens += seen
        return seen

    async def read_books(self):
        self.ola.phone.send("/report")
        await self.settled()
        report = next(m for m in reversed(self.ola.phone.chat.messages) if m.text.startswith("Payments in "))
        self.telegram.changes.remove((report, True))
        self.oracle.read_books(report.file.content if report.file else b"")


def _describe(deed):
    if deed.screen:
        shown = deed.screen.text.partition("\n")[0]
        return f"{deed.person.name} taps {deed.words!r} on {shown!r}, as shown at step {deed.screen.step}"
    file = f" with {deed.document[1].decode()!r}" if deed.document else ""
    return f"{deed.person.name}: {deed.words}{file}"
