"""A real process is killed or stopped, and the next one carries on."""

import asyncio
import signal

import pytest

from tests.office import ACME

pytestmark = pytest.mark.slow
REQUEST = f"/pay 1500 Acme GmbH {ACME}"


async def test_a_kill_while_waiting_and_inside_the_pay_node_heals(closed_office):
    office = closed_office
    await office.launch()
    await office.anna.says(REQUEST)
    await office.kill()
    office.provider.fail("hang")
    office.bob.phone.tap(office.bob.card(), "Approve")
    await office.launch()
    await office.until(lambda: office.provider.charges)
    await office.kill()

    await office.launch()
    await office.anna.gets("paid")

    assert office.provider.charges == [("pay-1", "1500.00")]
    assert len(office.provider.calls) == 2
    assert office.anna.endings("pay-1") == ["paid"]


async def test_a_stop_signal_ends_it_cleanly_even_during_a_call(closed_office):
    office = closed_office
    process = await office.launch()
    await office.anna.says(REQUEST)
    office.provider.fail("hang")
    office.bob.phone.tap(office.bob.card(), "Approve")
    await office.until(lambda: office.provider.charges)

    process.send_signal(signal.SIGINT)
    assert await asyncio.wait_for(process.wait(), 10) == 0

    await office.open()
    assert office.anna.endings("pay-1") == ["paid"]
    assert "failed" not in (await office.ola.reads_steps(1)).text
