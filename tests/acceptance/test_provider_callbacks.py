"""The provider says later what became of a payment."""

from datetime import UTC, datetime, timedelta

from tests.office import ACME
from tests.programs import Program, calls_back, open_with_api

ACCEPTED = (202, {"status": "pending"})


async def pays(office, amount, fault=None):
    if fault:
        office.provider.fail(fault)
    await office.anna.says(f"/pay {amount} Acme GmbH {ACME}")
    await office.bob.taps(office.bob.card(), "Approve")


async def says(office, *what, **options):
    status = (await calls_back(office, *what, **options)).status
    await office.settled()
    return status


async def test_only_a_fresh_signed_word_settles_a_payment_and_only_once(closed_office):
    office = await open_with_api(closed_office)
    for amount in (2001, 2002):
        await pays(office, amount, ACCEPTED)

    unsigned = await Program(office).call("POST", "/v1/payments/pay-1/outcome", json={"outcome": "paid"})
    assert unsigned.problem == (401, "webhook-signature")
    assert await says(office, "pay-1", "paid", secret="whsec_b3RoZXI=") == 401
    assert await says(office, "pay-1", "paid", at=datetime.now(UTC) - timedelta(minutes=6)) == 401
    assert (await calls_back(office, "pay-1", "sent")).problem == (422, "outcome")
    assert (await calls_back(office, "pay-1", "paid", reference="pay-2")).problem == (422, "reference")
    assert await says(office, "pay-9", "paid") == 404
    assert office.anna.endings("pay-1") == ["queued"]

    for id in ("first", "first", "second"):
        assert await says(office, "pay-1", "paid", id=id) == 200
    assert office.anna.endings("pay-1") == ["queued", "paid"]
    assert await says(office, "pay-2", "paid", id="first") == 409  # the same message, at another address

    assert await says(office, "pay-2", "declined", id="no", reason="account closed") == 200
    assert office.anna.endings("pay-2") == ["queued", "declined"]
    assert office.anna.got("account closed") and office.ola.got("The provider declined pay-2")

    await office.ola.taps(await office.ola.says("/replay pay-2 0"), "Confirm")
    office.provider.fail(ACCEPTED)
    await office.bob.approves("pay-2")
    assert await says(office, "pay-2", "declined", id="no", reason="account closed") == 200
    assert office.anna.endings("pay-2")[-1] == "queued"  # that was about the first attempt


async def test_a_contradiction_settles_nothing_and_alerts_the_admins_once(closed_office):
    office = await open_with_api(closed_office)
    await pays(office, 2001)
    await pays(office, 2002, 402)
    await office.anna.says(f"/pay 2003 Acme GmbH {ACME}")

    for reference, outcome in [("pay-1", "declined"), ("pay-2", "paid"), ("pay-3", "paid")] * 2:
        assert await says(office, reference, outcome) == 409
        assert len(office.ola.got("contradicts", reference)) == 1
    assert [office.anna.endings(f"pay-{n}") for n in (1, 2, 3)] == [["paid"], ["declined"], []]
    assert "can't be run again" in (await office.ola.says("/replay pay-2 0")).text

    await office.ola.confirms(office.ola.got("contradicts", "pay-1")[0], "Not sent")
    await office.ola.confirms(office.ola.got("contradicts", "pay-2")[0], "Mark paid")
    assert [office.anna.endings(f"pay-{n}")[-1] for n in (1, 2)] == ["declined", "paid"]


async def test_it_settles_a_call_that_got_no_answer_but_nothing_of_the_banks(closed_office):
    office = await open_with_api(closed_office)
    office.provider.fail("lose", times=3)
    await pays(office, 2001)
    assert await says(office, "pay-1", "paid") == 200
    await office.waits("1h")
    assert (office.anna.endings("pay-1"), len(office.provider.calls)) == (["paid"], 3)

    await office.anna.says(f"/pay 2002 Acme GmbH {ACME}")
    office.provider.fail("hang")
    office.bob.phone.tap(office.bob.card(), "Approve")
    await office.until(lambda: len(office.provider.charges) == 2)
    assert (await calls_back(office, "pay-2", "declined")).status == 503
    assert (await calls_back(office, "pay-2", "paid")).status == 200
    office.provider.release()
    await office.settled()
    assert office.anna.endings("pay-2") == ["paid"]

    await office.open_with_bank()
    await pays(office, 2003)
    await office.ola.says("/bankfile")
    assert await says(office, "pay-3", "paid") == 404
    await office.open(payment_url=office.provider.url, payment_secret=office.provider.secret)
    assert await says(office, "pay-3", "paid") == 409
    assert office.anna.endings("pay-3") == ["queued"]
