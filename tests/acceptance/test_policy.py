"""Tiers, steps and quorums decide who must sign, and in which order."""

import pytest

from bot.problems import SetupError
from tests.office import ACME, OTHER, POLISH, TIERS

LARGE = f"/pay 12500 Acme GmbH {ACME} fit-out"


@pytest.fixture
async def office(closed_office):
    return await closed_office.open(TIERS)


def asked(office, thread):
    return [p.name for p in (office.bob, office.cleo, office.dan, office.cfo) if p.cards(thread)]


async def test_steps_are_signed_in_order_and_each_person_counts_once(office):
    await office.anna.says(LARGE)
    assert asked(office, "pay-1") == ["Bob", "Cleo", "Dan"]
    assert "Needs: 2 from managers → 1 from cfo" in office.bob.card().text
    assert "other approvers" in (await office.cfo.says("/approve 1")).text

    bobs = office.bob.card()
    await office.bob.taps(bobs, "Approve", times=2)
    assert "already counted" in await office.bob.taps(bobs, "Approve")
    assert asked(office, "pay-1") == ["Cleo", "Dan"]
    dans = office.dan.card()
    await office.cleo.approves("pay-1")
    assert "other approvers" in await office.dan.taps(dans, "Approve")
    assert asked(office, "pay-1") == ["Frida"]
    assert "Bob ✓, Cleo ✓" in (await office.anna.says("/status 1")).text
    assert office.provider.calls == []

    await office.cfo.approves("pay-1")

    assert office.provider.charges == [("pay-1", "12500.00")]
    assert office.anna.endings("pay-1") == ["paid"]
    assert office.anna.got("Approved by Bob, Cleo, Frida")


async def test_one_rejection_ends_it_even_from_someone_who_has_signed(office):
    for thread, rejecter in (("pay-1", office.cfo), ("pay-2", office.bob)):
        await office.anna.says(LARGE)
        await office.bob.approves(thread)
        await office.cleo.approves(thread)
        await rejecter.says(f"/reject {thread} not in the budget")
        await office.cfo.says(f"/approve {thread}")
        assert office.anna.endings(thread) == ["rejected"]
        assert asked(office, thread) == []
    assert office.provider.calls == []


async def test_the_amount_and_currency_pick_the_tier(office):
    three = "Needs: 2 from managers → 1 from cfo"
    for number, (amount, needs) in enumerate(
        [
            ("5", "Needs: 1 from managers"),
            ("10000.00", "Needs: 1 from managers"),
            ("10000.01", three),
            ("100000.01", "Needs: 1 from cfo"),
            ("5 USD", three),
        ],
        1,
    ):
        await office.anna.says(f"/pay {amount} Firm{number} account:A{number}")
        assert needs in (await office.anna.says(f"/status {number}")).text


async def test_a_large_sum_takes_a_second_tap_and_leaves_one_card(office):
    await office.anna.says(f"/pay 250000 Acme GmbH {ACME}")
    card = office.cfo.card()
    assert "Not counted yet" in await office.cfo.taps(card, "Approve")
    first = office.cfo.inbox[-1]
    second = await office.cfo.says("/approve 1")
    assert office.provider.calls == []

    await office.cfo.taps(second, "Confirm")
    await office.cfo.taps(first, "Confirm")

    assert office.provider.charges == [("pay-1", "250000.00")]
    assert office.cfo.got("Account:") == [card]
    assert all("Approved by Frida" in m.text and not m.buttons for m in (card, first, second))


async def test_another_vote_leaves_an_open_confirmation_alone(closed_office):
    office = await closed_office.open(
        TIERS.replace('escalate = { after = "2d", to = "cfo" }', "confirm = true")
    )
    await office.anna.says(LARGE)
    await office.bob.approves("pay-1")
    await office.cleo.approves("pay-1")
    await office.bob.taps(office.bob.inbox[-1], "Confirm")
    assert office.cleo.inbox[-1].buttons == ["✅ Confirm"]
    await office.cleo.taps(office.cleo.inbox[-1], "Confirm")
    assert asked(office, "pay-1") == ["Frida"]


async def test_escalation_adds_people_and_never_lowers_the_quorum(office):
    await office.open(
        TIERS.replace('"managers" }]\n', '"managers" }]\nescalate = { after = "2d", to = "cfo" }\n')
    )
    await office.anna.says(LARGE)
    await office.anna.says(f"/pay 1500 Beta Ltd {OTHER}")
    await office.waits("47h")
    assert office.cfo.cards() == []
    await office.waits("1h")

    for thread in ("pay-1", "pay-2"):
        await office.cfo.taps(office.cfo.got(thread, "Escalated to cfo")[0], "Approve")
    await office.bob.says("/approve 1")
    assert office.provider.charges == [("pay-2", "1500.00")]
    await office.cleo.says("/approve 1")
    assert office.anna.endings("pay-1") == ["paid"]


async def test_someone_in_two_groups_is_kept_for_the_step_that_needs_them(closed_office):
    office = await closed_office.open(TIERS.replace("[21, 22, 23]", "[21, 22, 24]"))
    await office.anna.says(LARGE)
    assert asked(office, "pay-1") == ["Bob", "Cleo"]
    await office.ola.says("/revoke 22")
    await office.cfo.says("/approve 1")  # as a manager she would leave nobody for her own step
    link = (await office.ola.says("/invite approver")).text
    await office.cleo.says(f"/start {link.rpartition('=')[2]}")
    for person in (office.bob, office.cleo, office.cfo):
        await person.approves("pay-1")
    assert office.anna.endings("pay-1") == ["paid"]


async def test_a_quorum_out_of_reach_is_reported_at_once(office):
    await office.cfo.says(LARGE)
    for person in (office.cfo, office.ola):
        assert len(person.got("pay-1 can't be decided")) == 1
    for person in (office.bob, office.cleo, office.dan, office.cfo):
        await person.says("/approve 1")
    assert office.provider.calls == []


async def test_a_thread_keeps_its_steps_and_the_trail_names_its_policy(office):
    await office.anna.says(LARGE)
    former = office.engine.config.policy_id
    await office.open(approver_ids="21,22,23,24", toml="")
    await office.bob.gets("policy in my settings have changed")
    await office.anna.says(f"/pay 12500 Beta Ltd {POLISH}")
    for thread in ("pay-1", "pay-2"):
        await office.bob.approves(thread)
    assert office.provider.charges == [("pay-2", "12500.00")]
    await office.dan.approves("pay-1")
    await office.cfo.approves("pay-1")

    assert office.anna.endings("pay-1") == ["paid"]
    assert f"policy {former}" in (await office.ola.reads_steps(1)).text
    assert f"policy {former}" not in (await office.ola.reads_steps(2)).text


@pytest.mark.parametrize(
    ("right", "wrong", "named"),
    [
        ('[{ group = "cfo" }]', '[{ group = "board" }]', "tiers.*steps.*board is unknown"),
        ("approvals = 2", "approvals = 4", "tiers.*steps.*4 approvals"),
        ("confirm", "confrim", "tiers.*confrim"),
        ('to = "cfo"', 'to = "ceo"', "tiers.*escalate.*ceo"),
        ("[21, 22, 23]", "[21, 24]", "tiers.*more different people"),
        ("above = 100000", "above = 1000", "tiers.*a second tier"),
    ],
)
async def test_a_policy_that_cannot_work_stops_the_start(closed_office, right, wrong, named):
    with pytest.raises(SetupError, match=f"signoff.toml: payment.{named}"):
        await closed_office.open(TIERS.replace(right, wrong))
