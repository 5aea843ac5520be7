"""A made-up company with the real bot running for it, and the demo's own people and policy."""

import asyncio
import re
import time
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from bot.demo.chats import Message
from bot.demo.provider import Provider
from bot.demo.samples import ACME_IBAN, COMPANY, COMPANY_IBAN
from bot.demo.telegram import Telegram
from bot.demo.users import User
from bot.durations import DAY_S
from bot.settings import Settings
from bot.store.vault import new_key

Rail = Literal["provider", "bank"]


class Person(NamedTuple):
    id: int
    name: str
    role: str
    title: str


ANNA = Person(11, "Anna", "requester", "requester")
BOB = Person(21, "Bob", "approver", "approver")
MAYA = Person(22, "Maya", "approver", "approver")
TOM = Person(23, "Tom", "approver", "approver")
EVA = Person(24, "Eva", "approver", "cfo")
OLA = Person(31, "Ola", "admin", "admin")
SAM = Person(41, "Sam", "stranger", "newcomer")
PEOPLE = [ANNA, BOB, MAYA, TOM, EVA, OLA, SAM]
MANAGERS = [BOB, MAYA, TOM]

POLICY = f"""
[groups]
managers = {[manager.id for manager in MANAGERS]}
cfo = [{EVA.id}]

[[payment.tiers]]
currency = "EUR"
above = 1000
steps = [{{ group = "managers" }}]

[[payment.tiers]]
currency = "EUR"
above = 10000
steps = [{{ group = "managers", approvals = 2 }}, {{ group = "cfo" }}]
confirm = true
escalate = {{ after = "2d", to = "cfo" }}

[[payment.tiers]]
currency = "PLN"
above = 4000
steps = [{{ group = "managers" }}]

[flows.order]
graph = "flows.order:graph"
"""
START_WITHIN_S = 60


class Office:
    """`folder` is a temporary one, for its data."""

    def __init__(self, folder: Path, telegram: Telegram, provider: Provider) -> None:
        self.telegram = telegram
        self.provider = provider
        self.people: list[Person] = []
        self.users: dict[int, User] = {}
        self.rail: Rail = "provider"
        self.language = "en"
        self.bot_is_up = False
        self.ahead_s: float = 0  # of the bot's clock
        self.folder = folder
        self._key = new_key()
        self._interrupted = asyncio.Event()
        self._closing = False
        self._greeted: set[int] = set()
        (folder / ".env").write_text(f"ENCRYPTION_KEY={self._key}\n")  # for the terminal's commands

    def employ(self, people: list[Person]) -> None:
        self.people = people
        self.users = {one.id: self.telegram.user(one.id, one.name, self.language) for one in people}

    async def run_bot(self) -> None:
        """Until `close`. The rail is a setting, so changing it restarts the bot on the same data."""
        from bot.app import running  # late: under `signoff dev`, another process needs it

        while not self._closing:
            self._interrupted.clear()
            async with running(Settings.only(**self.settings()), self.now):
                self.bot_is_up = True
                await self._interrupted.wait()
                self.bot_is_up = False

    def now(self) -> float:
        return time.time() + self.ahead_s

    def skip_day(self) -> None:
        self.ahead_s += DAY_S

    def close(self) -> None:
        self._closing = True
        self._interrupted.set()

    def use_rail(self, rail: Rail) -> None:
        if rail != self.rail:
            self.rail, self.bot_is_up = rail, False
            self._interrupted.set()

    def use_language(self, language: str) -> None:
        self.language = language
        for user in self.users.values():
            user.language = language
            # A bot learns a phone's language only from what that phone sends.
            user.send("/start")

    async def prepare(self) -> None:
        """Let the bot learn the names of those who are new, and take that off their phones."""
        new = [one.id for one in self.people if one.role != "stranger" and one.id not in self._greeted]
        greetings = [self.users[person_id].send("/start") for person_id in new]

        def answer(greeting: Message) -> Message | None:
            later = (one for one in greeting.chat.messages[greeting.id :] if one.from_bot)
            # Not a card that was waiting for them.
            return next((one for one in later if not re.match(r".*\w-\d", one.text)), None)

        for greeting in greetings:
            answered = await self.telegram.until(partial(answer, greeting), START_WITHIN_S)
            greeting.deleted = answered.deleted = True
            self._greeted.add(greeting.chat_id)

    def last_bank_file(self) -> bytes | None:
        sent = [message for user in self.users.values() for message in user.chat.messages if message.from_bot]
        for message in sorted(sent, key=lambda message: message.sent_at, reverse=True):
            if message.file and b"xsd:pain.001" in message.file.content:
                return message.file.content
        return None

    def settings(self) -> dict[str, object]:
        """For `Settings.only`, so that no real token, provider, port or data can get in."""
        provider = {"payment_url": self.provider.url, "payment_secret": self.provider.secret}
        return dict(
            telegram_bot_token=self.telegram.token,
            telegram_api_url=self.telegram.url,
            telegram_pacing=False,
            data_dir=self.folder / "data",
            encryption_key=self._key,
            admin_ids=self._ids("admin"),
            approver_ids=self._ids("approver"),
            requester_ids=self._ids("requester"),
            payer_name=COMPANY,
            payer_iban=COMPANY_IBAN,
            retry_delay="2s",
            sweep_interval="500ms",
            **(provider if self.rail == "provider" else {}),
        )

    def _ids(self, role: str) -> list[int]:
        return [person.id for person in self.people if person.role == role]


class DemoOffice(Office):
    def __init__(self, folder: Path, telegram: Telegram, provider: Provider) -> None:
        super().__init__(folder, telegram, provider)
        self.employ(PEOPLE)
        (folder / "signoff.toml").write_text(POLICY, encoding="utf-8")

    def settings(self) -> dict[str, object]:
        return super().settings() | {"config_file": self.folder / "signoff.toml"}

    async def prepare(self) -> None:
        """Let the bot learn one payee too, then clear the phones."""
        await super().prepare()
        await self._put_payee_on_file()
        for user in self.users.values():
            for message in user.chat.messages:
                message.deleted = True
        self.provider.charged.clear()

    async def _put_payee_on_file(self) -> None:
        """Only an approved payment makes a payee known, so play one through."""

        def cards() -> list[Message]:
            chats = [self.telegram.messages(manager.id) for manager in MANAGERS]
            return [message for chat in chats for message in chat if "Approve" in "".join(message.buttons)]

        def paid() -> bool:
            return "paid" in self.telegram.messages(ANNA.id)[-1].text.lower()

        self.users[ANNA.id].send(f"/pay 120 EUR Acme GmbH {ACME_IBAN} desk lamps")
        await self.telegram.until(lambda: len(cards()) == len(MANAGERS), START_WITHIN_S)
        self.users[BOB.id].tap(cards()[0], "Approve")
        await self.telegram.until(lambda: paid() and not cards(), START_WITHIN_S)
