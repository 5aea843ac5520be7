"""/history: the plain facts, then a short timeline, and a button for each step's state."""

import asyncio
import multiprocessing
import re

from bot.engine.travel import history
from tests.office import ACME, PATIENCE_S, PESEL

pytest_plugins = ["tests.shop"]
CUSTOMER = f'{{"name": "Jan Kowalski", "pesel": "{PESEL}"}}'


def lines(message):
    """Without the heading, the date and each line's time."""
    return [re.sub(r"^\d\d:\d\d:\d\d ", "", line) for line in message.text.splitlines()[2:]]


async def test_the_timeline_shows_people_steps_failures_and_branches(closed_office, shop):
    office = await closed_office.open_with_flow("refund", retry_limit=1)
    await office.anna.says(f"/refund amount=5 payload={CUSTOMER}")
    await office.bob.says(f"Is {PESEL} right?", reply_to=office.bob.card())
    shop.down = {"charge"}
    await office.bob.approves("refund-1")
    await office.ola.says("/retry 1")
    shop.down = set()
    await office.ola.taps(await office.ola.says("/fork 1 2 amount=7"), "Confirm")
    await office.cleo.approves("refund-1")

    assert lines(await office.ola.says("/history 1")) == [
        'Anna Nowak (11): Requested: refund amount=5 payload={"name": "[PERSON]", "pesel": "[PESEL]"}',
        "Bob (21): Commented: Is [PESEL] right?",
        "Bob (21): Approved",
        "Ola (31): Changed it, and ran it again: amount: 5 → 7",
        "Cleo (22): Approved",
        "Ended: ✅ done",
    ]
    timeline = await office.ola.reads_steps(1)

    assert lines(timeline) == [
        "Anna Nowak (11): Requested",
        "▸ step 0: start → look_up",
        "▸ step 1: look_up → review",
        "Question asked · Needs: 1 approver",
        "Bob (21): Commented: Is [PESEL] right?",
        "Bob (21): Approved",
        "▸ step 2: review → pay",
        "pay failed, attempt 1: ConnectionError: charge is down",
        "Stuck until an admin acts",
        "Ola (31): Asked for a retry",
        "pay failed, attempt 1: ConnectionError: charge is down",
        "Stuck until an admin acts",
        "Ola (31): Fork from step 2: amount: 5 → 7",
        "Question asked · Needs: 1 approver",
        "Cleo (22): Approved",
        "│ ▸ step 3: 🔀 branch 2 → pay",
        "│ ▸ step 4: pay → notify",
        "│ ▸ step 5: notify → end",
        "Ended: ✅ done",
    ]
    assert timeline.buttons == ["step 0", "step 1", "step 2", "step 3 🔀2", "step 4 🔀2", "step 5 🔀2"]

    await office.ola.taps(timeline, "step 2")
    failed = office.ola.inbox[-1].text
    assert failed.count("pay failed, attempt 1: ConnectionError") == 2
    assert "Changed:\nanswer: approved\nUnchanged:\namount: 5\n" in failed
    assert "name: [PERSON]\n  pesel: [PESEL]" in failed
    await office.ola.taps(timeline, "step 3")
    assert "Changed:\namount: 5 → 7\nUnchanged:" in office.ola.inbox[-1].text
    assert "admins only" in await office.bob.taps(timeline, "step 2")

    await office.ola.says("/forget 1")
    assert "were purged" in await office.ola.taps(timeline, "step 2")
    purged = await office.ola.reads_steps(1)
    assert ("Cleo (22): Approved" in purged.text, "right?" in purged.text, purged.buttons) == (
        True,
        False,
        [],
    )


async def test_a_date_stands_once_for_each_day_and_page(closed_office, shop):
    office = await closed_office.open_with_flow("refund")
    await office.anna.says("/refund amount=5")
    await office.waits("2d")
    await office.anna.says("/cancel 1")
    date = re.compile(r"^\d+ \w+ \d{4}$", re.MULTILINE)
    assert len(set(days := date.findall((await office.ola.reads_steps(1)).text))) == len(days) >= 2


async def test_a_long_history_comes_in_pages_with_every_step(closed_office, shop):
    office = await closed_office.open_with_flow("endless")
    await office.anna.says("/endless")
    page = await office.ola.reads_steps(1)
    first = page.buttons[:-1]

    await office.ola.taps(page, "Next")

    assert first + page.buttons[:-1] == [f"step {step}" for step in range(31)]
    assert re.match(r"endless-1 · stuck\n\d+ \w+ \d{4}\n", page.text)


async def test_a_payments_history_needs_no_detector_and_does_not_wait_for_the_writer(closed_office, shop):
    office = await closed_office.open_with_flow("refund")
    await office.anna.says(f"/refund amount=5 payload={CUSTOMER}")
    await office.bob.approves("refund-1")
    await office.anna.says(f"/pay 1500 Acme GmbH {ACME}")
    processes = multiprocessing.active_children()
    assert "step 1" in (await office.ola.reads_steps(2)).text
    assert set(multiprocessing.active_children()) <= set(processes)

    async with asyncio.TaskGroup() as tasks, asyncio.timeout(PATIENCE_S):
        tasks.create_task(office.engine.write(lambda tx: shop.call("write") or shop.gate.wait(PATIENCE_S)))
        await office.until(lambda: shop.calls("write"))
        found = await history.load(office.engine, "1", brief=True)
        shop.gate.set()
    assert len(found.checkpoints) == 6


async def test_a_payments_facts_say_that_it_needed_no_approval_and_outlast_the_purge(office):
    await office.has_paid()
    await office.anna.says("/pay 20 Acme GmbH for toner")
    await office.waits("32d")

    approved, unasked = [(await office.ola.says(f"/history {number}")).text for number in (1, 2)]

    assert "Bob (21): Approved" in approved and "no approval" not in approved
    assert re.search(
        r"20.00 EUR to Acme GmbH\nAccount: DE89.*\nFor: toner\nIt needed no approval.\nPaid on", unasked
    )
    assert not re.search("step|policy|purged", approved + unasked)
