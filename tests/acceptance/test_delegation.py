"""Choosing who stands in: by button, ahead of time, or by an admin."""

from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.chat.commands.delegating import read
from bot.store import tables
from flows.text import Reader, Refusal
from tests.office import ACME, TIERS

LARGE = f"/pay 12500 Acme GmbH {ACME}"
FOR_THE_CFO = f"/pay 200000 Acme GmbH {ACME}"


def in_days(office, days):
    return datetime.fromtimestamp(office.clock(), UTC).date() + timedelta(days=days)


async def test_a_delegate_is_picked_by_button_and_starts_later(closed_office):
    office = await closed_office.open(TIERS)
    frida, bob = office.cfo, office.bob
    await bob.says("/status")
    await office.anna.says(FOR_THE_CFO)
    menu = await frida.says("/delegate")
    assert menu.buttons == ["Bob (21)", "user 22", "user 23", "✖️ Never mind"]
    assert "too old" in await office.dan.taps(menu, "Bob")
    await frida.taps(menu, "Bob", times=2)
    await frida.taps(menu, "Start later")
    await office.open()
    assert "Tap a button" in (await frida.says("soon")).text
    menu = await frida.says(f"{in_days(office, 2):%d.%m.%Y}")
    assert "before its first" in (await frida.says(f"{in_days(office, 1)}")).text
    await frida.taps(menu, menu.buttons[1])
    assert office.ola.got("Bob (21) will stand in for Frida (24)") and not bob.cards()
    await office.ola.says("/language pl")
    assert "zastępstwo: Bob" in (await office.ola.says("/people")).text

    await office.waits("2d")
    assert "You sign for Frida" in bob.card().text and bob.got("Bob (21) stands in for Frida (24)")

    await frida.taps(await frida.says("/delegate"), "End the delegation")
    assert not bob.cards()


async def test_an_admin_can_set_a_delegate_but_gains_no_signature_by_it(closed_office):
    office = await closed_office.open(TIERS, admin_ids="31,23")
    ola, dan, bob, until = office.ola, office.dan, office.bob, f"until {in_days(office, 3)}"
    assert "admins only" in (await bob.says(f"/delegate 22 for 24 {until}")).text
    assert "can't give yourself" in (await dan.says(f"/delegate 23 for 24 {until}")).text
    assert "Someone else is away" in (await dan.says("/delegate")).buttons
    menu = await ola.says("/delegate")
    await ola.taps(menu, "24")
    await ola.taps(menu, "Bob")
    await ola.says(until)
    for person in (office.cfo, office.cleo, dan):
        assert person.got("Bob (21) stands in for", "Set by the admin Ola (31)")
    assert office.cfo.got("/delegate off")

    await ola.says(FOR_THE_CFO)
    assert not bob.cards() and ola.got("pay-1 needs someone who is away")
    await office.anna.says(FOR_THE_CFO)
    await bob.confirms(bob.card("pay-2"), "Approve")
    (vote,) = await office.query(lambda tx: tx.find(tables.audit, event="approved"))
    assert "as set by Ola (31)" in Reader().show(vote.detail)

    await ola.says(f"/delegate 21 for 24 from {in_days(office, 1)} {until}")
    await dan.says("/revoke 31")
    assert "Nobody stands in for" in (await dan.says("/delegate off for 24")).text


async def test_a_delegate_is_kept_for_the_step_that_only_they_can_fill(closed_office):
    office = await closed_office.open(TIERS)
    await office.cfo.says(f"/delegate 21 until {in_days(office, 3)}")
    await office.anna.says(LARGE)
    assert "waiting for other approvers" in (await office.bob.says("/approve 1")).text
    for person in (office.cleo, office.dan, office.bob):
        await person.approves("pay-1")
    assert office.anna.got("paid", "Cleo, Dan, Bob for Frida") and not office.ola.got("who is away")

    await office.dan.says(LARGE)  # now both of the other managers are needed in their own right
    assert office.bob.cards("pay-2")
    await office.bob.approves("pay-2")
    for person in (office.dan, office.cfo, office.ola):
        assert len(person.got("pay-2 needs someone who is away: Frida")) == 1


days = st.dates(date(2000, 1, 1), date(2999, 1, 1))


@given(st.integers(1, 10**12), st.integers(1, 10**12), days, days, st.permutations(range(4)))
def test_a_line_is_read_in_any_order(delegate, absent, first, last, order):
    parts = [f"{delegate}", f"For {absent}", f"od {first:%d.%m.%Y}", f"until  {last}"]
    wish = {"delegate": delegate, "absent": absent, "first": str(first), "last": str(last)}
    assert read(" ".join(parts[index] for index in order)) == wish


def test_a_line_that_is_unclear_is_not_read():
    for line in ("21 22", "21 off", "2027-02-01 2027-02-05", "21 until", "bob", "21x"):
        assert read(line) is None
    with pytest.raises(Refusal, match="no such date"):
        read("21 until 9999-12-31")
