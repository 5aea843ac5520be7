"""Statements without our references: a file's id and sum settle, and anything less is only proposed."""

import re
from datetime import timedelta

import pytest

from tests.books import cells, mt940, reads, requests, today
from tests.office import ACME, OTHER, POLISH


@pytest.fixture
async def office(closed_office):
    return await closed_office.open_with_bank(accountant_ids="41")


async def filed(office, *rows):
    """Makes a batch, and returns its bank file's MsgId and PmtInfId."""
    await office.bob.approves(await requests(office, *rows))
    text = (await office.ola.says("/bankfile")).file.content.decode()
    return [re.search(f"<{tag}>(.*?)<", text)[1] for tag in ("MsgId", "PmtInfId")]


def camt(office, amount, details, root="BkToCstmrStmt/Stmt"):
    outer, inner = root.split("/")
    return (
        f'<Document><{outer}><{inner}><Ntry><Amt Ccy="EUR">{amount}</Amt><CdtDbtInd>DBIT</CdtDbtInd>'
        f"<BookgDt><Dt>{today(office)}</Dt></BookgDt><NtryDtls>{details}</NtryDtls></Ntry></{inner}></{outer}>"
        "</Document>"
    ).encode()


def transfer(office, amount, title, account=ACME):
    return today(office), amount, f"116?00SEPA?20{title}?31{account}"


async def outcomes(office):
    return [outcome for (outcome,) in cells(await office.iga.says("/report"), "Outcome")]


async def test_a_files_id_and_sum_settle_its_payments_once_in_whichever_formats_they_come(office):
    message_id, block_id = await filed(office, {"amount": "1000.00"}, {"amount": "200.00"})
    named = f"<Btch><MsgId>{message_id}</MsgId></Btch>"
    assert "isn't the sum" in await reads(office.iga, camt(office, "1199.00", named))
    assert office.anna.endings("pay-1") == ["queued"]

    assert "Matched: 2" in await reads(office.iga, camt(office, "1200.00", named))

    members = "".join(
        f'<TxDtls><Refs><EndToEndId>pay-1-{row}</EndToEndId></Refs><Amt Ccy="EUR">{amount}</Amt></TxDtls>'
        for row, amount in ((2, 1000), (3, 200))
    )
    for again in (
        camt(office, "1200.00", named),
        camt(office, "1200.00", members, "BkToCstmrDbtCdtNtfctn/Ntfctn"),
        mt940(
            (today(office), "D1200,", f"191?20KREF+{block_id[:22].upper()}?21{block_id[22:]}?22MTLG:Datei")
        ),
    ):
        assert "Matched: 0 · Seen before: 2" in await reads(office.iga, again)
    assert office.anna.endings("pay-1") == ["queued", "paid"]


@pytest.mark.parametrize(("debited", "second"), [("1000.00", "queued"), ("1200.00", "paid")])
async def test_the_sum_says_whether_a_payment_that_was_queued_again_has_left(office, debited, second):
    _message_id, block_id = await filed(office, {"amount": "1000.00"}, {"amount": "200.00"})
    await office.ola.confirms(await office.ola.says("/status 1"), "Back to the queue: pay-1-3")
    await reads(office.iga, camt(office, debited, f"<Btch><PmtInfId>{block_id}</PmtInfId></Btch>"))
    assert await outcomes(office) == ["paid", second]


async def test_proposals_settle_nothing_until_they_are_confirmed_and_then_count_as_debits(office):
    await filed(office, *[{"amount": "300.00", "title": f"FV {n}/2027"} for n in (1, 11, *range(2, 8))])
    debits = [transfer(office, "D300,", f"FV {n}/2027") for n in (11, 1, 2, 3, 4, 5)]
    statement = mt940(
        transfer(office, "D300,", "ink"), *debits, transfer(office, "D300,", "FV 7/2027", OTHER)
    )

    summary = await reads(office.iga, statement)

    listed = office.iga.inbox[-1]
    assert "Unmatched: 8\nProposed below, for you to confirm: 7" in summary and "FV 7/2027" in summary
    assert re.search(r"FV 11/2027\n→ 300.00 EUR to Acme GmbH · pay-1-3 · FV 11/2027\n\n", listed.text)
    assert set(await outcomes(office)) == {"in a bank file"}
    assert "too old" in await office.ola.taps(listed, "all 6 sure")
    await office.ola.confirms(await office.ola.says("/status 1"), "Not sent: pay-1-4")
    assert "has changed" in await office.iga.taps(listed, "Confirm pay-1-4")
    assert await office.iga.taps(listed, "all 5 sure") == "Matched: 5"
    assert "The title isn't ours" in listed.text and listed.buttons == ["✅ Confirm pay-1-8"]
    await office.iga.taps(listed, "Confirm", times=2)
    settled = ["paid", "paid", "declined", *["paid"] * 4, "in a bank file"]
    assert await outcomes(office) == settled

    assert "Unmatched: 2 · Seen before: 6" in await reads(office.iga, statement)
    assert "We have it as: declined" in office.iga.inbox[-1].text
    same = f"<TxDtls><RltdPties><CdtrAcct><Id><IBAN>{ACME}</IBAN></Id></CdtrAcct></RltdPties></TxDtls>"
    assert "Seen before: 1" in await reads(office.iga, camt(office, "300.00", same))
    assert await outcomes(office) == settled
    assert "Not sent: pay-1-2" not in " ".join((await office.ola.says("/status 1")).buttons)
    assert "on a confirmed match" in (await office.iga.says("/history 1")).text


async def test_a_sum_with_no_id_and_a_return_with_no_reference_are_proposed_with_a_warning(office):
    await filed(office, {"amount": "1000.00", "title": "desks"}, {"amount": "200.00"})
    await reads(office.iga, statement := mt940((today(office), "D1200,", "PACZKA")))
    assert "Bank file 1: 2 payments" in office.iga.inbox[-1].text
    assert await office.iga.taps(office.iga.inbox[-1], "Confirm") == "Matched: 2"
    assert "Seen before: 1" in await reads(office.iga, statement)

    await reads(office.iga, mt940(transfer(office, "RD1000,", "desks")))
    assert "would count as failed" in office.iga.inbox[-1].text
    await office.iga.taps(office.iga.inbox[-1], "Confirm")

    assert await outcomes(office) == ["returned by the bank", "paid"]


async def test_the_samples_without_a_reference_and_with_a_fee(office, outside_data):
    account = "PL27114020040000300201355387"
    ours = {"amount": "1234.56", "currency": "PLN", "payee": "Acme SA", "account": account}
    await filed(office, ours | {"title": "FV 17/2027"}, ours | {"title": "FV 17/2027", "account": POLISH})
    await reads(office.iga, (outside_data / "made-up/statement-no-reference.sta").read_bytes())
    assert "· ACME SA FV 17/2027\n" in office.iga.inbox[-1].text
    assert await office.iga.taps(office.iga.inbox[-1], "Confirm pay-1-2") == "Matched: 1"
    fee = await reads(office.iga, (outside_data / "statements/mt940/fee-included.sta").read_bytes())
    assert "fees on these entries: 0.50 EUR" in fee and "4.50 EUR" in fee


async def test_a_scheduled_payment_that_was_made_outside_the_bot_is_held_once_that_is_confirmed(office):
    due = str(today(office) + timedelta(days=20))
    await office.bob.approves(await requests(office, title="FV 9/2027", due=due))
    await reads(office.iga, mt940(transfer(office, "D1500,", "FV 9/2027")))
    listed = office.iga.inbox[-1]
    assert "We have it as: scheduled" in listed.text

    await office.iga.taps(listed, "Confirm")

    assert office.ola.got("pay-1 is held") and not listed.buttons


async def test_a_return_that_comes_as_any_other_credit_is_proposed_with_or_without_our_reference(office):
    await filed(office, {"amount": "700.00", "title": "FV 4/2027"}, {"amount": "80.00", "title": "FV 5/2027"})
    await reads(office.iga, mt940(transfer(office, "D700,", "pay-1-2"), transfer(office, "D80,", "pay-1-3")))
    statement = mt940(
        transfer(office, "C700,", "ZWROT pay-1-2, FV 4/2027"),
        transfer(office, "C80,", "FV 5/2027", OTHER),
        transfer(office, "C80,", "ZWROT FV 5/2027"),
    )
    assert "Credits, ignored: 1\nProposed below, for you to confirm: 2" in await reads(office.iga, statement)
    listed = office.iga.inbox[-1]
    assert listed.text.count("only if this payment came back") == 2
    assert await outcomes(office) == ["paid", "paid"]

    for reference in ("pay-1-2", "pay-1-3"):
        assert "Returned: 1" in await office.iga.taps(listed, f"Confirm {reference}")

    assert "Matched: 0 · Seen before: 2 · Credits, ignored: 1" in await reads(office.iga, statement)
    assert await outcomes(office) == ["returned by the bank"] * 2


async def test_admins_hear_once_of_a_late_cancellation_and_of_a_second_debit(office):
    await filed(office, {"amount": "700.00"})
    assert "Name a payment" in (await office.iga.says("/status")).text
    for _time in range(2):
        assert "Unless it is stopped at the bank" in (await office.anna.says("/cancel 1")).text
    assert len(office.ola.got("pay-1 was cancelled after it had been handed over")) == 1

    statement = mt940(*[transfer(office, "D700,", "pay-1-2")] * 2)
    assert f"Mismatched · {today(office)} · 700.00 EUR" in await reads(office.iga, statement)
    await reads(office.iga, statement)

    assert len(office.ola.got("Debited more than once", "pay-1")) == 1
    assert "Debited more than once" in (await office.iga.says("/history 1")).text


async def test_an_open_month_names_the_payments_that_keep_it_open(office):
    await filed(office, {"amount": "700.00"}, {"amount": "80.00"})
    day = today(office)
    await office.waits(f"{((day.replace(day=1) + timedelta(days=35)).replace(day=3) - day).days}d")
    assert (await office.iga.says(f"/report {day:%m.%Y}")).text.endswith("\npay-1-2, pay-1-3")
