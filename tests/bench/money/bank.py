"""The truth about the money: a bank that has orders and issues statements, and a provider in front of it."""

import asyncio
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from typing import NamedTuple
from xml.etree import ElementTree

from aiohttp import web

from bot.demo import provider
from bot.demo.loopback import hang_up

OUTSIDE = "a payment outside the bot"
KEY_MEMORY_S = 25 * 3600  # a little more than the manual asks of a provider


class Payment(NamedTuple):
    reference: str
    amount: Decimal
    payee: str
    account: str


@dataclass(eq=False)
class Order:
    payment: Payment
    way: str  # "provider", "file", "hand" or "outside"
    key: object = None  # the idempotency key, or the file's number
    state: str = "pending"  # then "done" or "refused", and after "done" perhaps "returned"
    debit_shown: bool = False  # to the bot, by a statement
    shown_at: int | None = None  # the step
    return_shown: bool = False
    blame: str | None = None  # whose fault it is that the bot doesn't count on this order

    @property
    def live(self):
        return self.state in ("pending", "done")


class Booking(NamedTuple):
    number: int
    order: Order
    is_debit: bool
    day: datetime


class Handover(NamedTuple):
    """The bot let a payment out of its hands. A call that fails makes no order."""

    payment: Payment
    way: str
    key: object
    order: Order | None


class Bank:
    def __init__(self, clock):
        self.clock = clock
        self.orders = []
        self.statements = []
        self._bookings = []

    def take(self, payment, way, key=None):
        self.orders.append(order := Order(payment, way, key))
        return order

    def of(self, reference):
        return [order for order in self.orders if order.payment.reference == reference]

    def having(self, state):
        return [order for order in self.orders if order.state == state]

    def settle(self, order, state):
        order.state = state
        if state != "refused":
            day = datetime.fromtimestamp(self.clock(), UTC)
            self._bookings.append(Booking(len(self._bookings), order, state == "done", day))

    def issue_statement(self):
        if fresh := self._bookings[sum(map(len, self.statements)) :]:
            self.statements.append(fresh)


def mt940(bookings):
    lines = [":20:S", ":25:DE02120300000000202051", ":28C:1", ":60F:C270101EUR0,"]
    for number, order, is_debit, day in bookings:
        amount = f"{order.payment.amount:.2f}".replace(".", ",")
        lines.append(f":61:{day:%y%m%d%m%d}{'D' if is_debit else 'RD'}{amount}NTRFNONREF//B{number}")
        lines.append(f":86:{order.payment.reference}")
    return "\n".join([*lines, ":62F:C270105EUR0,", "-", ""]).encode()


def payments_in(pain001):
    paths = ("{*}PmtId/{*}EndToEndId", "{*}Amt/{*}InstdAmt", "{*}Cdtr/{*}Nm", "{*}CdtrAcct//{*}IBAN")
    for transfer in ElementTree.fromstring(pain001).iterfind(".//{*}CdtTrfTxInf"):
        reference, amount, payee, account = map(transfer.findtext, paths)
        yield Payment(reference, Decimal(amount), payee, account)


class Provider(provider.Provider):
    """Keeps the manual's contract and no more: it forgets a key after a day."""

    FAULTS = ("decline", "accept", "lose", "lose", "drop", "500", "401", "contradict")

    def __init__(self, bank, dice):
        super().__init__()
        self.bank, self.dice = bank, dice
        self.fault_rate = 0.0
        self.calls = []  # (handover, fault), since they were last collected
        self._answers = {}  # by key: when it first came, and its status

    async def _pay(self, request, key, _raw, body):
        payment = Payment(body["reference"], Decimal(body["amount"]), body["payee"], body["account"])
        fault = self.dice.choice(self.FAULTS) if self.dice.random() < self.fault_rate else None
        since, status = self._answers.get(key, (0, None))
        order = None
        if fault not in ("drop", "500", "401") and self.bank.clock() - since > KEY_MEMORY_S:
            status = {"decline": 402, "accept": 202}.get(fault, 200)
            self._answers[key] = self.bank.clock(), status
            order = self.bank.take(payment, "provider", key) if status != 402 else None
            if status == 200:
                self.bank.settle(order, "done")
        self.calls.append((Handover(payment, "provider", key, order), fault))
        for _turn in range(self.dice.choice((0, 0, 60))):  # time for a brake to arrive during the call
            await asyncio.sleep(0)
        if fault in ("drop", "lose"):
            return hang_up(request)
        if fault in ("500", "401"):
            return web.Response(status=int(fault))
        if fault == "contradict":
            return provider.reply(200, "failed")
        return provider.reply(status, {200: "paid", 202: "pending", 402: "declined"}[status])
