"""No money leaves, by any way out, once the grounds on which it was to go are gone."""

import asyncio
import socket
import threading

import pytest

from bot.store import tables
from flows.payment.card import review
from tests.office import ACME, OTHER, POLISH, TIERS, bank_files

BATCH = ("rows.csv", f"payee,account,amount\nAcme GmbH,{ACME},1500\nBeta Ltd,{OTHER},20\n".encode())


@pytest.fixture(params=["provider", "bank file", "by hand"])
async def office(closed_office, request):
    """Paused, with Acme on file by Cleo's approval of Adam's pay-1."""
    office = await (closed_office.open() if request.param == "provider" else closed_office.open_with_bank())
    office.way_out = request.param
    await office.adam.says(f"/pay 7 Acme GmbH {ACME}")
    await office.cleo.approves("pay-1")
    await office.ola.says("/bankfile")
    await office.ola.says("/pause")
    return office


async def leaves(office):
    """Opens the office's way out, and returns all that has left besides pay-1."""
    await office.ola.says("/resume")
    if office.way_out == "by hand":
        for number in range(2, len(office.anna.got("Received") + office.adam.got("Received")) + 1):
            offer = await office.ola.says(f"/status {number}")
            if any("by hand" in label for label in offer.buttons):
                await office.ola.confirms(offer, "Pay by hand")
    await office.ola.says("/bankfile")
    sent = [reference for reference, _amount in office.provider.charges]
    sent += [
        line.split(">")[1].split("<")[0]
        for file in bank_files(office)
        for line in file.decode().splitlines()
        if "EndToEndId" in line
    ]
    sent += [message.text.splitlines()[0].split()[-1] for message in office.ola.got("Make the transfer once")]
    return sorted(set(sent) - {"pay-1"})


async def test_what_a_revoked_signer_approved_and_put_on_file_is_asked_again(office):
    await office.anna.says(f"/pay 90000 Thief Ltd {OTHER}")
    await office.bob.approves("pay-2")
    await office.adam.says("/pay 800 Thief Ltd for more")
    await office.ola.says("/revoke 21")
    await office.adam.says(f"/pay 900 Thief Ltd {OTHER}")

    assert await leaves(office) == []
    assert "Bob, who approved it, was revoked" in office.cleo.card("pay-2").text
    assert all("new payee" in office.cleo.cards()[index].text for index in range(3))
    assert office.anna.got("pay-2 needs approval again", "Bob")
    assert office.ola.got("pay-2 has gone back to its approvers")

    await office.cleo.taps(
        next(card for card in office.cleo.cards() if card.text.startswith("90,")), "Approve"
    )
    assert await leaves(office) == ["pay-2"]


async def test_a_new_invitation_does_not_revive_a_signature(office):
    await office.anna.says("/pay 1500 Acme GmbH")
    await office.bob.approves("pay-2")
    await office.ola.says("/revoke 21")
    link = (await office.ola.says("/invite approver")).text
    await office.bob.says(f"/start {link.partition('start=')[2]}")
    assert await leaves(office) == []

    await office.bob.approves("pay-2")
    assert await leaves(office) == ["pay-2"]


async def test_a_signer_who_is_dropped_from_the_settings_counts_as_revoked(office):
    await office.anna.says("/pay 1500 Acme GmbH")
    await office.bob.approves("pay-2")
    await office.open(approver_ids="22")
    assert await leaves(office) == []
    assert office.cleo.cards("pay-2")


async def test_the_automatic_payment_of_a_revoked_requester_goes_to_an_approver(office):
    await office.anna.says("/pay 300 Acme GmbH")
    await office.adam.says("/pay 400 Acme GmbH")
    await office.ola.says("/revoke 11")
    assert await leaves(office) == ["pay-3"]
    assert "Anna Nowak, who requested it, was revoked" in office.bob.card("pay-2").text

    await office.bob.approves("pay-2")
    assert await leaves(office) == ["pay-2", "pay-3"]


async def test_a_leaver_unsettles_only_what_nobody_else_has_looked_at(office):
    await office.anna.says("/pay 1500 Acme GmbH")
    await office.bob.approves("pay-2")
    await office.ola.says("/revoke 12")  # who asked for pay-1
    await office.anna.says("/pay 30 Acme GmbH")
    assert await leaves(office) == ["pay-2", "pay-3"]

    await office.ola.says("/revoke 22")  # who approved it
    await office.anna.says("/pay 40 Acme GmbH")
    assert "put on file by pay-1. Cleo, who approved it, was revoked" in office.bob.card("pay-4").text
    await office.bob.approves("pay-4")
    await office.anna.says("/pay 50 Acme GmbH")
    assert await leaves(office) == ["pay-2", "pay-3", "pay-4", "pay-5"]


async def test_a_cancelled_change_of_account_is_taken_back(office):
    await office.anna.says(f"/pay 1500 Acme GmbH {POLISH}")
    await office.bob.approves("pay-2")
    await office.adam.says("/pay 200 Acme GmbH for paper")
    await office.ola.says("/cancel 2")
    await office.anna.says("/pay 300 Acme GmbH for toner")

    assert await leaves(office) == []
    assert "Account: DE89" in office.bob.card("pay-4").text
    assert "Check which is right" in office.bob.card("pay-4").text
    assert "on file by pay-2, whose approval no longer holds" in office.bob.cards()[0].text
    assert "Acme GmbH · DE89" in (await office.ola.says("/payees")).text


@pytest.mark.parametrize("change", ["removed", "changed"])
async def test_a_payment_to_an_account_that_is_off_file_is_left_out_and_asked_again(office, change):
    await office.anna.says("/pay 300 Acme GmbH")
    await office.anna.says("/pay 1500 Acme GmbH")
    await office.bob.approves("pay-3")
    if change == "removed":
        await office.ola.taps(await office.ola.says("/payees"), "Remove")
    else:
        await office.adam.says(f"/pay 20 Acme GmbH {POLISH}")
        await office.bob.approves("pay-4")

    assert await leaves(office) == ([] if change == "removed" else ["pay-4"])
    assert [change in card.text.splitlines()[1] for card in office.bob.cards()] == [True, True]


async def test_the_gate_itself_stops_what_no_review_has_reached(office, monkeypatch):
    monkeypatch.setattr("bot.payments.gate.REVIEW_LIMIT", 0)
    await office.anna.says("/pay 1500 Acme GmbH")
    await office.bob.approves("pay-2")
    await office.anna.says("/pay", document=BATCH)
    await office.bob.approves("pay-3")
    await office.ola.says("/revoke 21")
    assert office.cleo.cards() == []

    assert await leaves(office) == []
    assert len(office.cleo.cards()) == 2


async def test_one_payment_can_be_let_through_a_pause(office):
    for amount in (20, 30, 40):
        await office.anna.says(f"/pay {amount} Acme GmbH")
    assert "no thread" in (await office.ola.says("/resume please")).text
    await office.ola.says("/resume pay-3")
    if office.way_out == "by hand":
        assert "paused" in await office.ola.confirms(await office.ola.says("/status 2"), "Pay by hand")
        await office.ola.confirms(await office.ola.says("/status 3"), "Pay by hand")
        assert office.ola.got("pay-3", "Make the transfer once")
    elif office.way_out == "bank file":
        file = (await office.ola.says("/bankfile")).file.content
        assert [name in file for name in (b"pay-2<", b"pay-3<", b"pay-4<")] == [False, True, False]
        await office.ola.says("/resume pay-4")
        await office.ola.says("/pause")
        assert "paused" in (await office.ola.says("/bankfile")).text
    else:
        assert office.provider.charges[1:] == [("pay-3", "30.00")]


async def test_a_call_without_an_answer_is_not_made_again_once_its_grounds_are_gone(closed_office):
    office = await closed_office.open()
    await office.has_paid()
    office.provider.down = True
    await office.adam.says("/pay 300 Acme GmbH")
    await office.anna.says("/pay 400 Acme GmbH")
    await office.ola.says("/revoke 12")
    assert "too late" in (await office.anna.says("/cancel 3")).text
    office.provider.down = False
    await office.waits("1h")

    assert office.provider.charges[1:] == []
    assert office.ola.got("pay-2 won't be tried again", "Adam")
    await office.ola.confirms(office.ola.got("pay-3 is stuck")[-1], "Not sent")
    assert office.anna.endings("pay-3") == ["declined"]


async def test_the_rest_of_a_batch_is_asked_again_and_a_no_leaves_the_true_ending(closed_office):
    office = await closed_office.open()
    rows = "".join(f"Acme GmbH,{ACME},{amount}\n" for amount in range(1, 13))
    await office.anna.says("/pay", document=("rows.csv", f"payee,account,amount\n{rows}".encode()))
    office.provider.fail("hang", times=8)
    office.bob.phone.tap(office.bob.card(), "Approve")
    await office.until(lambda: len(office.provider.calls) == 8)
    office.ola.phone.send("/revoke 21")
    await office.ola.gets("revoked")
    office.provider.release()
    await office.settled()

    assert office.cleo.card().text.startswith("4 payments, 42.00 EUR")
    await office.cleo.taps(office.cleo.card(), "Reject")
    assert len(office.provider.calls) == 8
    assert office.anna.endings("pay-1") == ["done"]
    assert office.anna.got("Only 8 of 12")


async def test_admins_hear_when_what_a_revoked_signer_approved_is_already_in_a_file(closed_office):
    office = await closed_office.open_with_bank()
    await office.has_paid()
    await office.ola.says("/bankfile")
    await office.ola.says("/revoke 21")
    assert office.ola.got("pay-1 has already been handed over", "Bob")
    assert "Don't upload it" in (await office.ola.says("/bankfile 1")).text

    await office.ola.confirms(await office.ola.says("/status 1"), "Back to the queue")
    assert "Nothing is waiting" in (await office.ola.says("/bankfile")).text
    assert office.cleo.cards("pay-1")


async def test_a_delegates_signature_falls_with_the_person_whom_they_stood_in_for(closed_office):
    office = await closed_office.open(TIERS)
    await office.cfo.says("/delegate 21 until 2099-01-01")
    await office.anna.says(f"/pay 200000 Acme GmbH {ACME}")
    with socket.socket() as closed_port:
        closed_port.bind(("127.0.0.1", 0))
        await office.open(payment_url=f"http://127.0.0.1:{closed_port.getsockname()[1]}")
        await office.bob.confirms(office.bob.card(), "Approve")
    await office.ola.says("/revoke 24")
    await office.open(payment_url=office.provider.url)
    await office.waits("1h")
    assert office.provider.calls == []
    assert office.anna.got("needs approval again", "Frida")


async def test_a_cancel_that_comes_too_late_still_takes_the_account_off_file(closed_office):
    office = await closed_office.open_with_bank()
    await office.has_paid("Thief Ltd", OTHER)
    await office.ola.says("/bankfile")
    await office.ola.says("/cancel 1")
    await office.anna.says(f"/pay 300 Thief Ltd {OTHER}")
    assert "new payee" in office.bob.card("pay-2").text


async def test_a_batchs_second_approval_is_taken_back_though_a_row_left_on_its_first(closed_office):
    office = await closed_office.open_with_bank()
    rows = f"payee,account,amount\nAcme GmbH,{ACME},20\nAcme GmbH,{ACME},30\n"
    await office.anna.says("/pay", document=("rows.csv", rows.encode()))
    await office.bob.approves("pay-1")
    await office.ola.says("/bankfile")
    await office.ola.taps(await office.ola.says("/payees"), "Remove")
    await office.ola.confirms(await office.ola.says("/status 1"), "Back to the queue: pay-1-3")
    await office.bob.approves("pay-1")
    await office.ola.says("/revoke 11")

    await office.adam.says(f"/pay 40 Acme GmbH {ACME}")
    assert "new payee" in office.bob.card("pay-2").text


@pytest.mark.parametrize("cancelled", [True, False], ids=["cancelled", "only woken"])
async def test_a_card_is_not_asked_for_rows_that_changed_as_it_was_made(
    closed_office, monkeypatch, cancelled
):
    office = await closed_office.open_with_bank()
    rows = f"payee,account,amount\nAcme GmbH,{ACME},20\nAcme GmbH,{ACME},30\n"
    await office.anna.says("/pay", document=("rows.csv", rows.encode()))
    await office.bob.approves("pay-1")
    await office.ola.says("/bankfile")
    await office.ola.taps(await office.ola.says("/payees"), "Remove")
    preview = await office.ola.says("/status 1")
    making, made = threading.Event(), threading.Event()
    monkeypatch.setattr(
        "flows.payment.card.review", lambda *args: making.set() or (made.wait(30) and review(*args))
    )

    await office.ola.taps(preview, "Back to the queue: pay-1-3")
    office.ola.phone.tap(office.ola.inbox[-1], "Confirm")
    await asyncio.to_thread(making.wait, 30)
    if cancelled:
        office.anna.phone.send("/cancel 1")
        await office.anna.gets("now won't: 1")
    else:
        await office.query(lambda tx: tx.update(tables.threads, {"id": "pay-1"}, due_at=0), write=True)
    made.set()
    await office.settled()

    assert len(office.bob.cards()) == (0 if cancelled else 1)
    assert (await office.thread("pay-1")).state == ("ended" if cancelled else "waiting")


async def test_grounds_lost_through_a_batchs_other_payee_are_told_at_once(closed_office):
    office = await closed_office.open_with_bank()
    await office.anna.says("/pay", document=BATCH)
    await office.bob.approves("pay-1")
    await office.adam.says(f"/pay 30 Beta Ltd {OTHER}")
    await office.adam.says(f"/pay 40 Acme GmbH {POLISH}")
    assert office.adam.endings("pay-2") == ["queued"]

    await office.bob.approves("pay-3")
    assert office.adam.got("pay-2 needs approval again", "on file by pay-1")
