"""No replay or fork pays twice, or pays what nobody approved."""

import pytest

from tests.office import ACME, OTHER, TIERS

REQUEST = f"/pay 1500 EUR Acme GmbH {ACME} invoice 17"
MOVES = ("/replay 1 -1", "/replay 1 2", "/fork 1 0 amount=1", "/fork 1 1 as=approve", "/fork 1 2 title=again")


async def refuses_every_move(office, state):
    for command in MOVES:
        reply = await office.ola.says(command)
        assert reply.text == f"pay-1 can't be run again or changed. It is: {state}."


@pytest.mark.parametrize(("fault", "state"), [(None, "paid"), ("lose", "sent, with no answer yet")])
async def test_a_payment_that_was_sent_is_never_run_again(office, fault, state):
    office.provider.fail(fault, times=3)
    await office.anna.says(REQUEST)
    early = await office.ola.says("/fork 1 1 amount=1200")
    await office.bob.approves("pay-1")

    await refuses_every_move(office, state)
    assert "moved on" in await office.ola.taps(early, "Confirm")

    await office.waits("1m")
    assert office.provider.charges == [("pay-1", "1500.00")]
    assert len({call.key for call in office.provider.calls}) == 1


async def test_a_payment_for_the_bank_is_never_run_again(closed_office):
    office = await closed_office.open_with_bank()
    await office.anna.says(REQUEST)
    await office.bob.approves("pay-1")
    await refuses_every_move(office, "queued")
    await office.ola.says("/bankfile")
    await refuses_every_move(office, "in a bank file")


@pytest.mark.parametrize("command", ["/fork 1 1 amount=12000", "/fork 1 1 amount=12000 as=approve"])
async def test_a_corrected_amount_goes_through_the_policy_afresh(closed_office, command):
    office = await closed_office.open(TIERS)
    await office.anna.says(REQUEST)
    old = office.bob.card()

    await office.ola.taps(await office.ola.says(command), "Confirm")

    assert "Withdrawn" in await office.bob.taps(old, "Approve")
    assert office.bob.card().text.startswith("12,000.00 EUR to Acme GmbH · pay-1\n⚠️ By Ola: Fork from step 1")
    for person in (office.bob, office.cleo, office.cfo):
        assert office.provider.calls == []
        await person.approves("pay-1")
    assert office.provider.charges == [("pay-1", "12000.00")]


async def test_the_bank_gets_only_the_corrected_amount(closed_office):
    office = await closed_office.open_with_bank()
    await office.anna.says(REQUEST)
    await office.bob.approves("pay-1")
    await office.anna.says("/cancel 1")
    await office.ola.taps(await office.ola.says("/fork 1 2 amount=1200"), "Confirm")
    await office.ola.says("/bankfile")
    assert not any(message.file for message in office.ola.inbox)

    await office.bob.approves("pay-1")
    await office.ola.says("/bankfile")

    (file,) = (message.file.content for message in office.ola.inbox if message.file)
    assert (file.count(b"<InstdAmt"), b"1200.00" in file, b"1500" in file) == (1, True, False)


async def test_an_approved_payment_on_hold_loses_its_approval_when_forked(office):
    await office.ola.says("/pause")
    await office.anna.says(REQUEST)
    await office.bob.approves("pay-1")

    await office.ola.taps(await office.ola.says(f"/fork 1 2 account={OTHER}"), "Confirm")
    await office.ola.says("/resume")

    assert office.provider.calls == []
    assert "new payee" in office.bob.card().text  # the first approval's account is off file again


async def test_a_rejected_payment_forked_below_the_threshold_still_needs_a_person(office):
    await office.has_paid()
    await office.anna.says(REQUEST)
    await office.bob.taps(office.bob.card(), "Reject")
    await office.ola.taps(await office.ola.says("/fork 2 1 amount=15"), "Confirm")
    assert office.provider.charges == [("pay-1", "7.00")]
    await office.bob.approves("pay-2")
    assert office.provider.charges[1:] == [("pay-2", "15.00")]


async def test_a_declined_payment_is_approved_again_and_sent_with_a_new_key(office):
    office.provider.fail(402)
    await office.anna.says(REQUEST)
    await office.bob.approves("pay-1")
    await office.ola.taps(await office.ola.says("/replay 1 2"), "Confirm")
    assert len(office.provider.calls) == 1
    await office.bob.approves("pay-1")
    assert office.anna.endings("pay-1") == ["declined", "paid"]
    assert office.provider.charges == [("pay-1", "1500.00")]


async def test_a_fork_can_change_only_the_payment_itself(office):
    await office.anna.says(REQUEST)
    for change, cause in {
        "needs_approval=false": "A payment has no needs_approval",
        "decision=approved": "A payment has no decision",
        "amount=-5": "more than zero",
        "account=DE89370400440532013001": "check digits",
    }.items():
        assert cause in (await office.ola.says(f"/fork 1 1 {change}")).text
    assert len(office.bob.cards()) == 1


async def test_a_replayed_payments_fresh_card_gives_only_the_latest_reason(closed_office):
    office = await closed_office.open_with_bank()
    await office.anna.says(REQUEST)
    await office.ola.taps(await office.ola.says("/replay 1 0"), "Confirm")
    await office.bob.approves("pay-1")
    await office.ola.taps(await office.ola.says("/payees"), "Remove")
    await office.bob.approves("pay-1")
    await office.ola.says("/revoke 21")
    warning = office.cleo.card().text.splitlines()[1]
    assert warning == "⚠️ Bob, who approved it, was revoked. By Ola: Replay from step 0"
