"""Everything outside the bot: its people, their chats, and the places where money and files arrive."""

import asyncio
import multiprocessing
import os
import re
import time
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from bot.store.vault import new_key

REQUESTERS = range(101, 121)
GROUPS = {"managers": [21, 22, 23], "cfo": [24, 25]}
ADMIN = 31
THREAD = re.compile(r"\b(?:pay|doc|refund|shipment)-\d+")
GLANCE_S = 0.05
ANSWER_WAIT_S = 2
REDELIVERED_SHARE = 0.05
NIGHT_S = 5 * 3600  # longer than APPROVAL_TIMEOUT and RETENTION
GRAPHS = Path(__file__).with_name("graphs.py")
POLICY = f"""
[groups]
managers = {GROUPS["managers"]}
cfo = {GROUPS["cfo"]}

[payment]
slice_window = "0s"

[[payment.tiers]]
currency = "EUR"
above = 1000000
steps = [{{ group = "managers" }}]

[[payment.tiers]]
currency = "EUR"
above = 5000000
steps = [{{ group = "managers", approvals = 2 }}, {{ group = "cfo" }}]

[flows.refund]
graph = "{GRAPHS}:refund"
inputs = ["order"]
group = "managers"

[flows.shipment]
graph = "{GRAPHS}:shipment"
inputs = ["order"]
group = "managers"
"""


class Effect(NamedTuple):
    """Something that can't be taken back."""

    where: str
    reference: str
    content: tuple | str  # a transfer's amount, payee and account, or a document's text
    at: float


async def until(condition, timeout_s=float("inf")):
    """The condition's first truthy value, or a falsy one when the time is up."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()) and time.monotonic() < deadline:
        await asyncio.sleep(GLANCE_S)
    return value


class World:
    def __init__(self, telegram, provider, shop, folder, database_url, random):
        self.telegram, self.provider, self.shop = telegram, provider, shop
        self.folder, self.database_url, self.random = folder, database_url, random
        approvers = [person for members in GROUPS.values() for person in members]
        self.people = {id: telegram.user(id, f"Person {id}") for id in (*REQUESTERS, *approvers, ADMIN)}
        self.clock_shift_s = multiprocessing.RawValue("d")  # every worker adds it to the time
        self.nights = 0
        self.stories = []
        self.by_mark, self.by_thread = {}, {}
        self.strays = []  # receipts for requests that nobody made
        self._unclaimed = defaultdict(list)  # a card can overtake its receipt
        self.for_admin = asyncio.Queue()
        self.regular_payees = []
        self.transfers = []  # by the bank
        self.refused = set()  # references that the provider declined, or the admin found unsent
        self.progress = 0
        self.faults, self.deeds = Counter(), Counter()
        self.tasks = None
        self._running = set()
        (folder / "exports").mkdir()
        (folder / "signoff.toml").write_text(POLICY)
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "TELEGRAM_BOT_TOKEN": telegram.token,
            "TELEGRAM_API_URL": telegram.url,
            "TELEGRAM_PACING": "false",
            "FLOOD_LIMIT": "100000",
            "REQUESTER_IDS": ",".join(map(str, REQUESTERS)),
            "ADMIN_IDS": str(ADMIN),
            "DATABASE_URL": database_url or "",
            "ENCRYPTION_KEY": new_key(),
            "APPROVAL_THRESHOLD": "1000000",
            "AUTO_PAY_LIMIT": "10000000000",
            "PAYER_NAME": "Our Firm",
            "PAYER_IBAN": "DE02120300000000202051",
            "EXPORT_DIR": str(folder / "exports"),
            "PAYMENT_TIMEOUT": "1s",
            "SWEEP_INTERVAL": "300ms",
            "RETRY_DELAY": "200ms",
            "RETRY_LIMIT": "2",
            "REMIND_AFTER": "30m",
            "APPROVAL_TIMEOUT": "4h",
            "RETENTION": "2h",
            "TIMEZONE": "UTC",
            "SHOP_URL": shop.url,
            "SHOP_SECRET": shop.secret,
        }

    def spawn(self, work):
        task = self.tasks.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return task

    def stop(self):
        for task in self._running:
            task.cancel()

    def pass_night(self):
        self.nights += 1
        self.clock_shift_s.value += NIGHT_S

    def send(self, person, text, **options):
        """Nobody sends a message twice, so a lost one stays lost."""
        return self._perhaps_redelivered(self.people[person].send(text, **options))

    def tap(self, person, message, data):
        return self._perhaps_redelivered(self.people[person].tap(message, "", data=data))

    async def insist(self, tap, pointless=lambda: False):
        """Taps again, ever less often, for as long as no tap gets an answer."""
        taps = [tap()]
        while not await until(
            lambda: pointless() or any(t.answer is not None for t in taps), ANSWER_WAIT_S * len(taps) ** 2
        ):
            self.deeds["tapped again"] += 1
            taps.append(tap())

    def _perhaps_redelivered(self, sent):
        if self.random.random() < REDELIVERED_SHARE:
            self.faults["Telegram redelivery"] += 1
            renumbered = self.random.random() < 0.5
            asyncio.get_running_loop().call_later(
                self.random.uniform(0, 2), lambda: self.telegram.redeliver(sent, new_update_id=renumbered)
            )
        return sent

    async def watch(self):
        """Sorts the bot's new messages by thread."""
        read = Counter()
        while True:
            for id, person in self.people.items():
                new, read[id] = person.chat.messages[read[id] :], len(person.chat.messages)
                for message in new:
                    if message.from_bot:
                        self._sort(message)
            await asyncio.sleep(GLANCE_S)

    def _sort(self, message):
        if message.chat_id == ADMIN:
            self.for_admin.put_nowait(message)
        if len(set(named := THREAD.findall(message.first_text))) != 1:
            return
        self.progress += message.chat_id != ADMIN
        if message.first_text.startswith("📨") and named[0] not in self.by_thread:
            # The last number in a receipt's title is its request's amount, length or order number.
            mark = re.findall(r"\d[\d,.]*", message.first_text.splitlines()[1])[-1].replace(",", "")
            story = self.by_mark.get((message.chat_id, named[0].partition("-")[0], mark))
            if story and not story.thread:
                story.thread, story.receipt, self.by_thread[named[0]] = named[0], message, story
            else:
                self.strays.append(message)
        self._unclaimed[named[0]].append(message)
        if story := self.by_thread.get(named[0]):
            for heard in self._unclaimed.pop(named[0]):
                story.hear(heard)

    def was_charged(self, reference):
        return any(charged == reference for charged, _amount in self.provider.charges)

    def effects(self):
        yield from self.transfers
        for where, server in (("provider", self.provider), ("shop", self.shop)):
            called_at = {id(call.body): call.time for call in server.calls}
            for body in server.charged:
                content = (body["amount"], body["payee"], body["account"])
                yield Effect(where, body["reference"], content, called_at[id(body)])
        for path in (self.folder / "exports").glob("doc-*"):
            age_s = time.time() - path.stat().st_mtime
            yield Effect("export", path.stem, path.read_text(), time.monotonic() - age_s)

    def write_chats(self):
        """One line for each message and tap, with the time of day as the bot's log has it."""
        lines = [
            (message.sent_at, f"{message!r} first: {message.first_text!r}")
            for person in self.people.values()
            for message in person.chat.messages
        ]
        for tap in self.telegram.api.taps.values():
            query = tap.update["callback_query"]
            on = THREAD.findall(query["message"].get("text", ""))[:1]
            lines.append((tap.sent_at, f"{query['from']['id']} taps {query['data']} {on}: {tap.answer!r}"))
        lines += [(call.time, f"provider is called: {call.body}") for call in self.provider.calls]
        lines += [(effect.at, repr(effect)) for effect in self.effects()]
        epoch = time.time() - time.monotonic()
        with (self.folder / "chats.log").open("w") as file:
            for at, line in sorted(lines):
                print(time.strftime("%X", time.localtime(epoch + at)), line, file=file)
