"""The demo's company: its people, its policy, and the real bot running for them."""

import asyncio
import time
from pathlib import Path
from typing import Literal, NamedTuple

from bot.app import running
from bot.demo.chats import Message
from bot.demo.provider import Provider
from bot.demo.samples import ACME_IBAN, COMPANY, COMPANY_IBAN
from bot.demo.telegram import Telegram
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
    def __init__(self, folder: Path, telegram: Telegram, provider: Provider) -> None:
        self.telegram = telegram
        self.provider = provider
        self.users = {person.id: telegram.user(person.id, person.name) for person in PEOPLE}
        self.rail: Rail = "provider"
        self.language = "en"
        self.bot_is_up = False
        self.days_skipped = 0
        self.folder = folder
        self._key = new_key()
        self._interrupted = asyncio.Event()
        self._closing = False
        (folder / "signoff.toml").write_text(POLICY, encoding="utf-8")
        (folder / ".env").write_text(f"ENCRYPTION_KEY={self._key}\n")  # for the terminal's commands

    async def run_bot(self) -> None:
        """Until `close`. The rail is a setting, so changing it restarts the bot on the same data."""
        while not self._closing:
            self._interrupted.clear()
            async with running(self._settings(), self.now):
                self.bot_is_up = True
                await self._interrupted.wait()
                self.bot_is_up = False

    def now(self) -> float:
        return time.time() + self.days_skipped * DAY_S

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
        """Let the bot learn the staff's names and one payee, then clear the phones."""
        staff = [self.users[person.id] for person in PEOPLE if person != SAM]
        for user in staff:
            user.send("/start")
        await self.telegram.until(
            lambda: all(user.chat.messages[-1].from_bot for user in staff), START_WITHIN_S
        )
        await self._put_payee_on_file()
        for user in staff:
            for message in user.chat.messages:
                message.deleted = True
        self.provider.charged.clear()

    async def _put_payee_on_file(self) -> None:
        """Only an approved payment makes a payee known, so play one through."""

        def cards() -> list[Message]:
            chats = [self.telegram.messages(manager.id) for manager in MANAGERS]
            return [message for chat in chats for message in chat if message.keyboard]

        def paid() -> bool:
            return "paid" in self.telegram.messages(ANNA.id)[-1].text.lower()

        self.users[ANNA.id].send(f"/pay 120 EUR Acme GmbH {ACME_IBAN} desk lamps")
        await self.telegram.until(lambda: len(cards()) == len(MANAGERS), START_WITHIN_S)
        self.users[BOB.id].tap(cards()[0], "Approve")
        await self.telegram.until(lambda: paid() and not cards(), START_WITHIN_S)

    def last_bank_file(self) -> bytes | None:
        sent = [message for user in self.users.values() for message in user.chat.messages if message.from_bot]
        for message in sorted(sent, key=lambda message: message.sent_at, reverse=True):
            if message.file and b"xsd:pain.001" in message.file.content:
                return message.file.content
        return None

    def _settings(self) -> Settings:
        provider = {"payment_url": self.provider.url, "payment_secret": self.provider.secret}
        return Settings.only(
            telegram_bot_token=self.telegram.token,
            telegram_api_url=self.telegram.url,
            telegram_pacing=False,
            data_dir=self.folder / "data",
            encryption_key=self._key,
            config_file=self.folder / "signoff.toml",
            admin_ids=_ids("admin"),
            approver_ids=_ids("approver"),
            requester_ids=_ids("requester"),
            payer_name=COMPANY,
            payer_iban=COMPANY_IBAN,
            retry_delay="2s",
            sweep_interval="500ms",
            **(provider if self.rail == "provider" else {}),
        )


def _ids(role: str) -> list[int]:
    return [person.id for person in PEOPLE if person.role == role]
