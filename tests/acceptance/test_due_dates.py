"""A payment waits for its day on either rail, and people hear of it in time."""

import re

from tests.office import ACME, OTHER, POLISH, bank_files
from tests.payment_runs import approved, calendar, payment, reaches, requests
from tests.terminal import lose_the_disk, succeeds


def acme(amount, due=None, **fields):
    return payment(amount, "Acme GmbH", ACME, due=due, **fields)


def charged(office):
    return [reference for reference, _amount in office.provider.charges]


def filed(data):
    """Each reference with its day of execution."""
    blocks = data.decode().split("<PmtInf>")[1:]
    return {
        reference: re.search("<Dt>(.*?)<", block)[1]
        for block in blocks
        for reference in re.findall("<EndToEndId>(.*?)<", block)
    }


async def test_the_provider_is_called_on_the_day_despite_a_restart_and_the_purge(closed_office):
    office = await closed_office.open(retention="1d")
    day = await calendar(office)
    await requests(office, acme(1500, sunday := day(13)))
    assert f"Banking day for it: {day(11).day} Jul" in office.bob.card().text
    await office.bob.approves("pay-1")
    assert office.anna.got("scheduled", "last banking day before it is due")
    assert "Nothing is waiting" in (await office.ola.says(f"/bankfile until {sunday}")).text

    await reaches(office, day(10), hour=23)
    assert charged(office) == [] and (await office.thread("pay-1")).purged
    await office.open()
    await reaches(office, day(11), hour=0)

    assert charged(office) == ["pay-1"]
    assert office.anna.endings("pay-1") == ["scheduled", "paid"]
    assert office.anna.got("paid", "Approved by Bob")


async def test_a_scheduled_payment_can_be_cancelled_hastened_paused_or_lose_its_grounds(office):
    day = await calendar(office)
    await office.has_paid()
    cancelled, hastened, paused = [await approved(office, acme(2000 + n, day(7))) for n in range(3)]
    await office.cleo.approves(ungrounded := await requests(office, acme(3000, day(7))))

    await office.anna.says(f"/cancel {cancelled}")
    status = await office.ola.says(f"/status {hastened}")
    assert f"It goes out on {day(7).day} Jul" in status.text
    assert "admins only" in await office.anna.confirms(status, "Pay now")
    await office.ola.confirms(status, "Pay now")
    assert "no longer applies" in await office.ola.confirms(status, "Pay now")
    await office.ola.says("/pause")
    await office.open(approver_ids="21,23")  # Cleo is dropped from the settings
    await reaches(office, day(7))
    assert charged(office) == ["pay-1", hastened]
    await office.ola.says("/resume")

    assert charged(office) == ["pay-1", hastened, paused]
    assert office.anna.endings(cancelled) == ["scheduled", "cancelled"]
    assert office.anna.endings(ungrounded) == ["scheduled"]


async def test_each_row_of_a_batch_has_its_own_day(office):
    day = await calendar(office)
    await requests(office, acme(10), acme(20, day(2)), acme(30, day(9)), acme(40, day(16)))
    assert re.search(f"Due: .*{day(2).day} Ju.* – {day(16).day} Jul", office.bob.card().text)
    await office.bob.approves("pay-1")
    assert charged(office) == ["pay-1-2"] and office.anna.got("scheduled", "3 of 4 wait")
    await reaches(office, day(9))
    await office.anna.says("/cancel 1")
    await reaches(office, day(20))
    assert sorted(charged(office)) == ["pay-1-2", "pay-1-3", "pay-1-4"]
    assert office.anna.endings("pay-1") == ["scheduled", "scheduled", "done"]


async def test_after_a_recovery_later_rows_are_approved_again_and_keep_their_day(office):
    day = await calendar(office)
    await approved(office, acme(10), acme(20, day(9)))
    await succeeds(office, "backup", "backup.db")
    await lose_the_disk(office)
    await succeeds(office, "recover", "backup.db")
    await office.open()
    await office.ola.confirms(office.ola.got("pay-1", "is held")[0], "Not sent")
    await office.ola.says("/resume")
    await office.bob.approves("pay-1")
    assert charged(office) == ["pay-1-2"]
    await reaches(office, day(9))
    assert charged(office) == ["pay-1-2", "pay-1-3"]
    assert office.anna.endings("pay-1")[-1] == "paid"


async def test_a_bank_file_takes_what_is_due_by_the_next_banking_day_or_by_a_date(closed_office):
    office = await closed_office.open_with_bank()
    day = await calendar(office)
    await reaches(office, friday := day(4))
    for amount, due in enumerate((None, day(0), monday := day(7), day(8), day(13), day(21)), 2000):
        await approved(office, acme(amount, due))
    assert [office.anna.endings(f"pay-{n}") for n in (3, 4)] == [["queued"], ["scheduled"]]

    made = await office.ola.says("/bankfile")
    assert filed(made.file.content) == {"pay-1": str(friday), "pay-2": str(friday), "pay-3": str(monday)}
    assert "Left for later days: 3" in made.text and f"/bankfile until {day(8)}" in made.text
    for wrong, why in ((day(3), "has passed"), ("2027-02-30", "can't read")):
        assert why in (await office.ola.says(f"/bankfile until {wrong}")).text
    made = await office.ola.says(f"/bankfile until {day(11)}")
    assert filed(made.file.content) == {"pay-4": str(day(8)), "pay-5": str(day(11))}
    assert office.anna.endings("pay-5") == ["scheduled", "queued"] and not office.anna.got("replaces")

    await reaches(office, day(17))
    assert not office.ola.got("pay-6 is ready")
    await reaches(office, day(18))
    assert len(office.ola.got("pay-6 is ready")) == 1 and not office.ola.got("in no bank file yet", "pay-6")
    for later in (21, 22):
        await reaches(office, day(later))
    assert len(office.ola.got("pay-6", "Due by today, and in no bank file yet: 1")) == 1
    await reaches(office, day(26))  # a Saturday
    await office.ola.says("/bankfile")
    assert filed(bank_files(office)[-1]) == {"pay-6": str(day(28))}
    assert office.anna.endings("pay-6") == ["scheduled", "queued"]


async def test_admins_hear_of_the_queue_at_once_and_then_at_most_hourly(closed_office):
    office = await closed_office.open_with_bank()
    await office.has_paid()
    for amount in (20, 30, 40):
        await requests(office, acme(amount))
    assert len(office.ola.got("ready for the bank")) == 1
    for _hour in range(2):
        await office.waits("1h")
    _first, summary = office.ola.got("ready for the bank")
    assert "4 payments, 97.00 EUR in all" in summary.text
    await office.ola.confirms(summary, "Pay by hand: pay-3")
    assert office.ola.got("pay-3", "Make the transfer once")
    await office.ola.says("/bankfile")
    await requests(office, acme(50))
    assert office.ola.got("pay-5 is ready for the bank")


async def test_approvers_and_the_requester_are_warned_before_a_waiting_request_falls_due(closed_office):
    office = await closed_office.open(remind_after="30d", approval_timeout="30d")
    day = await calendar(office)
    await requests(office, acme(1500, day(7)))
    for payee, account in (("Beta Ltd", OTHER), ("Lipa", POLISH)):
        await requests(office, payment(1500, payee, account, due=day(16)))

    counts = []
    for later in (2, 3, 4, 7, 8):
        await reaches(office, day(later))
        counts.append(len(office.anna.got("pay-1 falls due")))
    assert counts == [0, 1, 1, 2, 2]
    await office.bob.taps(office.bob.got("pay-1 falls due")[-1], "Approve")
    assert charged(office) == ["pay-1"]
    await reaches(office, day(14))
    assert len(office.cleo.got("pay-2 falls due")) == len(office.cleo.got("pay-2 falls", "pay-3 falls")) == 1


async def test_due_dates_dodge_no_limit(closed_office):
    office = await closed_office.open(auto_pay_limit="1500")
    day = await calendar(office)
    await office.has_paid()
    await office.has_paid("Beta Ltd", OTHER)
    assert office.anna.endings(await requests(office, acme(900, day(60)))) == ["scheduled"]
    await reaches(office, day(35))
    for request, warning in (
        (acme(800, day(60)), "sliced sum"),
        (acme(900, day(61)), "duplicate of pay-3"),
        (payment(700, "Beta Ltd", OTHER, due=day(60)), "above the limit"),
    ):
        assert warning in office.bob.card(await requests(office, request)).text


async def test_a_filed_row_that_goes_back_to_the_approvers_replaces_the_open_card_of_a_later_one(
    closed_office,
):
    office = await closed_office.open_with_bank()
    day = await calendar(office)
    await approved(office, acme(10), acme(20, day(9)))
    file = await office.ola.says("/bankfile")
    await office.ola.says("/revoke 21")
    assert "1 payment" in office.cleo.card().text
    await office.ola.confirms(file, "Back to the queue")
    (card,) = office.cleo.cards()
    assert "2 payments" in card.text
