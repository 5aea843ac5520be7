"""A real `signoff run` between a slow Bot API server and a provider, and a stopwatch on the far side."""

import asyncio
import itertools
import statistics
import tempfile
import time
from contextlib import asynccontextmanager
from pathlib import Path

from schwifty import IBAN

from tests.office import Office
from tests.servers import Provider, Telegram

ROUND_TRIP_S = 0.05
_serial = itertools.count(1)


@asynccontextmanager
async def office(database_url=None, latency_s=ROUND_TRIP_S):
    with tempfile.TemporaryDirectory() as folder:
        async with Telegram(latency_s) as telegram, Provider() as provider:
            office = Office(telegram, provider, Path(folder), database_url)
            office.configure(approver_ids="21", flood_limit=10**6)
            try:
                yield office
            finally:
                await office.close()


def account(number):
    return str(IBAN.generate("DE", "37040044", f"{number:010}"))


def request():
    number = next(_serial)
    return f"/pay {2000 + number} Supplier {number}x {account(number)} invoice {number}"


async def rest():
    """Lets the bot get back to its long poll, as it is between two taps in real use."""
    await asyncio.sleep(0.2)


async def new_cards(office, count, text=request):
    seen = len(office.telegram.messages(office.bob.id))
    for _ in range(count):
        office.anna.phone.send(text())
    await office.until(lambda: len(office.telegram.messages(office.bob.id)) >= seen + count)
    await rest()
    return office.telegram.messages(office.bob.id)[seen:]


async def tap_to_done(office, cards, tells_requester=True):
    """Seconds until each card's payment is charged, the card is closed and the requester is told."""
    chat = office.telegram.messages(office.anna.id)
    told, charged = len(chat) + len(cards) * tells_requester, len(office.provider.charges) + len(cards)
    started = time.monotonic()
    for card in cards:
        office.bob.phone.tap(card, "Approve")
    await office.until(
        lambda: (
            len(office.provider.charges) >= charged
            and len(office.telegram.messages(office.anna.id)) >= told
            and not any(card.keyboard for card in cards)
        )
    )
    ends = [office.provider.calls[-1].time, *(card.edited_at for card in cards)]
    ends += [office.telegram.messages(office.anna.id)[-1].sent_at] if tells_requester else []
    await rest()
    return max(ends) - started


async def one_tap(office, times=15, **options):
    return statistics.median(
        [await tap_to_done(office, [card], **options) for card in await new_cards(office, times)]
    )


async def reply_time(office, person, text, reader=None, **options):
    """Seconds from a message to the first new message in the reader's chat."""
    chat_id = (reader or person).id
    message = person.phone.send(text, **options)
    seen = len(office.telegram.messages(chat_id))
    await office.until(lambda: len(office.telegram.messages(chat_id)) > seen)
    took = office.telegram.messages(chat_id)[seen].sent_at - message.sent_at
    await office.settled()
    await rest()
    return took


async def median_reply(office, person, text, times=7):
    return statistics.median([await reply_time(office, person, text) for _ in range(times)])


def row(name, *cells):
    print(f"{name:<44}" + "".join(f"{cell:>14}" for cell in cells), flush=True)


def ms(seconds):
    return "-" if seconds is None else f"{seconds * 1000:,.0f} ms"


def ratio(over, under):
    return "-" if over is None else f"{over / under:.2f}x"
