"""A provider that is slow, down or unclear never causes a second payment, or a false word."""

import asyncio
import socket

import pytest

from tests.office import ACME


@pytest.fixture
async def asked(office):
    await office.anna.says(f"/pay 1500 Acme GmbH {ACME}")
    return office


@pytest.mark.parametrize("fault", ["lose", "drop", 500, 429, 409, 302])
async def test_an_unclear_answer_is_retried_with_the_same_key_and_body(asked, fault):
    asked.provider.fail(fault)
    await asked.bob.approves("pay-1")
    first, second = asked.provider.calls
    assert (first.key, first.body) == (second.key, second.body)
    assert asked.provider.charges == [("pay-1", "1500.00")]
    assert asked.anna.endings("pay-1") == ["paid"]


async def test_silence_is_retried_too(asked):
    await asked.open(payment_timeout="300ms")
    asked.provider.fail("hang")
    await asked.bob.approves("pay-1")
    assert asked.provider.charges == [("pay-1", "1500.00")]
    assert asked.anna.endings("pay-1") == ["paid"]


@pytest.mark.parametrize("status", [400, 402, 422])
async def test_a_clean_decline_is_final(asked, status):
    asked.provider.fail(status)
    await asked.bob.approves("pay-1")
    await asked.waits("2h")
    assert len(asked.provider.calls) == 1
    assert asked.anna.endings("pay-1") == ["declined"]


@pytest.mark.parametrize(
    ("fault", "button", "ending"), [("lose", "Mark paid", "paid"), ("drop", "Not sent", "declined")]
)
async def test_a_decline_after_an_unknown_outcome_is_left_to_an_admin(asked, fault, button, ending):
    asked.provider.fail(fault)
    asked.provider.fail(402)
    await asked.bob.approves("pay-1")
    assert "too late" in (await asked.anna.says("/cancel 1")).text
    await asked.ola.says("/retry 1")
    assert asked.anna.endings("pay-1") == []

    await asked.ola.confirms(asked.ola.got("stuck")[-1], button)

    assert asked.anna.endings("pay-1") == [ending]
    assert len(asked.provider.calls) == 2
    assert bool(asked.anna.got("An admin checked", "The provider says")) == (ending == "declined")


async def test_an_outage_is_waited_out_with_back_off_across_a_restart(asked):
    asked.provider.down = True
    await asked.bob.approves("pay-1")
    per_attempt = len(asked.provider.calls)
    await asked.open()
    attempts = []
    for wait in ("20s", "20s", "40s", "40s"):  # the waits are 30 s and 60 s, and up to a quarter more
        await asked.waits(wait)
        attempts.append(len(asked.provider.calls) // per_attempt)
    assert attempts == [1, 2, 2, 3]

    asked.provider.down = False
    await asked.waits("3m")

    assert len(asked.anna.got("delayed")) == 1
    assert asked.anna.endings("pay-1") == ["paid"]
    assert len(asked.bob.inbox) == 1
    assert len({call.key for call in asked.provider.calls}) == 1


async def test_at_the_limit_admins_get_the_error_and_a_retry_button(asked):
    await asked.open(retry_limit=2)
    asked.provider.down = True
    await asked.bob.approves("pay-1")
    await asked.waits("1m")
    alarm = await asked.ola.gets("pay-1 is stuck", "HTTP 503")
    assert "pay-1" in (await asked.ola.says("/threads stuck")).text
    asked.provider.down = False
    await asked.waits("2h")
    assert asked.provider.charges == []

    await asked.ola.taps(alarm, "Retry")

    assert asked.anna.endings("pay-1") == ["paid"]


async def test_a_key_older_than_a_day_is_not_trusted(asked):
    asked.provider.fail("lose", times=3)
    await asked.bob.approves("pay-1")
    await asked.waits("24h")
    assert len(asked.provider.calls) == 3
    assert "Mark paid" in "".join(asked.ola.got("stuck")[-1].buttons)


@pytest.mark.parametrize("move", ["to the bank", "to another host"])
async def test_an_unknown_outcome_is_not_sent_again_by_another_way(asked, move):
    asked.provider.fail("lose", times=3)
    await asked.bob.approves("pay-1")
    if move == "to the bank":
        await asked.open_with_bank()
    else:
        await asked.open(payment_url=asked.provider.url.replace("127.0.0.1", "localhost"))
    await asked.waits("1m")
    assert len(asked.provider.calls) == 3
    assert (await asked.thread("pay-1")).state == "stuck"
    assert asked.anna.endings("pay-1") == []


async def test_a_payment_that_never_reached_the_provider_can_be_cancelled(asked):
    with socket.socket() as closed_port:
        closed_port.bind(("127.0.0.1", 0))
        await asked.open(payment_url=f"http://127.0.0.1:{closed_port.getsockname()[1]}")
        await asked.bob.approves("pay-1")
    await asked.anna.says("/cancel 1")
    await asked.open(payment_url=asked.provider.url)
    await asked.waits("1h")
    assert asked.anna.endings("pay-1") == ["cancelled"]
    assert asked.provider.calls == []


async def test_a_hanging_call_holds_up_no_other_thread(asked):
    await asked.anna.says(f"/pay 2500 Acme GmbH {ACME}")
    asked.provider.fail("hang")
    asked.bob.phone.tap(asked.bob.card("pay-1"), "Approve")
    await asked.until(lambda: asked.provider.calls)
    asked.bob.phone.tap(asked.bob.card("pay-2"), "Approve")
    await asked.anna.gets("pay-2", "paid")
    assert asked.anna.endings("pay-1") == []


@pytest.mark.parametrize("answer", [(202, {}), (200, {"status": "pending"}), (201, {"status": "PROCESSING"})])
async def test_what_the_provider_only_accepts_is_queued_until_it_is_settled(asked, answer):
    asked.provider.fail(answer)
    await asked.bob.approves("pay-1")
    await asked.waits("2h")
    assert (len(asked.provider.calls), asked.anna.endings("pay-1")) == (1, ["queued"])
    assert "Nothing is waiting" in (await asked.ola.says("/bankfile")).text
    assert (await asked.ola.says("/status 1")).buttons == ["✅ Mark paid", "❌ Not sent"]

    await asked.reads_statement(("D1500,00", "pay-1"))
    assert asked.anna.endings("pay-1") == ["queued", "paid"]


async def test_a_status_at_the_end_of_a_long_answer_is_read_too(asked):
    asked.provider.fail((200, {"log": "x" * 300_000, "status": "pending"}))
    await asked.bob.approves("pay-1")
    assert asked.anna.endings("pay-1") == ["queued"]


async def test_a_success_that_says_failed_is_left_to_an_admin(asked):
    asked.provider.fail((200, {"status": "failed"}))
    await asked.bob.approves("pay-1")
    assert asked.anna.endings("pay-1") == []
    assert "Mark paid" in "".join(asked.ola.got("pay-1 is stuck")[-1].buttons)


@pytest.mark.parametrize(
    ("status", "setting"),
    [
        (400, "PAYMENT_SECRET"),
        (401, "PAYMENT_SECRET"),
        (403, "PAYMENT_SECRET"),
        (404, "PAYMENT_URL"),
        (405, "PAYMENT_URL"),
    ],
)
@pytest.mark.parametrize(("command", "ending"), [("/retry 1", "paid"), ("/cancel 1", "cancelled")])
async def test_a_wrong_set_up_is_named_and_nothing_has_left(asked, status, setting, command, ending):
    asked.provider.fail((status, {}))
    await asked.bob.approves("pay-1")
    assert asked.ola.got("pay-1 is stuck", setting, "No money was sent")
    assert len(asked.provider.calls) == 1
    await asked.ola.says(command)
    assert asked.anna.endings("pay-1") == [ending]


async def test_a_wrong_set_up_after_a_lost_answer_proves_nothing(asked):
    asked.provider.fail("lose")
    asked.provider.fail((401, {}))
    await asked.bob.approves("pay-1")
    assert "No money" not in asked.ola.got("pay-1 is stuck")[-1].text
    assert "too late" in (await asked.anna.says("/cancel 1")).text


async def test_admins_hear_of_a_decline_and_its_account_comes_off_file(asked):
    asked.provider.fail((400, {"error": "account closed"}))
    await asked.bob.approves("pay-1")
    assert asked.ola.got("declined pay-1", "account closed")
    assert "on file: 0" in (await asked.ola.says("/payees")).text


async def test_calls_go_through_the_proxy_that_the_chat_uses(asked, monkeypatch):
    tunnels = []

    async def refuse(reader, writer):
        tunnels.append(await reader.readline())
        writer.write(b"HTTP/1.1 407 Who are you\r\n\r\n")
        writer.close()

    async with await asyncio.start_server(refuse, "127.0.0.1") as proxy:
        for name in ("https_proxy", "HTTPS_PROXY"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.sockets[0].getsockname()[1]}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        await asked.open(payment_url=asked.provider.url.replace("http:", "https:"))
        await asked.bob.approves("pay-1")
    assert tunnels[0].startswith(b"CONNECT 127.0.0.1")
    await asked.anna.says("/cancel 1")
    assert asked.anna.endings("pay-1") == ["cancelled"]
