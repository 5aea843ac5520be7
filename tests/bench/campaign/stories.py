"""One request each: what its requester sends, and what its approvers then do."""

import asyncio
import random
import re
from typing import NamedTuple

from stdnum.iban import calc_check_digits

from tests.bench.campaign.world import GROUPS, REQUESTERS, until

# Each is dealt like a pack of cards, so that even a short run holds all of them.
KINDS = {
    "small": 4,
    "new payee": 3,
    "large": 4,
    "huge": 2,
    "batch": 2,
    "document": 2,
    "refund": 2,
    "shipment": 1,
}
FATES = {
    "approve": 6,
    "approve and walk away": 3,
    "approve three times": 2,
    "approve, then reject": 2,
    "approve, then cancel": 1,
    "reject": 1,
    "reject and walk away": 1,
    "reject, then approve": 1,
    "approve against reject": 2,
    "approve against cancel": 2,
    "approve against expiry": 1,
    "cancel": 1,
    "approve one's own": 1,
    "ignore": 1,
}
BASE_EUR = {"small": 10_000, "new payee": 30_000, "batch": 50_000, "large": 2_000_000, "huge": 6_000_000}
COMPLETION = re.compile(r"\S+ \S+ (paid|queued|done|rejected|declined|cancelled|expired)\b")
PESEL = "44051401359"


class Vote(NamedTuple):
    question: str
    person: int
    approves: bool
    tap: object


def _dealt(weights, random):
    while True:
        yield from random.sample(list(weights), sum(weights.values()), counts=weights.values())


def deal(world, count, random):
    kinds, fates = _dealt(KINDS, random), _dealt(FATES, random)
    for number in range(count):
        yield Story(world, number, next(kinds), next(fates), random.getrandbits(64))


def _euros(cents):
    return f"{cents // 100}.{cents % 100:02}"


def _payee(number):
    """Names that resemble no other, so that the bot has nothing to ask."""
    name = "".join(random.Random(number).choices("bdfghkmnpt", k=14)).title() + " Ltd"
    account = f"NWBK601613{number:08}"
    return name, f"GB{calc_check_digits('GB00' + account)}{account}"


def question_on(message):
    """What the buttons of a card carry, even if it has lost them since. None for any other message."""
    buttons = [button for row in message.keyboard for button in row] + message.former_buttons
    data = next((button["callback_data"] for button in buttons if "Reject" in button["text"]), None)
    return data and data.rpartition(":")[0]


class Story:
    def __init__(self, world, number, kind, fate, seed):
        self.world, self.number, self.kind, self.fate = world, number, kind, fate
        self.random = random.Random(seed)
        self.requester = self.random.choice(REQUESTERS)
        self.thread = self.receipt = None
        self.transfers = []  # the amount, payee and account of each one asked for
        self.question_count = 2 if kind in ("refund", "shipment") else 1
        self.steps = [("managers", 2), ("cfo", 1)] if kind == "huge" else [("managers", 1)]
        self.messages = []  # from the bot about it, to anyone
        self.questions = []
        self.endings = []  # the word in each completion message
        self.votes = []
        self.cancelled_at = None
        self.left_waiting = False

    def __str__(self):
        return f"{self.thread or f'request {self.number}'} ({self.kind}; {self.fate})"

    @property
    def ending(self):
        return self.endings[-1] if self.endings else None

    def hear(self, message):
        self.messages.append(message)
        if (question := question_on(message)) and question not in self.questions:
            self.questions.append(question)
        if message.chat_id == self.requester and (completion := COMPLETION.match(message.first_text)):
            self.endings.append(completion[1])

    async def play(self):
        self.world.stories.append(self)
        self._request()
        await until(lambda: self.thread)
        for index in range(self.question_count):
            await until(lambda: len(self.questions) > index)  # noqa: B023
            await self._decide(self.questions[index], last=index == self.question_count - 1)
        if not self.question_count and "cancel" in self.fate:
            self._cancel()
        if self.kind in ("new payee", "large") and await until(lambda: self.ending) in ("paid", "queued"):
            self.world.regular_payees.append(self.transfers[0][1:])

    def _request(self):
        if self.kind == "document":
            text = f"Jan Kowalski, PESEL {PESEL}, case {self.number} ".ljust(100 + self.number % 1500, ".")
            self._send("doc", len(text), f"/pseudonymize {text}")
        elif self.kind in ("refund", "shipment"):
            self.transfers = [(str(self.number), self.kind, "shop")]
            self._send(self.kind, self.number, f"/{self.kind} order={self.number}")
        else:
            self._request_payment(100 * BASE_EUR[self.kind] + self.number)

    def _request_payment(self, cents):
        if self.kind == "batch":
            amounts = [70_000] * self.random.randint(1, 4)
            for row, amount in enumerate([*amounts, cents - sum(amounts)]):
                self.transfers.append((_euros(amount), *_payee(10 * self.number + row)))
            sheet = "\n".join(map(",".join, [("Amount", "Payee", "Account"), *self.transfers]))
            self._send("pay", _euros(cents), "/pay", document=("batch.csv", sheet.encode()))
            return
        payee = _payee(10 * self.number)
        if self.kind == "small" and self.world.regular_payees:
            payee, self.question_count = self.random.choice(self.world.regular_payees[-50:]), 0
        self.transfers = [(_euros(cents), *payee)]
        self._send("pay", _euros(cents), "/pay {} EUR {} {}".format(*self.transfers[0]))

    def _send(self, prefix, mark, text, **options):
        self.world.by_mark[self.requester, prefix, str(mark)] = self
        self.world.send(self.requester, text, **options)

    def _cancel(self):
        self.cancelled_at = self.world.send(self.requester, f"/cancel {self.thread}").sent_at

    async def _decide(self, question, last):
        """Every vote is a plain approval, except the very last one that the thread needs."""
        *earlier, (group, _count) = self.steps
        for earlier_group, count in earlier:
            voters = self.random.sample(GROUPS[earlier_group], count)
            await asyncio.gather(*(self._vote(question, person, True) for person in voters))
        one, other = self.random.sample(GROUPS[group], 2)
        card = await self._card(question, one)
        await self._card(question, other)
        match self.fate if last else "approve":
            case "approve" | "reject" as verdict:
                await self._vote(question, one, verdict == "approve")
            case "approve and walk away" | "reject and walk away" as fate:
                self._tap(question, one, card, fate.startswith("approve"))
            case "approve three times":
                await asyncio.gather(*(self._vote(question, person, True) for person in (one, one, other)))
            case "approve, then reject" | "reject, then approve" as fate:
                await self._vote(question, one, fate.startswith("approve"))
                await self._vote(question, other, fate.startswith("reject"))
            case "approve, then cancel":
                await self._vote(question, one, True)
                await until(lambda: self.ending)
                self._cancel()
            case "approve against reject":
                first = self.random.random() < 0.5
                await asyncio.gather(self._vote(question, one, first), self._vote(question, other, not first))
            case "approve against cancel":
                asyncio.get_running_loop().call_later(self.random.uniform(0, 0.2), self._cancel)
                await asyncio.sleep(0.05)
                await self._vote(question, one, True)
            case "approve against expiry":
                self.left_waiting, night = True, self.world.nights
                await until(lambda: self.world.nights > night)
                await self._vote(question, one, True)
            case "cancel":
                self._cancel()
            case "approve one's own":  # with the data of an approver's button
                await self.world.insist(lambda: self._tap(question, self.requester, self.receipt, True))
                await self._vote(question, one, False)
            case "ignore":
                self.left_waiting = True

    def cards(self, question, person):
        return [m for m in self.messages if m.chat_id == person and question_on(m) == question]

    async def _card(self, question, person):
        return self.random.choice(await until(lambda: self.cards(question, person)))

    async def _vote(self, question, person, approves):
        card = await self._card(question, person)
        await self.world.insist(lambda: self._tap(question, person, card, approves), lambda: self.ending)

    def _tap(self, question, person, message, approves):
        card = next(card for card in self.messages if question_on(card) == question)
        data = card.button("Approve" if approves else "Reject")["callback_data"]
        self.votes.append(Vote(question, person, approves, tap := self.world.tap(person, message, data)))
        self.world.deeds["votes"] += 1
        return tap
