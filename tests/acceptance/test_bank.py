"""From the queue to the bank, in a file or by hand, and back on a statement."""

import re
from importlib.resources import files as package_files

import pytest
import xmlschema

from bot.demo.samples import statement
from bot.payments import moves
from tests.office import ACME, OTHER, POLISH, bank_files

BATCH = f"Payee,Account,Amount\nAcme GmbH,{ACME},10.00\nBeta Ltd,{OTHER},20.00\n".encode()


@pytest.fixture
async def office(closed_office):
    """Has pay-1 in the queue, and Adam as a second admin."""
    await closed_office.open_with_bank(admin_ids="31,12")
    await approved(closed_office, f"1500 Acme GmbH {ACME} invoice 17")
    return closed_office


async def approved(office, line, **options):
    await office.anna.says(f"/pay {line}", **options)
    await office.bob.taps(office.bob.card(), "Approve")


def references(data):
    return re.findall(r"<EndToEndId>(.*?)<", data.decode())


@pytest.mark.parametrize("version", ["09", "03"])
async def test_a_file_takes_the_queue_and_its_statement_settles_it_once(office, version):
    await office.open(bank_file_version=version)
    await approved(office, f"200 PLN Żółć sp. z o.o. {POLISH}")
    await approved(office, f"30 GBP Müller & Weiß {OTHER} #17")
    assert office.bob.got("30.00 GBP to Muller + Weiss", "For: no.17")
    data = (await office.ola.says("/bankfile")).file.content
    xmlschema.validate(data, str(package_files("sepaxml") / "schemas" / f"pain.001.001.{version}.xsd"))
    assert references(data) == ["pay-1", "pay-2", "pay-3"]
    assert "<Nm>Muller + Weiss</Nm>" in data.decode()
    assert "Nothing is waiting" in (await office.adam.says("/bankfile")).text
    assert (await office.adam.says("/bankfile 1")).file.content == data
    assert office.anna.endings("pay-1") == ["queued"]

    for summary in ("Matched: 3", "Seen before: 3"):
        assert summary in (await office.ola.says("/statement", document=("s.xml", statement(data)))).text

    assert [office.anna.endings(thread) for thread in references(data)] == [["queued", "paid"]] * 3


@pytest.mark.parametrize("rows", [1, 60])  # a large file is written before its transaction
async def test_two_admins_at_once_make_one_file(office, rows):
    batch = "Payee,Account,Amount\n" + f"Beta Ltd,{OTHER},20.00\n" * rows
    await approved(office, "", document=("batch.csv", batch.encode()))
    for admin in (office.ola, office.adam) * 2:
        admin.phone.send("/bankfile")
    await office.settled()
    (data,) = bank_files(office)
    assert references(data) == ["pay-1", *(f"pay-2-{row + 2}" for row in range(rows))]


async def test_a_failure_while_filing_leaves_the_queue_as_it_was(office, monkeypatch):
    move = moves.move

    def moves_and_fails(*arguments, **fields):
        move(*arguments, **fields)
        raise OSError("disk full")

    with monkeypatch.context() as patch:
        patch.setattr(moves, "move", moves_and_fails)
        await office.ola.says("/bankfile")
    assert bank_files(office) == []
    made = await office.ola.says("/bankfile")
    assert "Bank file 1" in made.text and references(made.file.content) == ["pay-1"]


async def test_a_crash_before_the_file_arrives_neither_loses_nor_doubles_it(office):
    await office.close()
    await office.launch()
    office.telegram.fail("sendDocument", "drop", times=1000)
    command = office.ola.phone.send("/bankfile")
    await office.until(lambda: any(call.method == "sendDocument" for call in office.telegram.calls))
    await office.kill()
    office.telegram._planned.clear()
    office.telegram.redeliver(command)
    await office.open()
    await office.adam.says("/bankfile")
    assert [references(data) for data in bank_files(office)] == [["pay-1"]]


async def test_without_the_companys_account_the_queue_waits(office):
    await office.open(payer_iban=None)
    assert "PAYER_IBAN" in (await office.ola.says("/bankfile")).text
    await office.anna.says("/cancel 1")
    assert office.anna.endings("pay-1") == ["queued", "cancelled"]
    assert "Nothing is waiting" in (await office.ola.says("/bankfile")).text


async def test_a_payment_by_hand_is_one_admins_and_in_no_file(office):
    await office.ola.confirms(office.ola.got("pay-1 is ready")[0], "Pay by hand")
    code, details = office.ola.inbox[-2:]
    assert code.file.content.startswith(b"\x89PNG")
    copied = [details.button(f"Copy {what}")["copy_text"]["text"] for what in ("account", "amount", "title")]
    assert copied == [ACME, "1500.00", "pay-1, invoice 17"]
    assert "Ola is making" in await office.adam.confirms(office.adam.got("pay-1 is ready")[0], "Pay by hand")
    assert "Nothing is waiting" in (await office.adam.says("/bankfile")).text
    assert "too late" in (await office.anna.says("/cancel 1")).text
    assert "admins only" in await office.anna.confirms(details, "Mark paid")

    await office.ola.taps(details, "Mark paid")
    await office.ola.taps(office.ola.inbox[-1], "Confirm", times=2)

    assert "Matched: 1" in await office.reads_statement(("D1500,00", "pay-1, invoice 17"))
    assert office.anna.endings("pay-1") == ["queued", "paid"]


async def test_a_transfer_that_the_bank_refused_is_settled_from_its_status(office):
    await office.ola.says("/bankfile")
    status = await office.ola.says("/status 1")
    await office.ola.confirms(status, "Not sent")
    assert "no longer applies" in await office.adam.confirms(status, "Mark paid")
    assert "Nothing is waiting" in (await office.ola.says("/bankfile")).text
    assert office.anna.endings("pay-1") == ["queued", "declined"]


async def test_by_hand_racing_a_file_and_a_cancellation_has_one_winner(office):
    offer = office.ola.got("pay-1 is ready")[0]
    await office.ola.taps(offer, "Pay by hand")
    office.adam.phone.send("/bankfile")
    office.ola.phone.tap(office.ola.inbox[-1], "Confirm")
    office.anna.phone.send("/cancel 1")
    await office.settled()
    await office.ola.confirms(offer, "Pay by hand")
    await office.adam.says("/bankfile")
    ways = bank_files(office), office.ola.got("Make the transfer once"), office.anna.got("cancelled")
    assert sum(map(bool, ways)) == 1


async def test_a_statement_guesses_nothing(office):
    await office.ola.says("/bankfile")
    report = await office.reads_statement(
        ("D1499,99", "pay-1"),
        ("D1500,00", "Acme GmbH invoice 17"),
        ("D1500,00", "pay-11"),
        ("C1500,00", "pay-1"),
        ("C99,00", "a customer"),
    )
    assert "Matched: 0 · Mismatched: 2 · Unmatched: 2 · Credits, ignored: 1" in report
    assert "pay-1: we sent 1,500.00 EUR" in report
    assert office.anna.endings("pay-1") == ["queued"]

    assert "second transfer" in await office.reads_statement(*[("D1500,00", "pay-1")] * 2)
    assert office.anna.endings("pay-1") == ["queued", "paid"]


async def test_a_debit_for_a_withdrawn_payment_is_reported(office):
    await office.anna.says("/cancel 1")
    assert "pay-1: we have it as: stopped" in await office.reads_statement(("D1500,00", "pay-1"))
    assert office.anna.endings("pay-1") == ["queued", "cancelled"]


async def test_a_returned_payment_stays_returned_whatever_is_read_again(office):
    data = (await office.ola.says("/bankfile")).file.content
    debit, back = ("D1500,00", "pay-1"), ("RD1500,00", "pay-1")
    await office.reads_statement(debit)
    assert "Returned: 1" in await office.reads_statement(back)
    assert "Seen before: 2" in await office.reads_statement(debit, back)
    await office.ola.says("/statement", document=("s.xml", statement(data)))
    assert office.anna.endings("pay-1") == ["queued", "paid", "declined"]
    assert office.anna.got("pay-1", "The bank returned the money")


async def test_a_batch_is_paid_only_when_every_row_is(office):
    await approved(office, "", document=("batch.csv", BATCH))
    await office.ola.says("/bankfile")
    await office.reads_statement(("D10,00", "pay-2-2"))
    assert office.anna.endings("pay-2") == ["queued"]
    await office.reads_statement(("D20,00", "pay-2-3"))
    await office.reads_statement(("RD20,00", "pay-2-3"))

    assert office.anna.endings("pay-2") == ["queued", "paid", "done"]
    outcomes = [message.file for message in office.anna.inbox if message.file]
    assert len({file.name for file in outcomes}) == len(outcomes)
    assert [file.content.count(b",paid") for file in outcomes] == [1, 2, 1]


async def test_an_admin_can_settle_a_whole_file_after_confirming(office):
    await office.ola.taps(await office.ola.says("/bankfile"), "sent them all")
    assert office.anna.endings("pay-1") == ["queued"]
    await office.ola.taps(office.ola.inbox[-1], "Confirm", times=2)
    assert office.anna.endings("pay-1") == ["queued", "paid"]
    assert office.ola.inbox[-1].text.endswith("Noted: the bank has sent file 1.")


async def test_a_pause_keeps_payments_from_the_bank(office):
    await office.adam.says("/pause")
    await office.open()
    assert "paused" in (await office.ola.says("/bankfile")).text
    assert "paused" in await office.ola.confirms(office.ola.got("pay-1 is ready")[0], "Pay by hand")
    await office.ola.says("/resume")
    assert references((await office.ola.says("/bankfile")).file.content) == ["pay-1"]


async def test_a_pause_keeps_payments_from_the_provider(closed_office):
    office = await closed_office.open()
    await office.has_paid()
    assert "admins only" in (await office.bob.says("/pause")).text
    await office.ola.says("/pause")
    await approved(office, "1500 Acme GmbH")
    await office.anna.says("/pay 20 Acme GmbH")
    await office.anna.says("/pay 30 Acme GmbH")
    await office.anna.says("/cancel 4")
    await office.open()
    await office.waits("8d")
    assert len(office.provider.calls) == 1
    assert len(office.anna.got("pay-2 is on hold")) == 1
    assert office.anna.endings("pay-2") == office.anna.endings("pay-3") == []

    await office.ola.says("/resume")

    assert sorted(office.provider.charges[1:]) == [("pay-2", "1500.00"), ("pay-3", "20.00")]
