"""The course of a campaign: stormy days, each ended by a night, and then a calm run."""

import asyncio
import random
import sys
import time
from collections import Counter

from tests.bench.campaign import checks
from tests.bench.campaign.admin import Admin
from tests.bench.campaign.faults import Faults
from tests.bench.campaign.stories import deal
from tests.bench.campaign.workers import Workers
from tests.bench.campaign.world import World, until
from tests.servers import Provider, Telegram

AT_ONCE = 60
PLACE_HELD_S = 30  # so that lost requests can't take every place
LAST_WORDS_S = 1


async def run(options, folder, database_url):
    """Prints the figures, and returns the violations."""
    began = time.monotonic()
    async with Telegram() as telegram, Provider() as provider, Provider() as shop:
        world = World(telegram, provider, shop, folder, database_url, random.Random(options.seed))
        workers = Workers(world, options)
        faults = Faults(world, workers)
        try:
            async with asyncio.TaskGroup() as world.tasks:
                world.spawn(world.watch())
                world.spawn(Admin(world).work())
                await _storm(world, workers, faults, options)
                await _calm(world, workers, options)
                world.stop()
        finally:
            workers.close()
    _report(world, workers, options, time.monotonic() - began)
    if violations := [*workers.crashes, *checks.violations(world)]:
        world.write_chats()
    return violations


async def _storm(world, workers, faults, options):
    world.spawn(workers.supervise())
    troubling = world.spawn(faults.storm())
    at_once = min(AT_ONCE, 1 + options.threads // 2)
    places = asyncio.Semaphore(at_once)

    async def hold_place(story):
        await until(lambda: story.endings or story.left_waiting, min(PLACE_HELD_S, options.patience))
        workers.progress += 1
        places.release()

    for number, story in enumerate(deal(world, options.threads, random.Random(options.seed))):
        if number and not number % workers.day_threads:
            await _end_day(world, options.patience)
            print(f"{number} threads, {workers.kills} kills", file=sys.stderr)
        await places.acquire()
        await until(lambda: workers.keep_up_with(number - at_once))  # noqa: B023
        world.spawn(story.play())
        world.spawn(hold_place(story))
    await until(lambda: workers.progress == options.threads and workers.kills >= options.kills)
    troubling.cancel()
    await asyncio.wait([troubling])


async def _calm(world, workers, options):
    await until(lambda: workers.are_up or workers.crashes)
    await _end_day(world, options.patience)
    await _while_progressing(world, lambda: not any(map(checks.loose_end, world.stories)), options.patience)
    await asyncio.sleep(LAST_WORDS_S)  # a contradiction may still be on its way


async def _end_day(world, patience_s):
    """The night waits for every decision to take effect, or an expiry would hide a lost one."""
    await _while_progressing(
        world, lambda: all(story.endings or story.left_waiting for story in world.stories), patience_s
    )
    world.pass_night()


async def _while_progressing(world, finished, patience_s):
    seen, since = world.progress, time.monotonic()
    while not finished() and time.monotonic() - since < patience_s:
        await asyncio.sleep(0.2)
        if world.progress != seen:
            seen, since = world.progress, time.monotonic()


def _listed(counts):
    return ", ".join(f"{name} {count}" for name, count in sorted(counts.items())) or "none"


def _report(world, workers, options, took_s):
    stories, hit = world.stories, +workers.kills_at
    database = "PostgreSQL" if world.database_url else "SQLite"
    print(f"seed {options.seed}, {database}, workers: {options.workers}, {took_s:.0f} s")
    print(f"threads: {len(world.by_thread)} ({_listed(Counter(story.kind for story in stories))})")
    print(f"endings: {_listed(Counter(story.ending or 'none' for story in stories))}")
    print(f"effects: {_listed(Counter(effect.where for effect in world.effects()))}")
    print(f"kills: {workers.kills} ({hit.total()} at commit points, the others at random)")
    print(f"commit points: {len(hit)} hit, of {len(workers.kills_at)} passed")
    print(f"faults: {_listed(world.faults)}")
    print(f"people: {_listed(world.deeds)}")
    print(f"repeated completion messages: {sum(checks.repeats(story) for story in stories)}")
    if options.points:
        for point, kills in sorted(workers.kills_at.items()):
            print(f"{kills:5} {point}")
