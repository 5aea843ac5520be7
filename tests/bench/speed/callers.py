"""Taps while 1,000 programs wait on the API, and how soon the client commands start."""

import asyncio
import json
import resource
import statistics
import time

import aiohttp

from tests.bench.speed import rig, taps
from tests.office import free_port
from tests.programs import Program, finished

CALLERS = 1000
TAPS = 15


async def tap_times(office):
    answers = [await taps.answer_time(office, card) for card in await rig.new_cards(office, TAPS)]
    await office.settled()
    return statistics.median(answers), await rig.one_tap(office, TAPS)


async def client_time(ci, *arguments):
    async def once():
        started = time.monotonic()
        assert (await finished(await ci.runs(*arguments)))[0] == 0
        return time.monotonic() - started

    return statistics.median([await once() for _ in range(7)])


async def report(options):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(4 * CALLERS, hard), hard))
    async with rig.office() as office:
        await office.launch(sweep_interval="30s", api_port=free_port())
        ci = Program(office, (await office.command("token", "create", "ci", "--flows", "ask"))[1].strip())
        headers, unlimited = {"Authorization": f"Bearer {ci.token}"}, aiohttp.TCPConnector(limit=0)
        async with aiohttp.ClientSession(ci.url, headers=headers, connector=unlimited) as session:

            async def start(number):
                body = json.dumps({"flow": "ask", "input": {"question": f"Question {number}?"}})
                async with session.post(
                    "/v1/threads", data=body, headers={"Idempotency-Key": str(number)}
                ) as r:
                    return (await r.json())["id"]

            async def wait(thread):
                while True:
                    async with session.get(f"/v1/threads/{thread}?wait=30") as reply:
                        if (await reply.json())["state"] == "ended":
                            return time.monotonic()

            threads = await asyncio.gather(*map(start, range(CALLERS)))
            await office.until(lambda: len(office.telegram.messages(office.bob.id)) >= CALLERS)
            await office.settled()
            before = await tap_times(office)

            cards = await rig.new_cards(office, 5)
            waiters = [asyncio.create_task(wait(thread)) for thread in threads]
            rush = statistics.median([await taps.answer_time(office, card) for card in cards])
            await asyncio.sleep(3)
            waiting = await tap_times(office)
            card, tapped = office.bob.card(threads[0]), time.monotonic()
            office.bob.phone.tap(card, "Approve")
            woken = await waiters[0] - tapped
            for waiter in waiters:
                waiter.cancel()

        rig.row("", "nobody waits", f"{CALLERS} wait", "ratio")
        for name, idle, busy in zip(("A tap's answer", "One tap to done"), before, waiting, strict=True):
            rig.row(name, rig.ms(idle), rig.ms(busy), rig.ratio(busy, idle))
        rig.row(
            "A tap's answer as all of them connect",
            rig.ms(before[0]),
            rig.ms(rush),
            rig.ratio(rush, before[0]),
        )
        rig.row("From a tap to its caller's answer", "", rig.ms(woken))
        repeat = ("ask", "Question 0?", "--key", "0")
        rig.row("`signoff ask`, answered already, to its exit", rig.ms(await client_time(ci, *repeat)))
