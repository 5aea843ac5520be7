"""People and threads for a test to act through. Each call returns once the bot has nothing left to do."""

from pathlib import Path
from typing import Self

from bot.demo.chats import Message
from bot.demo.office import Person
from bot.demo.refusals import Json
from bot.demo.testing.bot import Bot
from bot.durations import seconds
from bot.engine.core import Tx
from bot.store import tables
from bot.store.shapes import Ending, ThreadState
from flows.text import Reader

type Upload = tuple[str, bytes]  # a file's name and content


class Phone:
    """One person's chat with the bot."""

    def __init__(self, bot: Bot, person: Person) -> None:
        self._bot, self._user = bot, bot.office.users[person.id]
        self.id, self.name = person.id, person.name

    def __repr__(self) -> str:
        return f"<{self.name} ({self.id})>"

    @property
    def messages(self) -> list[Message]:
        """What the bot has sent them, oldest first."""
        return [message for message in self._user.chat.messages if message.from_bot and not message.deleted]

    def send(
        self, text: str, *, file: Upload | None = None, reply_to: Message | None = None
    ) -> list[Message]:
        """Returns the messages that they then got."""
        sent = self._bot.act(lambda: self._user.send(text, document=file, reply_to=reply_to))
        return [message for message in self.messages if message.id > sent.id]

    def tap(self, message: Message, label: str) -> str:
        """Taps the button whose label holds `label`. Returns the notice that Telegram would flash."""
        return self._bot.act(lambda: self._user.tap(message, label)).answer or ""


class Thread:
    """One request, as it stands whenever it is read. Its methods act for whoever is asked."""

    def __init__(self, office: Office, bot: Bot, thread_id: str) -> None:
        self._office, self._bot = office, bot
        self.id = thread_id

    def __repr__(self) -> str:
        return f"<{self.id}: {self.ending or self.state}{self.error and f', {self.error}'}>"

    @property
    def _row(self) -> tables.Thread:
        return self._bot.read(lambda tx: tx.one(tables.threads, id=self.id))

    @property
    def state(self) -> ThreadState:
        return self._row.state

    @property
    def ending(self) -> Ending | None:
        return self._row.ending

    @property
    def error(self) -> str:
        """Why it is retrying or stuck, as the admins are told."""
        return Reader().show(self._row.note or "")

    @property
    def messages(self) -> list[Message]:
        """What its requester was sent about it, oldest first."""
        chat_id = self._row.requester_id
        sent = self._bot.read(lambda tx: tx.find(tables.sent, thread_id=self.id, chat_id=chat_id))
        ids = {row.message_id for row in sent}
        return [message for message in self._office.phone(chat_id).messages if message.id in ids]

    @property
    def result(self) -> str:
        """The last words that its requester got."""
        return next(message.text for message in reversed(self.messages) if not message.file)

    @property
    def cards(self) -> list[Message]:
        """One for each open question, oldest first, on the phone of someone whose turn it is."""
        return list(self._bot.read(self._cards).values())

    @property
    def card(self) -> Message:
        if not (cards := self.cards):
            raise AssertionError(f"{self!r} has no open card")
        return cards[0]

    def _cards(self, tx: Tx) -> dict[int, Message]:
        cards: dict[int, Message] = {}
        for question in sorted(tx.find(tables.questions, thread_id=self.id, state="open")):
            asked = {row.person_id for row in tx.find(tables.cards, question_id=question.id, live=True)}
            asked -= {vote.voter_id for vote in tx.find(tables.votes, question_id=question.id)}
            for sent in sorted(tx.find(tables.sent, thread_id=self.id, question_id=question.id)):
                message = self._bot.office.users[sent.chat_id].chat.find(sent.message_id)
                if sent.chat_id in asked and message and message.keyboard:
                    cards.setdefault(question.id, message)
        return cards

    def approve(self) -> None:
        """Collects every signature that the oldest open question needs."""
        question = next(iter(self._bot.read(self._cards)), 0)
        card: Message | None = self.card
        while card:
            notice, tapped = self._tap(card, "Approve"), card
            if (card := self._bot.read(self._cards).get(question)) is tapped:
                raise AssertionError(f"Approve didn't count: {notice}")

    def reject(self) -> None:
        self.choose("Reject")

    def choose(self, label: str) -> None:
        """Taps any button of the oldest open question."""
        self._tap(self.card, label)

    def answer(self, text: str) -> None:
        """Replies to the oldest open question or else to the result, for an agent's next turn."""
        message = (self.cards or self.messages[-1:])[0]
        phone = self._office.phone(message.chat_id)
        self._confirm(phone, phone.send(text, reply_to=message))

    def _tap(self, card: Message, label: str) -> str:
        phone = self._office.phone(card.chat_id)
        seen = len(phone.messages)
        notice = phone.tap(card, label)
        self._confirm(phone, phone.messages[seen:])
        return notice

    def _confirm(self, phone: Phone, new: list[Message]) -> None:
        cards = self.cards  # the next question may have a Confirm of its own
        for message in new:
            if message not in cards and "✅ Confirm" in message.buttons:
                phone.tap(message, "✅ Confirm")


class Office:
    def __init__(self, config_file: Path, folder: Path) -> None:
        self._bot = bot = Bot(config_file, folder)
        self._phones = {person.id: Phone(bot, person) for person in bot.office.people}
        requesters, self.approvers, admins = (
            [self._phones[person.id] for person in bot.office.people if person.role == role]
            for role in ("requester", "approver", "admin")
        )
        self.requester, self.admin = requesters[0], admins[0]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bot.close()

    @property
    def patience_s(self) -> float:
        """How long one call may wait for the bot."""
        return self._bot.patience_s

    @patience_s.setter
    def patience_s(self, patience_s: float) -> None:
        self._bot.patience_s = patience_s

    @property
    def charges(self) -> list[Json]:
        """The payments that the stand-in provider has made."""
        return self._bot.office.provider.charged

    def phone(self, person_id: int) -> Phone:
        """Everyone in signoff.toml's groups has one."""
        if person_id not in self._phones:
            raise LookupError(f"Nobody has the id {person_id}. The office has {list(self._phones.values())}")
        return self._phones[person_id]

    def start(self, command: str, *, file: Upload | None = None, by: Phone | None = None) -> Thread:
        """Sends a request. If that starts no thread, it fails with what the bot said."""

        def last_number(tx: Tx) -> int:
            return int(tx.fact("last_thread", 0))

        before = self._bot.read(last_number)
        answers = (by or self.requester).send(command, file=file)
        if not (thread := self._bot.read(lambda tx: tx.get(tables.threads, number=before + 1))):
            raise AssertionError(f"{command} started nothing: {' '.join(answer.text for answer in answers)}")
        return Thread(self, self._bot, thread.id)

    def skip(self, duration: str) -> None:
        """Moves the bot's clock on, by "2d" say, and runs the retries and expiries that fall due."""
        self._bot.skip(seconds(duration))
