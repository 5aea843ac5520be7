"""A category has approvers of its own, and its payments are nobody else's business."""

import pytest

from bot.engine import threads
from bot.problems import SetupError
from flows.text import Refusal
from tests.office import POLISH

POLICY = """
groups = { hr = [11], board = [22], managers = [21] }
payment.tiers = [{ currency = "EUR", above = 1000, steps = [{ group = "managers" }] }]
payment.categories.payroll = { requesters = "hr", steps = [{ group = "board" }] }
"""


@pytest.fixture
async def office(closed_office):
    return await closed_office.open(POLICY)


async def pays_salary(office, person, amount="8000", category="payroll"):
    def start(tx):
        fields = {"amount": amount, "payee": "Jan Lis", "account": POLISH, "category": category}
        flow, origin = tx.flows["pay"], {"chat_id": person.id, "topic": None, "message_ids": []}
        threads.start(tx, flow, person.id, origin, flow.request(tx, fields))

    await office.engine.write(start)
    await office.settled()


async def test_only_its_own_approvers_get_it_however_small_and_whoever_stands_in(office):
    await office.cleo.says("/delegate 21 until 2027-12-31")
    for number, amount in enumerate(("8000", "5"), 1):
        await pays_salary(office, office.anna, amount)
        assert "in the category payroll" in office.cleo.card().text
        assert "other approvers" in (await office.bob.says(f"/approve {number}")).text
        assert "Jan Lis" not in (await office.bob.says(f"/status {number}")).text
        await office.cleo.approves(f"pay-{number}")
    assert len(office.provider.charges) == 2 and not office.bob.got("Jan Lis")


async def test_a_later_payment_to_that_person_needs_an_approver_who_learns_no_salary(office):
    await pays_salary(office, office.anna)
    await office.cleo.approves("pay-1")
    await office.adam.says(f"/pay 40 EUR Jan Lis {POLISH}")
    card = office.bob.card().text
    assert "on file for the category payroll" in card and "8,0" not in card


@pytest.mark.parametrize(("category", "cause"), [("payroll", "Only the group hr"), ("payrol", "no category")])
async def test_it_is_refused_to_others_and_if_misspelt(office, category, cause):
    with pytest.raises(Refusal, match=cause):
        await pays_salary(office, office.adam, category=category)


async def test_its_requesters_are_no_approvers(office):
    assert "approvers only" in (await office.anna.says("/pending")).text


async def test_a_fork_cannot_take_it_to_other_approvers(office):
    await pays_salary(office, office.anna)
    assert "can't be changed" in (await office.ola.says('/fork 1 0 category=""')).text
    await office.ola.taps(await office.ola.says("/fork 1 0 amount=7000"), "Confirm")
    assert "7,000.00" in office.cleo.card().text and office.bob.cards() == []


async def test_an_unknown_group_stops_the_start(closed_office):
    with pytest.raises(SetupError, match=r"payment\.categories\.payroll.*the group hrr"):
        await closed_office.open(POLICY.replace('"hr"', '"hrr"'))
