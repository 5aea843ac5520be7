"""What users stored with a release opens, whole, in every later one, waiting threads included.

Each step below is one thing that people leave behind. The release's own code runs the part before its
`yield`, and today's code the part after it. If a change breaks a step, mend the change or its migration.
"""

import csv
import re
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from bot.demo.samples import statement
from bot.payments.tables import bank_blocks
from tests.office import ACME, ORDERS, OTHER, PESEL, POLISH, TIERS, bank_files
from tests.payment_runs import texts
from tests.releases import running_release
from tests.terminal import lose_the_disk, sql, succeeds

pytestmark = pytest.mark.slow
# Each released format of the stored data, and the commit that released it.
RELEASES = {
    "0001": "f759198",
}
every_release = pytest.mark.parametrize("stored_format", RELEASES)

GRAPHS = Path(__file__).parents[1] / "upgrade_graphs.py"
FLOWS = (
    "".join(f'[flows.{name}]\ngraph = "workshop.py:{name}"\n' for name in ("ship", "paint", "trip", "wires"))
    + '[flows.depot]\ngraph = "depot/workshop.py:ship"\n'
)
# With no window, the steps can share a payee and not lift each other into a higher tier.
POLICY = f'[payment]\nslice_window = "0s"\n{TIERS}'
BATCH = ("rows.csv", f"payee,account,amount\nBeta Ltd,{POLISH},10\nGlobex,{OTHER},20\n".encode())


@every_release
async def test_an_office_with_a_provider_carries_on_after_an_upgrade(closed_office, stored_format):
    office = closed_office
    office.configure(POLICY, retry_delay="1h")

    await across_an_upgrade(
        office,
        stored_format,
        a_payee_on_file,
        ended_payments_in_the_books,
        a_waiting_payment,
        a_half_signed_card,
        a_confirm_button,
        a_pending_list,
        a_waiting_batch,
        an_unconfirmed_request,
        a_half_finished_dialogue,
        payments_that_are_being_retried,
        stuck_payments,
        a_payment_held_by_a_pause,
    )

    charged = [reference for reference, _amount in office.provider.charges]
    assert len(charged) == len(set(charged))

    calls = len(office.provider.calls)
    await recovers_the_old_backup(office)
    assert "Bob (21): Approved" in (await office.ola.reads_steps("pay-1")).text
    assert office.ola.got("pay-4", "is held")  # it was waiting in the backup, and was paid since
    await office.ola.says("/resume")
    await office.waits("2h")
    assert len(office.provider.calls) == calls


@every_release
async def test_an_office_with_a_bank_documents_and_flows_carries_on_after_an_upgrade(
    closed_office, stored_format
):
    office = closed_office
    shutil.copy(GRAPHS, office.folder / "workshop.py")
    (office.folder / "depot").mkdir()
    shutil.copy(GRAPHS, office.folder / "depot/workshop.py")
    office.configure(ORDERS + FLOWS, payment_url=None, payment_secret=None)

    await across_an_upgrade(
        office,
        stored_format,
        a_flow_with_its_own_types,
        a_waiting_order,
        a_node_between_its_two_questions,
        parallel_tools_with_one_answered,
        plain_tools_behind_one_card,
        a_second_file_of_one_name,
        a_replay_that_waits_for_approval,
        an_ended_document,
        a_waiting_document,
        a_document_with_its_old_buttons,
        a_bank_file,
        a_transfer_by_hand,
        queued_payments,
    )

    bank_file = (await office.ola.says("/bankfile 1")).file
    await recovers_the_old_backup(office)
    assert (await office.ola.says("/bankfile 1")).file == bank_file
    await office.ola.says("/retry ship-1")
    await office.bob.approves("ship-1")
    assert len(office.anna.got("ship-1", "done", "Address(city='Łódź')")) == 2
    await office.ola.says("/resume")
    assert "Nothing is waiting" in (await office.ola.says("/bankfile")).text


@every_release
async def test_grounds_that_were_lost_before_an_upgrade_stay_lost(closed_office, stored_format):
    office = closed_office
    office.configure(payment_url=None, payment_secret=None)
    await across_an_upgrade(office, stored_format, payments_with_and_without_grounds)


async def across_an_upgrade(office, stored_format, *steps):
    begun = [step(office) for step in steps]
    async with running_release(office, RELEASES[stored_format]):
        for step in begun:
            await anext(step)
    assert sql(office, "SELECT version_num FROM alembic_version") == [(stored_format,)]
    people = (office.anna, office.adam, office.bob, office.cleo, office.dan, office.cfo, office.ola)
    seen = {person: len(person.inbox) for person in people}

    await office.open(sweep_interval="1h")

    # Nobody hears of a changed policy or a stuck thread, or gets a card again. A digest may fall due.
    news = [message for person in people for message in person.inbox[seen[person] :]]
    assert [message for message in news if "Daily digest" not in message.text] == []
    # Last in, first out, so that a pause that the last step began holds up no other.
    for step in reversed(begun):
        await anext(step, None)
    await succeeds(office, "audit", "verify")


async def recovers_the_old_backup(office):
    await lose_the_disk(office)
    await succeeds(office, "recover", "backup.db")
    await office.open()
    assert office.ola.got("restored from a backup")
    await succeeds(office, "audit", "verify")


async def asks(person, text, **options):
    """Returns the thread that the request started."""
    seen = len(person.inbox)
    await person.says(text, **options)
    return re.search(r"\b[a-z]+-\d+\b", person.inbox[seen].text)[0]


async def approved(office, text, **options):
    thread = await asks(office.anna, text, **options)
    await office.bob.approves(thread)
    return thread


def charges(office, thread):
    return [amount for reference, amount in office.provider.charges if reference == thread]


def calls(office, thread):
    return [(call.key, call.body) for call in office.provider.calls if call.body["reference"] == thread]


async def payments_with_and_without_grounds(office):
    sound = await asks(office.anna, f"/pay 1100 Acme GmbH {ACME}")
    await office.cleo.approves(sound)
    await office.ola.says(f"/forget {sound}")
    await approved(office, f"/pay 1200 Globex {OTHER}")
    fraud = await asks(office.anna, f"/pay 1300 Beta Ltd {POLISH}")
    await office.cleo.approves(fraud)
    await office.ola.says(f"/cancel {fraud}")
    for account in ("account:OLD", "account:NEW"):
        await asks(office.anna, f"/pay 1400 Initech {account}")
    warned, change = office.cleo.cards()
    before_the_warning = warned.button("Approve")["callback_data"]
    await office.cleo.taps(change, "Approve")
    await office.ola.says("/revoke 21")
    yield
    assert "nothing was decided" in await office.cleo.taps(warned, "", data=before_the_warning)
    await office.anna.says("/pay 30 Beta Ltd")
    assert "Check which is right" in office.cleo.card().text
    await office.ola.says("/bankfile")
    (file,) = bank_files(office)
    assert re.findall(rb">([0-9.]+)</InstdAmt", file) == [b"1100.00", b"1400.00"]
    assert office.cleo.got("1,200.00", "Bob, who approved it, was revoked")


# Payments through a provider


async def a_payee_on_file(office):
    first = await approved(office, f"/pay 7 Acme GmbH {ACME} invoice 17")
    yield
    small = await asks(office.anna, "/pay 20 Acme GmbH for toner")
    assert charges(office, small) == ["20.00"]
    for repeat in ("/pay 8 Acme GmbH invoice 17", "/pay 7 Acme GmbH for paper"):
        again = await asks(office.anna, repeat)
        assert f"duplicate of {first}" in office.bob.card(again).text


async def ended_payments_in_the_books(office):
    month = f"{datetime.now(UTC):%Y-%m}"
    paid = await approved(office, f"/pay 1100 Globex {OTHER} for desks")
    rejected = await asks(office.anna, f"/pay 1200 Globex {OTHER} for chairs")
    await office.cleo.says(f"/reject {rejected} too dear")
    timeline = await office.ola.says(f"/history {paid}")
    yield
    history = (await office.ola.reads_steps(paid)).text
    assert all(words in history for words in ("Anna Nowak (11): Requested", "Bob (21): Approved", "→ end"))
    assert "too dear" in (await office.ola.reads_steps(rejected)).text
    await office.ola.taps(timeline, "step 0")
    assert "1100.00" in office.ola.inbox[-1].text
    assert "pay → end" in await succeeds(office, "history", paid)
    report = (await office.ola.says(f"/report {month}")).file.content.decode("utf-8-sig")
    rows = [
        (r["Payee"], r["Amount"], r["Title"], r["Approvers"]) for r in csv.DictReader(report.splitlines())
    ]
    assert ("Globex", "1100.00", "desks", "Bob (21)") in rows
    assert ("Globex", "1200.00", "chairs", "") in rows
    assert paid in (await office.ola.says("/find globex 1100")).buttons


async def a_waiting_payment(office):
    thread = await asks(office.anna, f"/pay 1500 Globex {OTHER}")
    bobs, cleos = office.bob.card(thread), office.cleo.card(thread)
    unwanted = await asks(office.anna, f"/pay 1600 Globex {OTHER}")
    yield
    await office.bob.taps(bobs, "Approve")
    assert cleos not in office.cleo.cards()
    await office.cleo.taps(cleos, "Approve")
    assert (charges(office, thread), office.anna.endings(thread)) == (["1500.00"], ["paid"])
    await office.bob.taps(office.bob.card(unwanted), "Reject")
    assert (calls(office, unwanted), office.anna.endings(unwanted)) == ([], ["rejected"])


async def a_half_signed_card(office):
    thread = await asks(office.anna, f"/pay 12500 Globex {OTHER}")
    bobs, cleos = office.bob.card(thread), office.cleo.card(thread)
    await office.bob.taps(bobs, "Approve")
    yield
    await office.bob.taps(bobs, "Approve")  # he still counts once
    assert office.cfo.cards(thread) == []
    await office.cleo.taps(cleos, "Approve")
    assert calls(office, thread) == []
    await office.cfo.approves(thread)
    assert charges(office, thread) == ["12500.00"]


async def a_confirm_button(office):
    thread = await asks(office.anna, f"/pay 200000 Globex {OTHER}")
    await office.cfo.approves(thread)
    question = office.cfo.inbox[-1]
    yield
    assert calls(office, thread) == []
    await office.cfo.taps(question, "Confirm")
    assert charges(office, thread) == ["200000.00"]


async def a_pending_list(office):
    thread = await asks(office.anna, f"/pay 1700 Globex {OTHER}")
    listing = await office.dan.says("/pending")
    _open, approve, _reject = next(row for row in listing.keyboard if row[0]["text"] == f"Open {thread}")
    yield
    await office.dan.taps(listing, f"Open {thread}")
    assert office.dan.inbox[-1].text.startswith("1,700.00 EUR to Globex")
    await office.dan.taps(listing, "", data=approve["callback_data"])
    assert charges(office, thread) == ["1700.00"]


async def a_waiting_batch(office):
    thread = await asks(office.anna, "/pay", document=BATCH)
    card = office.bob.card(thread)
    yield
    await office.bob.taps(card, "Approve")
    assert [charges(office, f"{thread}-{row}") for row in (2, 3)] == [["10.00"], ["20.00"]]
    assert office.anna.endings(thread) == ["paid"]


async def an_unconfirmed_request(office):
    question = await office.anna.says(f"/pay 1800 Globex {OTHER}", forwarded=True)
    yield
    await office.anna.taps(question, "Confirm")
    await office.bob.taps(office.bob.got("1,800.00 EUR to Globex")[0], "Approve")
    assert office.provider.charged[-1]["amount"] == "1800.00"


async def a_half_finished_dialogue(office):
    for answer in ("/pay", "1900", "Initech"):
        await office.adam.says(answer)
    yield
    await office.adam.says(POLISH)
    await office.adam.taps(await office.adam.says("desks"), "Confirm")
    assert office.bob.card().text.startswith("1,900.00 EUR to Initech")


async def payments_that_are_being_retried(office):
    office.provider.down = True
    unsent = await approved(office, f"/pay 2100 Globex {OTHER}")
    office.provider.down = False
    office.provider.chaos = lambda _key, _body: "lose"
    unknown = await approved(office, f"/pay 2200 Globex {OTHER}")
    office.provider.chaos = None
    assert (charges(office, unsent), charges(office, unknown)) == ([], ["2200.00"])
    yield
    await office.waits("2h")
    for thread, amount in ((unsent, "2100.00"), (unknown, "2200.00")):
        assert (charges(office, thread), office.anna.endings(thread)) == ([amount], ["paid"])
        assert calls(office, thread)[-1] == calls(office, thread)[0]


async def stuck_payments(office):
    threads = []
    for amount, fault in ((2300, "lose"), (2400, "drop")):
        office.provider.fail(fault)
        office.provider.fail(402)
        threads.append(await approved(office, f"/pay {amount} Globex {OTHER}"))
    alarms = [await office.ola.gets(f"{thread} is stuck") for thread in threads]
    yield
    await office.ola.confirms(alarms[0], "Mark paid")
    await office.ola.confirms(alarms[1], "Not sent")
    assert [office.anna.endings(thread) for thread in threads] == [["paid"], ["declined"]]
    assert [len(calls(office, thread)) for thread in threads] == [2, 2]


async def a_payment_held_by_a_pause(office):
    await office.ola.says("/pause")
    thread = await approved(office, f"/pay 2500 Globex {OTHER}")
    yield
    later = await approved(office, f"/pay 2600 Globex {OTHER}")
    assert calls(office, thread) == calls(office, later) == []
    await office.ola.says("/resume")
    assert (charges(office, thread), office.anna.endings(thread)) == (["2500.00"], ["paid"])


# Payments through the bank


async def a_bank_file(office):
    single = await approved(office, f"/pay 1500 Acme GmbH {ACME} invoice 17")
    batch = await approved(office, "/pay", document=BATCH)
    file = (await office.ola.says("/bankfile")).file
    yield
    assert (await office.ola.says("/bankfile 1")).file == file
    blocks = await office.query(lambda tx: tx.find(bank_blocks, message_id=texts(file.content, "MsgId")[0]))
    assert [(block.block_id, block.members) for block in blocks] == [
        (*texts(file.content, "PmtInfId"), texts(file.content, "EndToEndId"))
    ]
    answer = await office.ola.says("/statement", document=("statement.xml", statement(file.content)))
    assert "Matched: 3" in answer.text
    assert office.anna.endings(single) == office.anna.endings(batch) == ["queued", "paid"]


async def a_transfer_by_hand(office):
    thread = await approved(office, f"/pay 1600 Globex {OTHER}")
    await office.ola.confirms(await office.ola.gets(f"{thread} is ready"), "Pay by hand")
    details = await office.ola.gets(thread, "Make the transfer once")
    yield
    await office.ola.confirms(details, "Mark paid")
    assert office.anna.endings(thread) == ["queued", "paid"]


async def queued_payments(office):
    by_hand = await approved(office, f"/pay 1700 Globex {OTHER}")
    offer = await office.ola.gets(f"{by_hand} is ready")
    for_the_file = await approved(office, f"/pay 1800 Globex {OTHER}")
    yield
    await office.ola.confirms(offer, "Pay by hand")
    details = await office.ola.gets(by_hand, "Make the transfer once")
    assert details.button("Copy amount")["copy_text"]["text"] == "1700.00"
    made = await office.ola.says("/bankfile")
    assert "Bank file 2" in made.text
    assert re.findall(r"<EndToEndId>(.*?)<", made.file.content.decode()) == [for_the_file]


# Documents


async def an_ended_document(office):
    thread = await approved(office, f"/pseudonymize Klient {PESEL} pisze z a@b.pl")
    yield
    restored = await office.anna.says(f"/restore {thread} Dear [PESEL_1] at [EMAIL_1],")
    assert f"Dear {PESEL} at a@b.pl," in restored.text


async def a_waiting_document(office):
    thread = await asks(office.anna, "/pseudonymize We run project bluebird from c@d.pl")
    card = office.bob.card(thread)
    yield
    await office.bob.says("bluebird", reply_to=card)
    await office.bob.approves(thread)
    (result,) = office.anna.got(thread, "done")
    assert "from [EMAIL_1]" in result.text and "bluebird" not in result.text
    assert "c@d.pl" in (await office.anna.says(f"/restore {thread} [EMAIL_1]")).text


async def a_document_with_its_old_buttons(office):
    thread = await asks(office.anna, "/pseudonymize Jan Kowalski met Emily Carter")
    card = office.bob.card(thread)
    yield
    await office.bob.taps(card, "Show [PERSON_1]")
    assert "met" not in card.text
    await office.bob.approves(thread)
    assert office.anna.got(thread, "done", "Jan Kowalski met [PERSON_2]")


# Custom flows


async def a_flow_with_its_own_types(office):
    thread = await asks(office.anna, "/ship item=Desk")
    card = office.bob.card(thread)
    yield
    await office.bob.taps(card, "Approve")
    assert office.anna.got(thread, "Address(city='Łódź') Crate(weight_kg=Decimal('1.50')) Speed.EXPRESS")
    assert (office.folder / "effects.txt").read_text().count("packed") == 1


async def a_waiting_order(office):
    thread = await asks(office.anna, "/order item=Desk amount=900")
    card = office.bob.card(thread)
    yield
    await office.bob.taps(card, "Approve")
    assert office.anna.got(thread, "done", "Desk is on its way")


async def a_node_between_its_two_questions(office):
    thread = await asks(office.anna, "/paint item=Door")
    await office.bob.taps(await office.bob.gets("Which colour?"), "blue")
    second = await office.bob.gets("Which finish?")
    yield
    await office.bob.taps(second, "matt")
    assert office.anna.got(thread, "done", "Door in matt blue")


async def parallel_tools_with_one_answered(office):
    thread = await asks(office.anna, "/trip item=Oslo")
    await office.bob.taps(await office.bob.gets("Which seat?"), "window")
    second = await office.bob.gets("Which room?")
    yield
    await office.bob.taps(second, "double")
    assert office.anna.got(thread, "done", "flight: window, hotel: double")


async def plain_tools_behind_one_card(office):
    thread = await asks(office.anna, "/wires item=Rent")
    (card,) = office.bob.cards(thread)
    assert "amount: 5\n" in card.text
    yield
    effects = office.folder / "effects.txt"
    await office.bob.taps(card, "Approve")
    assert re.findall("wired .*", effects.read_text()) == ["wired 5"]
    for amount in (50000, 5):
        await office.bob.taps(
            next(c for c in office.bob.cards(thread) if f": {amount}\n" in c.text), "Approve"
        )
    assert re.findall("wired .*", effects.read_text()) == ["wired 5", "wired 50000", "wired 5"]
    assert office.anna.endings(thread) == ["done"]


async def a_second_file_of_one_name(office):
    thread = await asks(office.anna, "/depot item=Desk")
    yield
    await office.bob.approves(thread)
    assert office.anna.got(thread, "Address(city='Łódź') Crate(weight_kg=Decimal('1.50')) Speed.EXPRESS")


async def a_replay_that_waits_for_approval(office):
    thread = await asks(office.anna, "/order item=Pen amount=2")
    await office.ola.taps(await office.ola.says(f"/replay {thread} 0"), "Confirm")
    card = office.bob.card(thread)
    yield
    (first,) = office.anna.got(thread, "done")
    await office.bob.taps(card, "Approve")
    # The text holds the charge's idempotency key, so the same text means no second charge.
    assert [message.text for message in office.anna.got(thread, "done")] == [first.text] * 2
