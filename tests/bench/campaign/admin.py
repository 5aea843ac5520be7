"""The admin, who repairs stuck threads truthfully and deals with the bank; and that bank."""

import asyncio
import re
import time
from collections import Counter, defaultdict
from xml.etree.ElementTree import fromstring

from tests.bench.campaign.world import ADMIN, THREAD, Effect, until

RETRIES = 3  # of a thread that can be settled instead
BY_HAND_SHARE = 0.15
BANK_ROUND_S = 0.5
REDRAW_S = 30
STATEMENT = "<Document><BkToCstmrStmt><Stmt>{}</Stmt></BkToCstmrStmt></Document>"
DEBIT = (
    '<Ntry><Amt Ccy="EUR">{amount}</Amt><CdtDbtInd>DBIT</CdtDbtInd><Sts>BOOK</Sts>'
    "<NtryDtls><TxDtls><Refs><EndToEndId>{reference}</EndToEndId></Refs></TxDtls></NtryDtls></Ntry>"
)


def _actions(message):
    buttons = [button for row in message.keyboard for button in row]
    return [button["callback_data"] for button in buttons if "callback_data" in button]


class Admin:
    def __init__(self, world):
        self.world = world
        self._files = {}  # by message id, which the bank takes once
        self._by_hand = set()
        self._retries = Counter()
        self._busy_with = defaultdict(asyncio.Lock)
        self._queue_grew = asyncio.Event()

    async def work(self):
        world = self.world
        world.spawn(self._collect())
        while True:
            message = await world.for_admin.get()
            text = message.first_text
            if "is stuck" in text:
                world.spawn(self._repair(message, THREAD.search(text)[0]))
            elif "ready for the bank" in text:
                if _actions(message) and world.random.random() < BY_HAND_SHARE:
                    world.spawn(self._tap(message, _actions(message)[0]))
                self._queue_grew.set()
            elif "Make the transfer once" in text:
                world.spawn(self._transfer_by_hand(message))
            elif text.startswith("Bank file"):
                world.spawn(self._upload(message))
            elif any(action.startswith("said:") for action in _actions(message)):  # it asks for Confirm
                world.spawn(self._tap(message, _actions(message)[0]))

    async def _tap(self, message, action):
        self.world.deeds[f"admin's {action.partition(':')[0]} taps"] += 1
        await self.world.insist(lambda: self.world.tap(ADMIN, message, action))

    async def _repair(self, alarm, thread):
        world = self.world
        actions = _actions(alarm)
        doubtful = [action.split(":")[1] for action in actions if action.startswith("went:")]
        async with self._busy_with[thread]:
            if not doubtful or (self._retries[thread] < RETRIES and world.random.random() < 0.5):
                self._retries[thread] += 1
                await asyncio.sleep(0.1 * self._retries[thread])
                await self._tap(alarm, f"retry:{thread}")
                return
            for reference in doubtful[:-1] or doubtful:  # the last of several stands for all
                if world.was_charged(reference):
                    await self._tap(alarm, f"went:{reference}")
                else:
                    world.refused.add(reference)
                    await self._tap(alarm, f"stayed:{reference}")
        # Settling one row can bring up buttons for another, in the message that was confirmed.
        offered = {f"went:{reference}:" for reference in doubtful}

        def more():
            about = (m for m in world.telegram.messages(ADMIN) if m.id > alarm.id and f"{thread}-" in m.text)
            return [m for m in about if {a for a in _actions(m) if re.fullmatch("went:.*:", a)} - offered]

        if await until(more, REDRAW_S):
            await self._repair(more()[-1], thread)

    async def _collect(self):
        while await self._queue_grew.wait():
            await asyncio.sleep(BANK_ROUND_S)
            self._queue_grew.clear()
            self.world.send(ADMIN, "/bankfile")

    async def _transfer_by_hand(self, message):
        """The same instructions twice are still one transfer."""
        if (reference := THREAD.search(message.first_text)[0]) in self._by_hand:
            return
        self._by_hand.add(reference)
        content = tuple(
            message.button(f"Copy {field}")["copy_text"]["text"] for field in ("amount", "payee", "account")
        )
        self.world.transfers.append(Effect("by hand", reference, content, time.monotonic()))
        await self._tap(message, message.button("Mark paid")["callback_data"])

    async def _upload(self, message):
        world = self.world
        document = fromstring(re.sub(rb' xmlns="[^"]*"', b"", message.file.content))
        message_id = document.findtext(".//MsgId")
        if self._files.get(message_id) == message.file.content:
            return
        self._files[message_id] = message.file.content
        debits = ""
        for transfer in document.iter("CdtTrfTxInf"):
            reference = transfer.findtext("PmtId/EndToEndId")
            content = tuple(map(transfer.findtext, ("Amt/InstdAmt", "Cdtr/Nm", "CdtrAcct/Id/IBAN")))
            world.transfers.append(Effect("bank file", reference, content, time.monotonic()))
            debits += DEBIT.format(amount=content[0], reference=reference)
        if world.random.random() < 0.25:
            await self._tap(message, _actions(message)[0])
            return
        for _copy in range(world.random.choice([1, 1, 2])):
            world.deeds["statements"] += 1
            world.send(ADMIN, "/statement", document=("statement.xml", STATEMENT.format(debits).encode()))
