"""A payment can be debited and returned more than once, and statements come in any order."""

import pytest

from tests.office import ACME

DEBIT, RETURN, SECOND_DEBIT = ("D1500,00", "pay-1"), ("RD1500,00", "pay-1"), ("D1500,00", "pay-1 again")


@pytest.fixture
async def office(closed_office):
    """Has pay-1 in a bank file."""
    office = await closed_office.open_with_bank()
    await office.anna.says(f"/pay 1500 Acme GmbH {ACME}")
    await office.bob.approves("pay-1")
    await office.ola.says("/bankfile")
    return office


async def files_again(office):
    await office.ola.confirms(await office.ola.says("/status 1"), "Back to the queue")
    await office.ola.says("/bankfile")


async def replays(office):
    await office.ola.confirms(await office.ola.says("/replay 1 0"), "Confirm")
    await office.bob.approves("pay-1")
    await office.ola.says("/bankfile")


async def cannot_be_replayed(office):
    return "can't be run again" in (await office.ola.says("/replay 1 0")).text


async def test_of_two_debits_one_return_leaves_it_paid(office):
    assert "debited before" in await office.reads_statement(DEBIT, SECOND_DEBIT)
    assert "not all of that has come back" in await office.reads_statement(RETURN)
    assert office.anna.endings("pay-1") == ["queued", "paid"]
    assert await cannot_be_replayed(office)


async def test_a_debit_after_a_return_is_paid(office):
    await office.reads_statement(DEBIT, RETURN)
    await office.reads_statement(SECOND_DEBIT)
    assert office.anna.endings("pay-1") == ["queued", "declined", "paid"]
    assert await cannot_be_replayed(office)


async def test_the_first_transfers_return_does_not_end_the_second(office):
    await files_again(office)
    assert "can't tell which transfer came back" in await office.reads_statement(DEBIT, RETURN)
    assert office.anna.endings("pay-1") == ["queued"]
    assert await cannot_be_replayed(office)

    await office.reads_statement(SECOND_DEBIT)
    assert office.anna.endings("pay-1") == ["queued", "paid"]


async def test_an_admin_says_whether_a_payment_that_went_twice_and_came_back_once_has_arrived(office):
    await files_again(office)
    await office.reads_statement(DEBIT)
    await office.reads_statement(RETURN)
    assert await cannot_be_replayed(office)

    await office.ola.confirms(office.ola.got("pay-1 may not have arrived")[0], "Not sent")
    assert office.anna.endings("pay-1") == ["queued", "paid", "declined"]


async def test_a_debit_that_is_read_after_its_return_does_not_settle_a_replay(office):
    await office.reads_statement(RETURN)
    await replays(office)
    assert "the transfer that came back" in await office.reads_statement(DEBIT)
    assert office.anna.endings("pay-1") == ["queued", "declined", "queued"]

    await office.reads_statement(SECOND_DEBIT)
    assert office.anna.endings("pay-1")[-1] == "paid"
