"""The same operations on a small database and on a large one, and taps during a large purge."""

import asyncio
import sqlite3
import statistics
import time
from contextlib import closing

from bot.app import open_engine
from bot.engine.sweeps import Sweeps
from bot.store.sqlite import FILE_NAME
from tests.bench.speed import rig

PAYEES = 2000
KEEP = {"retention": "3650d", "remind_after": "3650d", "approval_timeout": "3650d", "sweep_interval": "30s"}


def multiply(path, template, first, count):
    """Copies a real thread's rows in every table, since making them one by one would take an hour."""
    new = "'pay-' || n"
    changes = {
        "threads": {"id": new, "number": "n"},
        "checkpoints": {},
        "writes": {},
        "questions": {"id": "n", "token": "'t' || n"},
        "audit": {"id": "-(100 * n + id)"},
        "sent": {"message_id": "-(100 * n + message_id)", "question_id": "iif(question_id, n, NULL)"},
        "payments": {
            "reference": new,
            "key": "'k' || n",
            "amount_minor": "amount_minor + n",
            "created_at": "created_at - n * 100",
            "paid_at": "paid_at - n * 100",
            "booked_at": "booked_at - n * 100",
            "account_hash": f"account_hash || (n % {PAYEES})",
            "payee_hash": f"payee_hash || (n % {PAYEES})",
        },
    }
    numbers = (
        f"WITH RECURSIVE s(n) AS (SELECT {first} UNION ALL SELECT n + 1 FROM s WHERE n < {first + count - 1})"
    )
    with closing(sqlite3.connect(path)) as db, db:
        for table, changed in changes.items():
            columns = [row[1] for row in db.execute(f"PRAGMA table_info({table})")]
            values = ", ".join(({"thread_id": new} | changed).get(name, f't."{name}"') for name in columns)
            owner = "id" if table == "threads" else "thread_id"
            db.execute(
                f"{numbers} INSERT INTO {table} SELECT {values} "
                f"FROM s CROSS JOIN {table} t WHERE t.{owner} = ?",
                [template],
            )
        db.execute(
            f"{numbers} INSERT INTO cards SELECT n, person_id, live FROM s CROSS JOIN cards "
            "WHERE question_id IN (SELECT id FROM questions WHERE thread_id = ?)",
            [template],
        )


async def stock(office, ended, waiting):
    """Leaves the bot stopped, on a database with that many threads."""
    await office.launch(**KEEP)
    first, _second = await rig.new_cards(office, 2)
    await rig.tap_to_done(office, [first])
    await office.query(lambda tx: tx.set_fact("last_thread", ended + waiting + 1000), write=True)
    await office.close()
    paid, unpaid = ("pay-1", "pay-2") if "pay-1" in first.text else ("pay-2", "pay-1")
    path = office.settings["data_dir"] / FILE_NAME
    await asyncio.to_thread(multiply, path, paid, 1000, ended)
    await asyncio.to_thread(multiply, path, unpaid, 1000 + ended, waiting)


async def start_up(office):
    """Seconds from the launch to the answer to a message that was already waiting."""
    launching = asyncio.create_task(office.launch(**KEEP))
    took = await rig.reply_time(office, office.anna, "/status 1")
    await launching
    return took


async def idle_sweep(office):
    async with open_engine(office.configure()) as engine:
        sweeps, times = Sweeps(engine), []
        for _ in range(21):
            started = time.monotonic()
            for sweep in (sweeps.retry, sweeps.chase, sweeps.purge):
                await sweep()
            times.append(time.monotonic() - started)
    return statistics.median(times)


async def measure(office):
    sweep, starts = await idle_sweep(office), []
    for _ in range(3):
        await office.close()
        starts.append(await start_up(office))
    return {
        "One tap to done": await rig.one_tap(office),
        "/pay to its card": statistics.median(
            [await rig.reply_time(office, office.anna, rig.request(), office.bob) for _ in range(7)]
        ),
        "/pending": await rig.median_reply(office, office.bob, "/pending"),
        "/history": await rig.median_reply(office, office.ola, "/history 1001"),
        "/threads": await rig.median_reply(office, office.ola, "/threads"),
        "/status": await rig.median_reply(office, office.anna, "/status"),
        "Start-up": statistics.median(starts),
        "An idle sweep": sweep,
    }


def pages(office):
    with closing(sqlite3.connect(office.settings["data_dir"] / FILE_NAME)) as db:
        total, free, size = (
            db.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("page_count", "freelist_count", "page_size")
        )
        (left,) = db.execute("SELECT count(*) FROM threads WHERE state = 'ended' AND purged = 0").fetchone()
    return total * size / 1e6, free * size / 1e6, left


async def purge(office, idle_s):
    cards = await rig.new_cards(office, 41)
    await office.close()
    before, _free, _left = pages(office)
    await office.launch(**KEEP | {"retention": "0s"})
    started, taps = time.monotonic(), []
    while (await asyncio.to_thread(pages, office))[2] > 100:
        if cards:
            taps.append(await rig.tap_to_done(office, [cards.pop()]))
        await asyncio.sleep(1)
    took, (after, free, _left) = time.monotonic() - started, pages(office)
    for _ in range(10):
        await rig.tap_to_done(office, await rig.new_cards(office, 50))
    rig.row(
        "One tap during the purge: median, worst",
        rig.ms(statistics.median(taps)),
        rig.ms(max(taps)),
        rig.ratio(statistics.median(taps), idle_s),
    )
    print(f"The purge took {took:.0f} s and freed {free:.0f} MB of {before:.0f} MB.")
    print(f"500 more payments then grew the file by {pages(office)[0] - after:.1f} MB.")


async def report(options):
    async with rig.office() as office:
        await stock(office, 100, 10)
        small = await measure(office)
    async with rig.office() as office:
        await stock(office, options.ended, options.ended // 10)
        large = await measure(office)
        rig.row("Ended and waiting threads", "100, 10", f"{options.ended}, {options.ended // 10}", "ratio")
        for name in small:
            rig.row(name, rig.ms(small[name]), rig.ms(large[name]), rig.ratio(large[name], small[name]))
        await purge(office, large["One tap to done"])
