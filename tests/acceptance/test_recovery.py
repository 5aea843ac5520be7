"""Back up, carry on, lose the disk, recover: nothing may happen twice."""

import asyncio
import re
import shutil
import sys

import pytest

from bot.payments import tables as books
from bot.store import tables
from bot.store.vault import new_key
from tests.office import ACME, ORDERS, OTHER, TIERS, bank_files
from tests.terminal import invitation, lose_the_disk, mode, refuses, sql, succeeds

pytestmark = pytest.mark.slow


async def disaster(office):
    await lose_the_disk(office)
    output = await succeeds(office, "recover", "backup.db")
    await office.open()
    return output


async def next_number(office):
    await office.adam.says(f"/pay 9999 Globex {OTHER}")
    return int(re.search(r"pay-(\d+)", office.adam.got("Received")[-1].text)[1])


async def test_a_payment_made_after_the_backup_is_not_made_again(office):
    await office.has_paid()
    await office.anna.says("/pay 2000 Acme GmbH for desks")
    await office.anna.says("/pay 3000 Acme GmbH for chairs")
    await succeeds(office, "backup", "backup.db")
    await office.bob.approves("pay-2")
    lost = await next_number(office)

    assert "to check: 2. Other threads held: 0" in await disaster(office)

    assert office.ola.got("restored from a backup", "Payments are paused", "/people", "/payees")
    assert office.anna.got("restored from a backup", "before you send it again")
    await office.ola.says("/resume")
    await office.cleo.says("/approve pay-2")
    await office.cleo.says("/approve pay-3")
    assert [call.body["reference"] for call in office.provider.calls] == ["pay-1", "pay-2"]

    await office.ola.confirms(office.ola.got("pay-2", "is held")[0], "Mark paid")
    await office.ola.confirms(office.ola.got("pay-3", "is held")[0], "Not sent")
    assert [call.body["reference"] for call in office.provider.calls] == ["pay-1", "pay-2", "pay-3"]
    assert [(await office.thread(name)).ending for name in ("pay-2", "pay-3")] == ["paid", "paid"]
    assert await next_number(office) > lost + 900
    assert ",recovered," in await succeeds(office, "audit", "export")
    await succeeds(office, "audit", "verify")


async def test_a_call_in_flight_keeps_its_key_so_even_a_mistaken_admin_pays_once(office):
    await office.has_paid()
    office.provider.fail("hang")
    office.anna.phone.send("/pay 20 Acme GmbH for toner")
    await office.until(lambda: len(office.provider.charges) == 2)
    await succeeds(office, "backup", "backup.db")
    office.provider.release()
    await office.settled()

    await disaster(office)
    await office.ola.confirms(office.ola.got("pay-2", "is held")[0], "Not sent")
    assert len(office.provider.calls) == 2  # payments are paused
    await office.ola.says("/resume")

    assert office.provider.charges == [("pay-1", "7.00"), ("pay-2", "20.00")]
    assert (await office.thread("pay-2")).ending == "paid"


async def taps_all_but_mark_paid(office):
    """An admin who checks nothing, and taps old buttons too."""
    for _round in range(2):
        await office.ola.says("/resume")
        for message in office.ola.inbox:
            for label in ("Not sent", "Retry", "Pay by hand"):
                if any(label in button for button in message.buttons):
                    await office.ola.confirms(message, label)
        await office.ola.says("/bankfile")


def times_sent(office, reference):
    """The ways out: calls to the provider, bank files, and details for a transfer by hand."""
    return (
        sum(call.body["reference"] == reference for call in office.provider.calls)
        + sum(f"{reference}<".encode() in data for data in bank_files(office))
        + len(office.ola.got(reference, "Make the transfer once"))
    )


@pytest.fixture(params=["http", "bank"])
async def paused_office(closed_office, request):
    """Backed up with pay-2 approved, pay-3 cleared without approval and pay-4 undecided. None has left."""
    office = await (closed_office.open() if request.param == "http" else closed_office.open_with_bank())
    await office.has_paid()
    await office.ola.says("/bankfile")
    await office.ola.says("/pause")
    for request in ("2000 Acme GmbH for desks", "20 Acme GmbH for toner", "3000 Acme GmbH for chairs"):
        await office.anna.says(f"/pay {request}")
    await office.bob.approves("pay-2")
    await succeeds(office, "backup", "backup.db")
    return office


UNFINISHED = ("pay-2", "pay-3", "pay-4")


async def pays_them_all(office):
    await office.bob.approves("pay-4")
    await office.ola.says("/resume")
    await office.ola.says("/bankfile")
    assert [times_sent(office, name) for name in UNFINISHED] == [1, 1, 1]


async def test_no_tap_of_an_admin_sends_again_what_left_after_the_backup(paused_office):
    await pays_them_all(office := paused_office)
    await disaster(office)
    await taps_all_but_mark_paid(office)
    assert [times_sent(office, name) for name in UNFINISHED] == [1, 1, 1]


async def test_nor_does_an_approver_if_the_replaced_data_shows_that_it_left(paused_office):
    await pays_them_all(office := paused_office)
    await office.close()
    await succeeds(office, "recover", "backup.db")
    await office.open()
    for _round in range(2):
        for name in UNFINISHED:
            await office.cleo.says(f"/approve {name}")
        await taps_all_but_mark_paid(office)
    assert [times_sent(office, name) for name in UNFINISHED] == [1, 1, 1]


async def test_what_was_withdrawn_after_the_backup_leaves_only_with_a_new_approval(paused_office):
    office = paused_office
    for name in UNFINISHED:
        await office.anna.says(f"/cancel {name}")
    await disaster(office)
    await taps_all_but_mark_paid(office)
    assert [times_sent(office, name) for name in UNFINISHED] == [0, 0, 0]

    assert "Restored from a backup" in office.bob.card("pay-3").text
    await office.bob.approves("pay-3")
    await office.ola.says("/bankfile")
    assert [times_sent(office, name) for name in UNFINISHED] == [0, 1, 0]


async def test_a_vote_in_the_backup_doesnt_count_since_its_voter_may_have_thought_again(closed_office):
    office = await closed_office.open(TIERS)
    await office.anna.says(f"/pay 20000 Acme GmbH {ACME}")
    await office.bob.approves("pay-1")
    await succeeds(office, "backup", "backup.db")
    await office.bob.says("/reject pay-1")
    await disaster(office)
    await taps_all_but_mark_paid(office)
    for approver in (office.cleo, office.cfo):
        await approver.says("/approve pay-1")
    assert office.provider.calls == [] and office.dan.cards("pay-1")


async def test_a_queued_batch_whose_checkpoints_were_purged_is_asked_about_whole(closed_office):
    office = await closed_office.open_with_bank()
    rows = f"payee,account,amount\nAcme GmbH,{ACME},10\nGlobex,{OTHER},20\n"
    await office.anna.says("/pay", document=("rows.csv", rows.encode()))
    await office.bob.approves("pay-1")
    await office.ola.says("/forget pay-1")
    await succeeds(office, "backup", "backup.db")
    await disaster(office)
    await office.ola.confirms(office.ola.got("pay-1", "is held")[0], "Not sent: all")
    await office.bob.approves("pay-1")
    await office.ola.says("/resume")
    await office.ola.says("/bankfile")
    assert [times_sent(office, f"pay-1-{row}") for row in (2, 3)] == [1, 1]


async def test_the_untried_rows_of_a_batch_arent_sent_once_their_keys_may_be_forgotten(office):
    rows = "".join(f"Acme GmbH,{ACME},{amount}\n" for amount in range(1, 13))
    await office.anna.says("/pay", document=("rows.csv", f"payee,account,amount\n{rows}".encode()))
    office.provider.fail("hang", times=8)
    office.bob.phone.tap(office.bob.card(), "Approve")
    await office.until(lambda: len(office.provider.calls) == 8)
    await succeeds(office, "backup", "backup.db")
    office.provider.release()
    await office.anna.gets("pay-1", "paid")
    office._ahead_s += 25 * 3600
    await disaster(office)
    await office.ola.confirms(office.ola.got("pay-1", "is held")[0], "Not sent: all")
    await taps_all_but_mark_paid(office)
    assert len(office.provider.calls) == 12


async def test_a_payment_filed_after_the_backup_is_in_no_second_bank_file(closed_office):
    office = await closed_office.open_with_bank()
    await office.has_paid()
    await succeeds(office, "backup", "backup.db")
    lost_file = await office.ola.says("/bankfile")

    await disaster(office)
    await office.ola.says("/resume")
    assert "Nothing is waiting" in (await office.ola.says("/bankfile")).text
    await office.has_paid("Globex", OTHER)
    new_file = await office.ola.says("/bankfile")

    assert b"pay-1<" in lost_file.file.content and b"pay-1<" not in new_file.file.content
    assert int(re.search(r"Bank file (\d+)", new_file.text)[1]) > 100
    assert "No payment in file 1" in await office.ola.confirms(lost_file, "has sent them all")
    released = await office.query(lambda tx: tx.find(books.payments, held=False))
    assert [row.state for row in released] == ["filed"]  # the lost file's button settles nothing new


async def test_an_undelivered_bank_file_or_transfer_doesnt_go_out_again(closed_office):
    office = await closed_office.open_with_bank()
    await office.has_paid()
    await office.anna.says("/pay 20 Acme GmbH for toner")
    await office.ola.taps(await office.ola.says("/status 2"), "Pay by hand")
    office.telegram.chaos = lambda _method, params: 502 if params.get("chat_id") == 31 else None
    tap = office.ola.phone.tap(office.ola.inbox[-1], "Confirm")
    await office.until(lambda: tap.answer is not None)
    office.ola.phone.send("/bankfile")
    while not await office.query(lambda tx: tx.find(books.bank_files)):
        await asyncio.sleep(0.005)
    await succeeds(office, "backup", "backup.db")
    await office.close()
    office.telegram.chaos = None
    await office.open()
    assert len(bank_files(office)) == len(office.ola.got("Make the transfer once")) == 1

    await disaster(office)

    assert len(bank_files(office)) == len(office.ola.got("Make the transfer once")) == 1
    assert office.ola.got("Bank file 1 was on its way") and office.ola.got("pay-2", "is held")


async def test_a_request_that_was_unhandled_in_the_backup_doesnt_run_again(office):
    await office.has_paid()
    await office.close()
    message = office.anna.phone.send("/pay 20 Acme GmbH for toner")
    key = f"{office.telegram.token.partition(':')[0]} message {(11, message.id, None)}"
    stored = {"key": key, "sender_id": 11, "state": "new", "payload": message.update}
    await office.query(lambda tx: tx.insert(tables.inbox, **stored, received_at=tx.now), write=True)
    await succeeds(office, "backup", "backup.db")
    await office.open()

    await disaster(office)
    office.telegram.redeliver(message, new_update_id=True)
    await office.ola.says("/resume")

    assert office.provider.charges == [("pay-1", "7.00"), ("pay-2", "20.00")]
    assert office.anna.got("still unhandled in that backup")


async def test_what_could_be_used_once_cant_be_used_again(office):
    await office.has_paid()
    confirmation = await office.anna.says("/pay 20 Acme GmbH for toner", forwarded=True)
    confirm = confirmation.button("Confirm")["callback_data"]
    link = invitation((await office.ola.says("/invite approver")).text)
    await succeeds(office, "backup", "backup.db")
    await office.anna.taps(confirmation, "Confirm")
    await office.dan.says(link)

    await disaster(office)
    await office.ola.says("/resume")

    assert "already used" in await office.anna.taps(confirmation, "Confirm", data=confirm)
    office.stranger.phone.send(link)
    await office.stranger.gets("I don't know you yet")
    assert len(office.provider.charges) == 2


async def test_other_flows_wait_for_an_admin_and_a_pending_replay_is_dropped(closed_office):
    office = await closed_office.open(ORDERS, retry_delay="1h")
    await office.anna.says("/order item=Desk amount=900")
    await office.anna.says("/order item=Lamp amount=20 outage_s=9999")
    await office.anna.says("/order item=Pen amount=2")
    await office.ola.taps(await office.ola.says("/replay order-3 0"), "Confirm")
    await succeeds(office, "backup", "backup.db")
    await office.bob.approves("order-1")

    assert "to check: 0. Other threads held: 2" in await disaster(office)
    await office.waits("2h")

    found = [await office.thread(f"order-{number}") for number in (1, 2, 3)]
    assert [(t.state, t.branch, t.travel) for t in found] == [
        (s, 0, None) for s in ("stuck", "stuck", "ended")
    ]
    await office.cleo.says("/approve order-1")
    assert office.anna.endings("order-1") == ["done"]
    await office.ola.taps(office.ola.got("order-1", "is held")[0], "Retry")
    await office.bob.approves("order-1")
    await office.ola.says("/cancel order-2")
    assert [(await office.thread(name)).ending for name in ("order-1", "order-2")] == ["done", "cancelled"]


async def test_a_question_in_an_old_backup_doesnt_expire_on_the_spot(closed_office):
    closed_office._ahead_s = -30 * 24 * 3600
    office = await closed_office.open()
    await office.anna.says(f"/pay 2000 Acme GmbH {ACME}")
    await succeeds(office, "backup", "backup.db")
    office._ahead_s = 0
    await disaster(office)
    await office.waits("1h")
    assert office.anna.endings("pay-1") == []


async def test_recovering_one_backup_twice_uses_no_number_twice(office):
    await office.has_paid()
    await succeeds(office, "backup", "backup.db")
    await disaster(office)
    first = await next_number(office)
    await disaster(office)
    assert await next_number(office) > first


async def test_the_data_that_a_recovery_replaces_is_kept_and_its_numbers_are_skipped(office):
    await succeeds(office, "backup", "backup.db")
    await office.query(lambda tx: tx.set_fact("last_thread", 5_000_000), write=True)
    await office.has_paid()
    await office.close()

    output = await succeeds(office, "recover", "backup.db")

    (aside,) = office.settings["data_dir"].glob("before-recovery-*")
    assert str(aside) in output and "from 5000002" in output and mode(aside) == 0o600
    await succeeds(office, "recover", aside)
    assert "paid" in await succeeds(office, "history", "pay-5000001")


async def test_a_damaged_database_is_named_by_the_doctor_and_can_be_replaced(closed_office):
    office = await closed_office.open(database_url=None)
    await office.has_paid()
    await succeeds(office, "backup", "backup.db")
    await office.close()
    (office.settings["data_dir"] / "signoff.db").write_bytes(b"ruined" * 1000)
    assert "not a database" in await refuses(office, "backup", "second.db")
    await succeeds(office, "recover", "backup.db")
    assert "paid" in await succeeds(office, "history", "pay-1")


async def test_a_backup_is_private_encrypted_and_never_replaces_a_file(office):
    await office.has_paid()
    await succeeds(office, "backup", "backup.db")
    content = (file := office.folder / "backup.db").read_bytes()
    assert mode(file) == 0o600 and b"Acme" not in content and ACME.encode() not in content
    assert "already exists" in await refuses(office, "backup", "backup.db")
    assert "folder that exists" in await refuses(office, "backup", "nowhere/backup.db")
    assert file.read_bytes() == content
    assert {path.name for path in office.folder.iterdir()} - {"data"} == {"backup.db"}


async def test_a_backup_that_is_copied_into_place_by_hand_doesnt_run(office):
    await succeeds(office, "backup", "backup.db")
    (folder := office.folder / "by-hand").mkdir()
    shutil.copy(office.folder / "backup.db", folder / "signoff.db")
    assert "signoff recover" in await refuses(
        office, "audit", "verify", DATA_DIR=str(folder), DATABASE_URL=None
    )


async def test_recover_refuses_before_it_touches_anything(office):
    await office.has_paid()
    await succeeds(office, "backup", "backup.db")
    assert "running" in await refuses(office, "recover", "backup.db")
    await lose_the_disk(office)
    content = (office.folder / "backup.db").read_bytes()
    for name, data in {"cut": content[: len(content) // 2], "text": b"hello" * 99, "empty": b""}.items():
        (office.folder / name).write_bytes(data)
        assert "backup" in await refuses(office, "recover", name)
    (newer := office.folder / "newer").write_bytes(content)
    sql(office, "UPDATE alembic_version SET version_num = '9999'", file=newer)

    assert "newer version" in await refuses(office, "recover", "newer")
    assert "no file" in await refuses(office, "recover", "missing")
    assert "is not the key" in await refuses(office, "recover", "backup.db", ENCRYPTION_KEY=new_key())
    assert "needs its key" in await refuses(office, "recover", "backup.db", ENCRYPTION_KEY=None)
    assert {path.name for path in office.folder.iterdir()} == {"backup.db", "cut", "text", "empty", "newer"}
    assert (office.folder / "backup.db").read_bytes() == content


async def test_recover_refuses_under_a_bot_that_still_waits_for_telegram(office):
    await succeeds(office, "backup", "backup.db")
    await office.close()
    await office.thread("pay-1")  # opens the database, as a starting bot has
    assert "running" in await refuses(office, "recover", "backup.db")


KILLED_AT_THE_LAST_STEP = """
import os, pathlib
from bot.cli import main
def die(*_): os.kill(os.getpid(), 9)
if os.environ.get("DATABASE_URL"):
    from bot.engine.backups import copying
    copying._advance_sequences = die
else:
    pathlib.Path.replace = die
main()
"""


async def test_a_recovery_that_is_killed_leaves_the_data_as_it_was(office):
    await succeeds(office, "backup", "backup.db")
    await office.has_paid()
    await office.close()
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-c", KILLED_AT_THE_LAST_STEP, "recover", "backup.db"),
        env=office.environment(),
        cwd=office.folder,
    )
    assert await process.wait() == -9
    await office.open()
    await office.anna.says("/pay 20 Acme GmbH for toner")
    assert office.provider.charges == [("pay-1", "7.00"), ("pay-2", "20.00")]
