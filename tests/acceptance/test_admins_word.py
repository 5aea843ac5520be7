"""What an admin says about money is confirmed and can be corrected, and the bank's statement outranks it."""

import pytest

from tests.office import ACME, OTHER, bank_files

DEBIT = ("D1500,00", "pay-1")


@pytest.fixture
async def office(closed_office):
    """Has pay-1 in the queue, and Adam as a second admin."""
    office = await closed_office.open_with_bank(admin_ids="31,12")
    await office.anna.says(f"/pay 1500 Acme GmbH {ACME}")
    await office.bob.approves("pay-1")
    return office


async def says_of(office, thread, label):
    return await office.ola.confirms(await office.ola.says(f"/status {thread}"), label)


@pytest.mark.parametrize(
    ("label", "follows"),
    [("Mark paid", "tell the requester"), ("Not sent", "it failed"), ("Back to the queue", "leaves twice")],
)
async def test_one_tap_only_says_what_will_follow(office, label, follows):
    await office.ola.says("/bankfile")
    await office.ola.taps(await office.ola.says("/status 1"), label, times=2)
    assert follows in office.ola.inbox[-1].text
    await office.ola.taps(office.ola.inbox[-1], "Never mind")
    assert "in bank file 1" in (await office.anna.says("/status 1")).text


async def test_a_confirm_from_before_a_change_does_nothing(office):
    await office.ola.says("/bankfile")
    await office.adam.taps(await office.adam.says("/status 1"), "Back to the queue")
    await says_of(office, 1, "Back to the queue")
    await office.ola.says("/bankfile")
    assert "did nothing" in await office.adam.taps(office.adam.got("Has the bank refused")[0], "Confirm")
    assert "Nothing is waiting" in (await office.ola.says("/bankfile")).text


async def test_a_debit_corrects_not_sent_and_bars_a_replay(office):
    file = await office.ola.says("/bankfile")
    await says_of(office, 1, "Not sent")
    assert "No payment in file 1" in await office.ola.confirms(file, "sent them all")

    assert "Corrected: 1" in await office.reads_statement(DEBIT)

    assert office.anna.endings("pay-1") == ["queued", "declined", "paid"]
    assert "can't be run again" in (await office.ola.says("/replay 1 0")).text
    assert (await office.ola.says("/status 1")).buttons == []


async def test_a_slip_of_the_finger_can_be_corrected_either_way(office):
    await office.ola.says("/bankfile")
    for label in ("Mark paid", "Not sent", "Mark paid"):
        await says_of(office, 1, label)
    assert office.anna.endings("pay-1") == ["queued", "paid", "declined", "paid"]


@pytest.mark.parametrize("way", ["payment", "file", "after Not sent", "by hand"])
async def test_what_the_bank_refused_goes_back_to_the_queue_with_no_new_approval(office, way):
    if way == "by hand":
        await says_of(office, 1, "Pay by hand")
    else:
        file = await office.ola.says("/bankfile")
    if way == "after Not sent":
        await says_of(office, 1, "Not sent")
        assert "on file: 0" in (await office.ola.says("/payees")).text
    await (office.ola.confirms(file, "Back to") if way == "file" else says_of(office, 1, "Back to"))

    assert b"pay-1<" in (await office.ola.says("/bankfile")).file.content
    assert office.bob.cards() == []
    assert "Acme" in (await office.ola.says("/payees")).text
    assert way == "by hand" or "could pay twice" in (await office.ola.says("/bankfile 1")).text
    await office.reads_statement(DEBIT)
    assert office.anna.endings("pay-1")[-2:] == ["queued", "paid"]


async def test_what_was_cancelled_too_late_just_ends_if_the_bank_refuses_it(office):
    file = await office.ola.says("/bankfile")
    assert "too late" in (await office.anna.says("/cancel 1")).text
    await office.ola.confirms(file, "Back to the queue")
    assert "Nothing is waiting" in (await office.ola.says("/bankfile")).text
    assert office.anna.endings("pay-1") == ["queued", "cancelled"]


async def test_a_file_of_many_requests_is_settled_whole(office, monkeypatch):
    monkeypatch.setattr("bot.payments.commands.settling.THREADS_PER_WRITE", 2)
    for amount in range(10, 14):
        await office.anna.says(f"/pay {amount} Acme GmbH")
    await office.ola.confirms(await office.ola.says("/bankfile"), "sent them all")
    assert [office.anna.endings(f"pay-{number}")[-1] for number in range(1, 6)] == ["paid"] * 5


async def test_whoever_takes_over_a_transfer_by_hand_hears_that_it_may_have_been_made(office):
    await says_of(office, 1, "Pay by hand")
    await office.adam.says("/revoke 31")
    await office.adam.confirms(office.adam.got("pay-1 is ready")[0], "Pay by hand")
    assert "Ola took it earlier, so the transfer may have been made" in office.adam.inbox[-1].text
    assert not office.adam.got("Make the transfer once")


@pytest.mark.parametrize("amount", ["D1500,00", "D1502,50"])
@pytest.mark.parametrize(("label", "calls"), [("Mark paid", 0), ("Not sent", 1)])
async def test_a_held_payment_that_a_statement_shows_waits_for_an_admin(closed_office, amount, label, calls):
    office = await closed_office.open()
    await office.ola.says("/pause")
    await office.anna.says(f"/pay 1500 Acme GmbH {ACME}")
    await office.bob.approves("pay-1")
    await office.reads_statement((amount, "pay-1"))
    await office.ola.says("/resume")
    await office.ola.says("/retry 1")
    assert (office.provider.calls, office.anna.endings("pay-1")) == ([], [])

    await office.ola.confirms(office.ola.got("pay-1 is held")[0], label)

    assert (len(office.provider.calls), office.anna.endings("pay-1")) == (calls, ["paid"])


async def test_a_cancelled_payment_that_left_all_the_same_can_be_booked_and_not_replayed(office):
    await office.anna.says("/cancel 1")
    await office.reads_statement(DEBIT)
    assert "can't be run again" in (await office.ola.says("/replay 1 0")).text
    await says_of(office, 1, "Mark paid")
    assert office.anna.endings("pay-1") == ["queued", "cancelled", "paid"]
    assert bank_files(office) == []


async def test_a_fork_to_another_name_says_whose_account_it_is(office):
    await office.anna.says("/pay 2500 Acme GmbH")
    await office.ola.taps(await office.ola.says("/fork 2 0 payee=Other BV"), "Confirm")
    assert "This account is on file for Acme GmbH" in office.bob.card().text


async def test_a_replay_says_who_rejected_it_and_why(office):
    rows = f"payee,account,amount\nBeta Ltd,{OTHER},20\nBeta Ltd,{OTHER},30\n"
    await office.anna.says("/pay", document=("rows.csv", rows.encode()))
    await office.bob.says("/reject 2 never ordered")
    await office.ola.taps(await office.ola.says("/replay 2 0"), "Confirm")
    assert "Earlier, Bob: Rejected: never ordered" in office.cleo.card().text


@pytest.mark.parametrize("meanwhile", ["nothing", "/bankfile", "/cancel 1", "/revoke 21"])
async def test_whoever_is_making_a_transfer_hears_that_it_was_put_back_and_can_still_book_it(
    office, meanwhile
):
    await says_of(office, 1, "Pay by hand")
    await office.adam.taps(await office.adam.says("/status 1"), "Back to the queue")
    await office.adam.taps(office.adam.got("Ola has its details")[0], "Confirm")
    await office.adam.says(meanwhile)

    await office.ola.taps(office.ola.got("don't make its transfer")[0], "Mark paid")
    prompt = office.ola.inbox[-1].text
    await office.ola.taps(office.ola.inbox[-1], "Confirm")

    assert office.anna.endings("pay-1")[-1] == "paid"
    warned = ["a second time" in text for text in (prompt, office.adam.inbox[-1].text)]
    assert warned == [meanwhile == "/bankfile"] * 2
    assert bool(office.anna.got("replaces what I told you")) == (meanwhile == "/cancel 1")


@pytest.mark.parametrize(
    ("command", "follows"), [("/revoke 21", "back to its approvers. Bob"), ("/cancel 1", "just end")]
)
async def test_back_to_the_queue_says_so_if_the_grounds_are_gone(office, command, follows):
    file = await office.ola.says("/bankfile")
    await office.ola.says(command)
    await office.ola.taps(file, "Back to the queue")
    assert follows in office.ola.inbox[-1].text


@pytest.mark.parametrize("verdict", ["rejected", "expired"])
async def test_a_request_that_a_statement_shows_has_no_ending_until_an_admin_has_checked(office, verdict):
    await office.anna.says("/pay 2500 Acme GmbH")
    await office.reads_statement(("D2500,00", "pay-2"))
    assert "Held until an admin" in (await office.anna.says("/status 2")).text
    await (office.bob.says("/reject 2") if verdict == "rejected" else office.waits("8d"))
    assert (office.anna.endings("pay-2"), office.bob.cards()) == ([], [])

    await office.ola.confirms(office.ola.got("pay-2 is stuck")[0], "Mark paid")
    assert office.anna.endings("pay-2") == ["paid"]


async def test_the_report_keeps_each_rows_own_outcome_and_approver(office):
    rows = f"payee,account,amount\nBeta Ltd,{OTHER},20\nBeta Ltd,{OTHER},30\n"
    await office.anna.says("/pay", document=("rows.csv", rows.encode()))
    await office.cleo.approves("pay-2")
    file = await office.ola.says("/bankfile")
    await says_of(office, "pay-2-3", "Back to the queue: pay-2-3")
    await office.ola.says("/revoke 22")
    assert office.ola.got("pay-2-2 has already been handed over", "pay-2-3 has gone back")
    await office.bob.says("/reject 2")
    assert office.anna.got("queued", "1 of 2 won't go through")
    await office.ola.confirms(file, "sent them all")

    *_others, left, stopped = (await office.ola.says("/report")).file.content.decode().splitlines()
    assert ",paid," in left and "Cleo" in left
    assert ",stopped," in stopped and "Cleo" not in stopped


async def test_remove_takes_off_only_the_account_that_was_listed(office):
    listed = await office.ola.says("/payees")
    await office.has_paid("Acme GmbH", OTHER)
    assert "another account" in await office.ola.taps(listed, "Remove")
    assert "on file: 1" in (await office.ola.says("/payees")).text


async def test_nobody_hears_that_nothing_left_while_a_stopped_rows_debit_is_unchecked(office):
    rows = f"payee,account,amount\nBeta Ltd,{OTHER},20\nBeta Ltd,{OTHER},30\n"
    await office.anna.says("/pay", document=("rows.csv", rows.encode()))
    await office.bob.approves("pay-2")
    await office.ola.says("/bankfile")
    await office.anna.says("/cancel 2")
    await says_of(office, 2, "Back to the queue: pay-2-2")
    await office.reads_statement(("D20,00", "pay-2-2"))
    assert office.adam.got("pay-2 was stopped", "shows a debit")

    await says_of(office, 2, "Not sent: pay-2-3")
    assert office.anna.got("declined", "shows a debit for pay-2-2")
    assert not office.anna.got("None of them went through")


async def test_a_debit_that_was_wrongly_disowned_can_still_be_booked_and_is_then_final(office):
    await office.anna.says("/pay 2500 Acme GmbH")
    await office.reads_statement(("D2500,00", "pay-2"))
    await says_of(office, 2, "Not sent")
    await office.anna.says("/cancel 2")
    await says_of(office, 2, "Mark paid")
    assert office.anna.endings("pay-2") == ["cancelled", "paid"]
    assert (await office.ola.says("/status 2")).buttons == []


async def test_a_batch_that_cannot_be_replayed_names_the_row(office):
    rows = f"payee,account,amount\nBeta Ltd,{OTHER},20\nBeta Ltd,{OTHER},30\n"
    await office.anna.says("/pay", document=("rows.csv", rows.encode()))
    await office.bob.approves("pay-2")
    assert "It is: queued, in row 2" in (await office.ola.says("/replay 2 0")).text


async def test_one_rows_correction_does_not_hide_anothers(office):
    rows = f"payee,account,amount\nBeta Ltd,{OTHER},20\nBeta Ltd,{OTHER},30\n"
    await office.anna.says("/pay", document=("rows.csv", rows.encode()))
    await office.bob.approves("pay-2")
    await office.ola.says("/bankfile")
    await office.anna.says("/cancel 2")
    await says_of(office, 2, "Back to the queue: all 2")
    await office.reads_statement(("D30,00", "pay-2-3"))
    await says_of(office, 2, "Mark paid: pay-2-3")
    assert office.anna.endings("pay-2")[-1] == "done"


async def test_not_sent_can_be_corrected_for_a_rejected_request_that_a_statement_shows(office):
    await office.anna.says("/pay 2500 Acme GmbH")
    await office.reads_statement(("D2500,00", "pay-2"))
    await office.bob.says("/reject 2")
    for label in ("Not sent", "Mark paid"):
        await says_of(office, 2, label)
    assert office.anna.endings("pay-2") == ["declined", "paid"]


async def test_a_cancel_also_holds_for_a_row_that_was_marked_not_sent(office):
    rows = f"payee,account,amount\nAcme GmbH,{ACME},20\nAcme GmbH,{ACME},30\n"
    await office.anna.says("/pay", document=("rows.csv", rows.encode()))
    await office.ola.says("/bankfile")
    await says_of(office, 2, "Not sent: pay-2-2")
    assert "I'll send nothing more" in (await office.anna.says("/cancel 2")).text
    await says_of(office, 2, "Mark paid: pay-2-3")
    await says_of(office, 2, "Back to the queue: pay-2-2")
    assert "Nothing is waiting" in (await office.ola.says("/bankfile")).text
