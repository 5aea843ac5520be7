"""Poland's white list, asked before the card and again on the day that a large transfer is ordered."""

import asyncio

import pytest
from aiohttp import web

from bot.payments import white_list as asking
from flows.payment import white_list as client
from tests.office import ACME, POLISH, bank_files
from tests.payment_runs import NIP, OUR_PLN, WhiteList, approved, calendar, payment, reaches, requests
from tests.terminal import succeeds

UNASKED = {"default_currency": "PLN", "approval_threshold": "100000", "auto_pay_limit": "1000000"}


@pytest.fixture
async def white_list():
    async with WhiteList() as server:
        yield server


def lipa(amount, due=None, **fields):
    return payment(amount, "Lipa", POLISH, "PLN", due, **fields)


async def test_its_answer_is_on_the_card_and_above_the_limit_only_tak_goes_unasked(closed_office, white_list):
    office = await closed_office.open(white_list_url=white_list.url, **UNASKED)
    day = await calendar(office)
    await requests(office, lipa(100, tax_id=NIP))
    assert "White list: TAK" in office.bob.card().text and "proof-1" in office.bob.card().text
    await office.bob.approves("pay-1")
    assert office.anna.endings(await requests(office, lipa(20_000))) == ["paid"]  # by the register's NIP
    await requests(office, payment(20_000, "Acme GmbH", ACME, tax_id=NIP))
    assert white_list.calls == [(NIP[2:], POLISH[2:], str(day(0)))]
    history = (await office.ola.says("/history 2")).text
    assert "When it was requested" in history and "When it was ordered" in history and "proof-1" in history

    await reaches(office, day(1))
    white_list.unlisted.add(POLISH)
    assert office.anna.endings(await requests(office, lipa(15_000))) == ["paid"]
    for large in (lipa(15_001), lipa(500, net="20000.00", vat="4600.00")):
        thread = await requests(office, large)
        assert "⚠️ White list: NIE" in office.bob.card(thread).text
    await office.bob.approves(thread)
    assert office.anna.endings(thread) == ["paid"] and office.ola.got("no proof from the white list", thread)
    await requests(office, payment(15_001, "Kot", OUR_PLN, "PLN"))
    assert "⚠️ White list: not checked, since the payee's NIP" in office.bob.card().text
    assert "proof-2" in await succeeds(office, "audit", "export")
    assert b"proof-" not in office.stored_bytes()


@pytest.mark.parametrize("way", ["provider", "bank file", "by hand"])
async def test_a_nie_on_the_day_goes_back_to_the_approvers(closed_office, white_list, way):
    opening = closed_office.open if way == "provider" else closed_office.open_with_bank
    office = await opening(white_list_url=white_list.url)
    day = await calendar(office)

    async def has_left():
        if way == "by hand":
            await office.ola.confirms(await office.ola.says("/status 1"), "Pay by hand")
        await office.ola.says("/bankfile")
        return bool(office.provider.charges or bank_files(office) or office.ola.got("Make the transfer once"))

    await approved(office, lipa(20_000, day(7), tax_id=NIP))
    white_list.unlisted.add(POLISH)
    await reaches(office, day(7))
    assert not await has_left()
    assert office.bob.card().text.count("White list: NIE") == 1 and office.anna.got("needs approval again")
    await office.bob.approves("pay-1")
    assert await has_left()
    assert [date for *_pair, date in white_list.calls] == [str(day(0)), str(day(7))]


async def test_a_list_that_is_down_is_on_the_card_and_makes_nothing_late(closed_office):
    async with WhiteList() as stopped:
        office = await closed_office.open_with_bank(white_list_url=stopped.url)
    await requests(office, lipa(20_000, tax_id=NIP))
    assert "⚠️ White list: not checked, since it couldn't be reached" in office.bob.card().text
    await office.bob.approves("pay-1")
    await office.ola.says("/bankfile")
    assert bank_files(office) and office.ola.got("no proof from the white list", "pay-1")


async def test_a_batch_asks_once_for_each_account_and_leaves_quota_for_large_sums(
    closed_office, white_list, monkeypatch
):
    monkeypatch.setattr(asking, "DAILY_CALLS_FOR_SMALL", 1)
    office = await closed_office.open(white_list_url=white_list.url + "/")
    small = payment(5, "Kot", OUR_PLN, "PLN", tax_id="PL5260250274")
    await requests(office, small, lipa(20_000, tax_id=NIP), lipa(6, tax_id=NIP))
    assert [nip for nip, *_rest in white_list.calls] == [NIP[2:]]
    assert "White list: 2 listed, 0 not listed, 1 not checked" in office.bob.card().text
    assert office.bob.got("📎")[0].file.content.count(b"proof-1") == 2


@pytest.mark.parametrize(
    "reply",
    [
        None,
        {"status": 429},
        {"status": 302, "headers": {"Location": "/"}},
        {"text": "<html>"},
        {"text": "[]"},
        {"text": " " * 100_000},
        {"text": '{"result": {"accountAssigned": "TAK"}}'},
        {"text": '{"result": {"accountAssigned": "TAK", "requestId": "a\\nb"}}'},
        {"text": '{"result": {"accountAssigned": "maybe", "requestId": "a"}}'},
    ],
)
async def test_silence_or_an_odd_reply_is_no_answer_and_ends_the_asking(
    white_list, monkeypatch, reply, caplog
):
    async def fault():
        return web.Response(**reply) if reply else await asyncio.Event().wait()

    monkeypatch.setattr(client, "CALL_S", 3 if reply else 0.05)
    white_list.fault = fault
    assert await client.ask(white_list.url, [client.Pair(NIP[2:], POLISH)] * 50, "2027-02-01") == {}
    assert len(white_list.calls) <= client.PARALLEL_CALLS and NIP[2:] not in caplog.text
