"""A small company for tests: the real bot, a Bot API server, a provider, and people with phones.

The bot runs in this process on a clock that tests can move, or as a real `signoff run`.
"""

import asyncio
import os
import re
import signal
import socket
import sys
import time
from contextlib import AsyncExitStack
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from sqlalchemy import NullPool, create_engine, func, select

from bot.app import running
from bot.demo.quiet import is_busy
from bot.durations import seconds
from bot.engine.sweeps import Sweeps
from bot.settings import Settings
from bot.store import tables
from bot.store.database import _migrate
from bot.store.opening import open_database, sqlite_path
from bot.store.transaction import Transaction
from bot.store.vault import new_key

ACME = "DE89370400440532013000"
OTHER = "GB29NWBK60161331926819"
POLISH = "PL61109010140000071219812874"
PESEL = "44051401359"
ENDING = re.compile(r"\b(paid|queued|scheduled|done|rejected|declined|cancelled|expired)\b", re.IGNORECASE)
PATIENCE_S = 40
FLOWS = Path(__file__).with_name("graphs.py")


@cache
def blank_database():
    """The migrations' result, made once: they would take a third of a short test's time."""
    with create_engine("sqlite://", poolclass=NullPool).connect() as connection:
        _migrate(connection, Settings.only())
        connection.commit()
        return connection.connection.serialize()


ORDERS = '[flows.order]\ngraph = "flows.order:graph"\nguard_time_travel = true\n'
TIERS = """
[groups]
managers = [21, 22, 23]
cfo = [24]

[[payment.tiers]]
currency = "EUR"
above = 1000
steps = [{ group = "managers" }]

[[payment.tiers]]
currency = "EUR"
above = 10000
steps = [{ group = "managers", approvals = 2 }, { group = "cfo" }]
escalate = { after = "2d", to = "cfo" }

[[payment.tiers]]
currency = "EUR"
above = 100000
steps = [{ group = "cfo" }]
confirm = true
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def bank_files(office):
    sent = (m.file for admin in (office.ola, office.adam) for m in admin.inbox if m.file)
    return [file.content for file in sent if file.name.endswith((".xml", ".pli"))]


class Person:
    def __init__(self, office, id, name, language="en"):
        self.office, self.id, self.name = office, id, name
        self.phone = office.telegram.user(id, name, language)

    @property
    def inbox(self):
        return [message for message in self.office.telegram.messages(self.id) if message.from_bot]

    def got(self, *words):
        """The bot's messages that now hold all these words."""
        return [message for message in self.inbox if all(word in message.text for word in words)]

    async def gets(self, *words):
        return (await self.office.until(lambda: self.got(*words)))[-1]

    def cards(self, thread=""):
        """Messages that can still be rejected."""
        about = self.got() if not thread else [m for m in self.inbox if re.search(rf"\b{thread}\b", m.text)]
        return [message for message in about if any("Reject" in label for label in message.buttons)]

    def card(self, thread=""):
        return self.cards(thread)[-1]

    def endings(self, thread):
        """The ending words that this person was sent about a thread, in order."""
        about = (m.first_text for m in self.inbox if re.search(rf"\b{thread}\b", m.first_text))
        return [word for text in about for word in {word.lower() for word in ENDING.findall(text)}]

    async def says(self, text="", **options):
        """Returns the last new message once everything has settled."""
        seen = len(self.inbox)
        self.phone.send(text, **options)
        await self.office.settled()
        return self.inbox[-1] if len(self.inbox) > seen else None

    async def taps(self, message, label, times=1, **options):
        """Returns the answer to the last tap."""
        taps = [self.phone.tap(message, label, **options) for _ in range(times)]
        await self.office.until(lambda: all(tap.answer is not None for tap in taps))
        await self.office.settled()
        return taps[-1].answer

    async def confirms(self, message, label):
        """Taps a button that asks for Confirm, and confirms if it does ask. Returns the last answer."""
        seen = len(self.inbox)
        answer = await self.taps(message, label)
        for prompt in self.inbox[seen:]:
            if any("Confirm" in button for button in prompt.buttons):
                answer = await self.taps(prompt, "Confirm")
        return answer

    async def reads_steps(self, thread):
        """The timeline that is behind the button under /history."""
        message = await self.says(f"/history {thread}")
        await self.taps(message, "Steps")
        return message

    async def approves(self, thread):
        return await self.taps(self.card(thread), "Approve")


class Office:
    def __init__(self, telegram, provider, folder, database_url):
        self.telegram, self.provider, self.folder = telegram, provider, folder
        self.anna = Person(self, 11, "Anna Nowak")
        self.adam = Person(self, 12, "Adam")
        self.bob = Person(self, 21, "Bob")
        self.cleo = Person(self, 22, "Cleo")
        self.dan = Person(self, 23, "Dan")
        self.cfo = Person(self, 24, "Frida")
        self.ola = Person(self, 31, "Ola")
        self.iga = Person(self, 41, "Iga")  # an accountant, where accountant_ids names her
        self.stranger = Person(self, 99, "Sam")
        self.settings = {
            "telegram_bot_token": telegram.token,
            "telegram_api_url": telegram.url,
            "telegram_pacing": False,
            "requester_ids": "11,12",
            "approver_ids": "21,22",
            "admin_ids": "31",
            "data_dir": folder / "data",
            "database_url": database_url,
            "encryption_key": new_key(),
            "payment_url": provider.url,
            "payment_secret": provider.secret,
            "payer_name": "Our Firm",
            "payer_iban": "DE02120300000000202051",
            "sweep_interval": "1h",
            "timezone": "UTC",
        }
        self.engine = None
        self.processes = []
        self.log = folder / "signoff.log"
        self._ahead_s = 0
        self._stack = AsyncExitStack()
        self._watched = None

    def clock(self):
        return time.time() + self._ahead_s

    def configure(self, toml=None, **settings):
        if toml is not None:
            self.settings["config_file"] = path = self.folder / "signoff.toml"
            path.write_text(toml)
        self.settings |= settings
        return Settings.only(**{name: value for name, value in self.settings.items() if value is not None})

    async def open(self, toml=None, **settings):
        """Starts the bot in this process, or restarts it with changed settings."""
        await self.close()
        chosen = self.configure(toml, **settings)
        if not chosen.database_url and not chosen.data_dir.exists():
            chosen.data_dir.mkdir(0o700, parents=True)
            sqlite_path(chosen).touch(0o600)
            sqlite_path(chosen).write_bytes(blank_database())
        self.engine = await self._stack.enter_async_context(running(chosen, self.clock))
        while not self.engine.database.worker_id:
            await asyncio.sleep(0.005)
        await self.until(lambda: self.telegram.commands(self.ola.id).get("history"))
        await self.settled()
        return self

    async def open_with_bank(self, toml=None, **settings):
        return await self.open(toml, payment_url=None, payment_secret=None, **settings)

    async def open_with_flow(self, name, options="", **settings):
        return await self.open(f'[flows.{name}]\ngraph = "{FLOWS}:{name}"\n{options}', **settings)

    def environment(self):
        own = {name.upper(): str(value) for name, value in self.settings.items() if value is not None}
        shared = {name: os.environ[name] for name in ("PATH", "SIGNOFF_TEST_SHOP") if name in os.environ}
        return {**shared, "HOME": str(self.folder), **own}

    async def launch(self, toml=None, *, command=(sys.executable, "-m", "bot"), env=None, **settings):
        """Starts a real `signoff run`, and returns it once it is up."""
        self.configure(toml, **{"sweep_interval": "200ms", **settings})
        with self.log.open("ab") as log:
            starts = self.log.read_text().count("is running")
            process = await asyncio.create_subprocess_exec(
                *command, "run", env=self.environment() | (env or {}), cwd=self.folder, stdout=log, stderr=log
            )
        self.processes.append(process)
        await self.until(
            lambda: process.returncode is not None or self.log.read_text().count("is running") > starts
        )
        assert process.returncode is None, self.log.read_text()
        return process

    async def command(self, *arguments, stdin=b"", command=(sys.executable, "-m", "bot"), env=None):
        """Runs a signoff command to its end: its status and all that it printed."""
        pipes = {"stdin": -1, "stdout": -1, "stderr": asyncio.subprocess.STDOUT}
        process = await asyncio.create_subprocess_exec(
            *command,
            *map(str, arguments),
            env=self.environment() | (env or {}),
            cwd=self.folder,
            **pipes,
        )
        output, _ = await process.communicate(stdin)
        return process.returncode, output.decode()

    async def kill(self, process=None):
        process = process or self.processes[-1]
        process.send_signal(signal.SIGKILL)
        await process.wait()

    async def close(self):
        for process in self.processes:
            if process.returncode is None:
                await self.kill(process)
        await self._stack.aclose()
        self.engine = self._watched = None

    async def until(self, condition):
        return await self.telegram.until(condition, timeout_s=PATIENCE_S)

    async def query(self, work, write=False):
        if not self.engine and not self._watched:
            self._watched = open_database(self.configure())
            self._stack.callback(self._watched.close)
        database = self.engine.database if self.engine else self._watched
        return await database.run(work, Transaction, write=write)

    async def thread(self, thread_id):
        return await self.query(lambda tx: tx.get(tables.threads, id=thread_id))

    def unfetched(self):
        return len(self.telegram.api.updates)

    async def settled(self):
        """Waits until every update is handled, no thread is due or running, and the outbox is empty."""
        async with asyncio.timeout(PATIENCE_S):
            while self.unfetched() or await self.query(is_busy):
                await asyncio.sleep(0.005)

    async def waits(self, duration):
        """Moves the bot's clock on, and runs each sweep."""
        self._ahead_s += seconds(duration)
        sweeps = Sweeps(self.engine)
        await sweeps.chase()
        await sweeps.retry()
        due = select(func.count()).where(tables.threads.c.due_at <= self.clock())
        async with asyncio.timeout(PATIENCE_S):
            while await self.query(lambda tx: tx.execute(due).scalar()):
                await asyncio.sleep(0.005)
        await self.settled()
        await sweeps.purge()

    async def reads_statement(self, *entries):
        """Ola sends an MT940 statement of entries such as ("D1500,00", "pay-1"). Returns the report."""
        today = datetime.fromtimestamp(self.clock(), UTC)
        lines = [f":61:{today:%y%m%d%m%d}{amount}NTRFNONREF\n:86:{words}" for amount, words in entries]
        text = "\n".join([":20:S\n:25:DE02120300000000202051\n:28C:1\n:60F:C270101EUR0,", *lines])
        await self.ola.says(
            "/statement", document=("statement.sta", f"{text}\n:62F:C270105EUR0,\n-\n".encode())
        )
        return self.ola.got("Statement read")[-1].text

    async def has_paid(self, payee="Acme GmbH", account=ACME):
        """Puts a payee on file the only way there is: by an approved payment."""
        await self.anna.says(f"/pay 7 {payee} {account}")
        await self.bob.taps(self.bob.card(), "Approve")

    def stored_bytes(self):
        return b"".join(path.read_bytes() for path in self.settings["data_dir"].glob("*") if path.is_file())
