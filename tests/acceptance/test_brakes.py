"""/pause, /cancel and /revoke wait behind nothing."""

import asyncio

import pytest

from bot.engine.run import claiming
from bot.store import tables
from tests.office import ACME


@pytest.fixture
async def office(office):
    await office.anna.says(f"/pay 1500 Acme GmbH {ACME}")
    return office


@pytest.fixture
async def slow_statement(office, monkeypatch):
    """Ola has sent a statement, which is read only once the event is set."""
    reading, may_finish = asyncio.Event(), asyncio.Event()

    async def read_slowly(*_arguments, **_options):
        reading.set()
        await may_finish.wait()
        return []

    monkeypatch.setattr(office.engine.processes, "run", read_slowly)
    office.ola.phone.send("/statement", document=("s.sta", b"a statement"))
    await reading.wait()
    return may_finish


@pytest.mark.parametrize("brake", ["/pause", "/cancel 1", "/revoke 21"])
async def test_a_brake_overtakes_its_senders_slow_work(office, slow_statement, brake):
    card = office.bob.card()
    approve = card.button("Approve")["callback_data"]
    office.ola.phone.send(brake)
    await office.until(
        lambda: office.ola.got("paused") or office.ola.got("cancelled") or office.ola.got("revoked")
    )
    office.bob.phone.tap(card, "", data=approve)
    slow_statement.set()
    await office.settled()
    assert office.provider.calls == []


async def test_a_resume_that_was_overtaken_does_not_undo_the_pause(office, slow_statement):
    for command in ("/pause", "/resume", "/pause"):
        office.ola.phone.send(command)
    await office.ola.gets("already paused")
    slow_statement.set()
    await office.bob.approves("pay-1")
    assert office.provider.calls == []
    assert office.ola.got("payments stay paused")


async def test_a_cancel_right_behind_its_request_still_finds_it(office):
    office.anna.phone.send(f"/pay 2500 Acme GmbH {ACME}")
    await office.anna.says("/cancel 2")
    assert office.anna.endings("pay-2") == ["cancelled"]


async def test_an_approved_payment_that_waits_for_a_free_place_can_be_cancelled(office, monkeypatch):
    monkeypatch.setattr(claiming, "RUNS_PER_FLOW", 1)
    await office.anna.says(f"/pay 2500 Acme GmbH {ACME}")
    office.provider.fail("hang")
    office.bob.phone.tap(office.bob.card("pay-1"), "Approve")
    await office.until(lambda: office.provider.calls)
    tap = office.bob.phone.tap(office.bob.card("pay-2"), "Approve")
    await office.until(lambda: tap.answer)
    office.anna.phone.send("/cancel 2")
    await office.anna.gets("pay-2", "cancelled")
    office.provider.release()
    await office.settled()
    assert office.provider.charges == [("pay-1", "1500.00")]


async def test_a_cancel_stops_the_rows_of_a_batch_that_have_not_left(office):
    rows = "".join(f"Acme GmbH,{ACME},{amount}\n" for amount in range(1, 13))
    await office.anna.says("/pay", document=("rows.csv", f"payee,account,amount\n{rows}".encode()))
    office.provider.fail("hang", times=8)
    office.bob.phone.tap(office.bob.card("pay-2"), "Approve")
    await office.until(lambda: len(office.provider.calls) == 8)
    office.anna.phone.send("/cancel 2")
    await office.anna.gets("had not left, and now won't: 4")
    office.provider.release()
    await office.settled()
    assert (len(office.provider.calls), office.anna.endings("pay-2")) == (8, ["done"])


@pytest.mark.parametrize("brake", ["/pause", "/cancel 1", "/revoke 21"])
async def test_a_brake_sent_while_the_bot_is_down_comes_before_what_is_due(office, brake):
    office.provider.fail((401, {}))
    await office.bob.approves("pay-1")
    await office.close()
    await office.query(lambda tx: tx.update(tables.threads, {"id": "pay-1"}, due_at=0), write=True)
    office.ola.phone.send(brake)
    office.telegram.fail("getUpdates", 502, times=2)  # so that it arrives well after the start

    await office.open()

    assert office.provider.charges == []


async def test_resume_as_a_reply_about_one_payment_lets_only_that_one_through(office):
    await office.ola.says("/pause")
    await office.anna.says(f"/pay 2500 Acme GmbH {ACME}")
    for card in office.bob.cards():
        await office.bob.taps(card, "Approve")
    await office.ola.says("/resume", reply_to=await office.ola.says("/threads"))
    await office.ola.says("/resume", reply_to=await office.ola.says("/status 2"))
    assert office.provider.charges == [("pay-2", "2500.00")]


@pytest.mark.parametrize(
    ("words", "revoked"),
    [
        ("21 stolen phone", True),
        ("Bob (21)", True),
        ("Bob", False),
        ("21 22", False),
        ("Bob, 22 payments", False),
    ],
)
async def test_a_hurried_revoke_works_or_says_that_nobody_was_revoked(office, words, revoked):
    await office.ola.says(f"/revoke {words}")
    assert bool(office.ola.got("revoked every role of user 21")) == revoked
    assert bool(office.ola.got("Nobody was revoked")) != revoked
