"""Pacing, on an event loop whose clock jumps to the next timer."""

import asyncio
import selectors
import time

import pytest

from bot.chat.pacing import Pacer


@pytest.fixture
def send_all(monkeypatch):
    now = [0.0]

    class Jumping(selectors.DefaultSelector):
        def select(self, timeout=None):
            now[0] += (timeout or 0) + 1e-6
            return []

    def send_all(messages, pacer=None):
        """Takes (chat, urgency) pairs, and returns them with their times, in the order that they left."""
        sent = []

        async def send(pacer, chat_id, urgency):
            async with pacer.turn(chat_id, urgency):
                sent.append((chat_id, urgency, now[0]))

        async def burst():
            shared = pacer() if pacer else Pacer(enabled=True)
            await asyncio.gather(*(send(shared, *message) for message in messages))

        with monkeypatch.context() as patch:
            patch.setattr(time, "monotonic", lambda: now[0])
            loop = asyncio.SelectorEventLoop(Jumping())
            loop.run_until_complete(burst())
            loop.close()
        return sent

    return send_all


def busiest(times, period_s):
    return max(sum(start <= other < start + period_s for other in times) for start in times)


def test_a_burst_stays_inside_telegrams_limits(send_all):
    sent = send_all(
        [(chat_id, 0) for chat_id in (-1, *range(1, 60)) for _ in range(25 if chat_id < 3 else 5)]
    )
    times = {chat: [at for chat_id, _, at in sent if chat_id == chat] for chat in (-1, 1)}
    assert 25 <= busiest([at for *_, at in sent], 1) <= 30
    assert busiest(times[1], 1) <= 4
    assert busiest(times[1], 10) <= 13
    assert busiest(times[-1], 60) <= 20


def test_cards_overtake_reminders(send_all):
    sent = send_all([(1, 2)] * 10 + [(1, 0)] * 3)
    assert [urgency for _, urgency, _ in sent] == [2] * 3 + [0] * 3 + [2] * 7


def test_without_pacing_only_a_429_holds_a_chat(send_all):
    def held():
        pacer = Pacer(enabled=False)
        pacer.hold(1, 30)
        return pacer

    sent = send_all([(1, 0), (2, 0)] * 50, held)
    assert {(chat_id, round(at)) for chat_id, _, at in sent} == {(1, 30), (2, 0)}


@pytest.mark.parametrize("admitted", [False, True])
async def test_a_cancelled_waiter_holds_up_nobody(admitted):
    pacer = Pacer(enabled=True)

    async def send():
        async with pacer.turn(1, 0):
            pass

    async with pacer.turn(1, 0):
        cancelled, following = asyncio.create_task(send()), asyncio.create_task(send())
        await asyncio.sleep(0)  # both join the queue
        if not admitted:
            cancelled.cancel()
    cancelled.cancel()
    await asyncio.wait_for(following, 10)
