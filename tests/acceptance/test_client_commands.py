"""`signoff ask` and `signoff start`, as a script runs them."""

import asyncio
import json
import signal
import subprocess
import sys
from unittest.mock import patch

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from bot.cli import app
from bot.client import commands, remote
from bot.demo.loopback import LoopbackServer, hang_up
from bot.engine.values import read_json
from bot.problems import SetupError
from bot.store import tables
from tests.office import free_port
from tests.programs import PAYMENT, Program, finished, open_with_api, program

APPROVED = {"id": "ask-1", "state": "ended", "ending": "done", "result": "approved", "decided_by": [21]}


async def asks(ci, question, *options):
    process = await ci.runs("ask", question, *options)
    assert b"waiting for ask-" in await process.stderr.readline()
    await ci.office.settled()
    return process


async def test_ask_exits_0_only_for_an_approval_and_rides_out_a_restart(closed_office):
    office = await open_with_api(closed_office)
    ci = await program(office, "ci", "ask")

    deploy, drop, forgotten = [await asks(ci, f"{what}?") for what in ("Deploy v2", "Drop it", "Anyone")]
    assert "only it can ask again" in (await office.ola.says("/fork ask-1 0 question=Lunch?")).text
    with patch.object(office, "processes", []):  # which a closing office would kill
        await office.close()
        assert b"Trying again" in await deploy.stderr.readline()
        await office.open()
    await office.bob.approves("ask-1")
    await office.bob.says("/reject ask-2 no")
    await office.waits("8d")

    assert await finished(deploy) == (0, APPROVED)
    assert [(await finished(process))[0] for process in (drop, forgotten)] == [2, 3]


async def test_a_stopped_ask_withdraws_its_card_unless_a_key_can_bring_it_back(closed_office):
    office = await open_with_api(closed_office)
    ci = await program(office, "ci", "ask")
    for process, stops, said in [
        (await asks(ci, "Keyed?", "--key", "build 7"), [signal.SIGTERM], "ask-1 stays open"),
        (await asks(ci, "Once?"), [signal.SIGHUP, signal.SIGTERM], "ask-2 is withdrawn"),
    ]:
        for stop in stops:
            process.send_signal(stop)
        status, why = await finished(process)
        assert status == 1 and said in why
    await office.settled()

    assert office.bob.cards() == [office.bob.card("ask-1")]
    await office.bob.approves("ask-1")
    again = await ci.runs("ask", "Keyed?", "--key", "build 7")
    assert b"Nobody is asked again" in await again.stderr.readline()
    assert await finished(again) == (0, APPROVED)
    status, why = await finished(await ci.runs("ask", "Another?", "--key", "build 7"))
    assert status == 1 and "--key: It was used for another request" in why


async def test_start_sends_fields_and_files_and_a_lost_reply_makes_no_second_thread(closed_office):
    office = await closed_office.open_with_bank(api_port=free_port())
    erp = await program(office, "erp", "pay,pseudonymize", office.anna)
    faults = ["lose", 502]

    async def relay(request):
        headers = {name: request.headers[name] for name in ("Idempotency-Key",) if name in request.headers}
        reply = await erp.call(request.method, request.path_qs, headers, data=await request.read())
        fault = faults.pop(0) if faults else None
        return (
            hang_up(request)
            if fault == "lose"
            else web.json_response(reply.body, status=fault or reply.status)
        )

    proxy = LoopbackServer()
    proxy.route("*", "/{path:.*}", relay)
    fields = PAYMENT | {"account": "61109010140000071219812874", "currency": "PLN", "title": "7.10"}
    async with proxy:
        paying = await erp.runs(
            "start", "pay", *map("=".join, fields.items()), "--wait", SIGNOFF_URL=proxy.url
        )
        await office.until(office.bob.cards)
        assert "7.50 PLN" in office.bob.card().text and "7.10" in office.bob.card().text
        await office.bob.approves("pay-1")
        status, thread = await finished(paying)
    assert (status, thread["ending"], faults) == (0, "queued", [])
    assert len(await office.query(lambda tx: tx.find(tables.threads))) == 1

    (file := office.folder / 'żółw; "1".txt').write_bytes(b"Write to a@b.pl")
    status, thread = await finished(await erp.runs("start", "pseudonymize", "--file", file))
    assert (status, thread["id"], thread["ending"]) == (0, "doc-2", None)
    await office.settled()
    await office.bob.approves("doc-2")
    assert (await erp.gets("doc-2/file")).body == b"Write to [EMAIL_1]"


async def test_any_worker_answers_and_wakes_its_waiters(closed_office, database_url):
    if not database_url:
        pytest.skip("several workers need PostgreSQL")
    office = await open_with_api(closed_office)
    ci, first_port = await program(office, "ci", "ask"), office.settings["api_port"]
    await office.launch(api_port=free_port(), sweep_interval="1h")
    workers = [Program(office, ci.token, first_port), Program(office, ci.token)]

    replies = await asyncio.gather(*(one.starts("ask", key="k", question="Go?") for one in workers))
    assert [reply.body["id"] for reply in replies] == ["ask-1", "ask-1"]
    waiters = asyncio.gather(*(one.sees("ask-1?wait=300") for one in workers))
    await office.bob.approves("ask-1")
    assert await waiters == [APPROVED, APPROVED]


async def run(*arguments, **environment):
    """In this process, which is faster."""
    variables = {"SIGNOFF_TOKEN": "t", "SIGNOFF_ALLOW_HTTP": None, **environment}
    result = await asyncio.to_thread(CliRunner().invoke, app, arguments, env=variables)
    return result.exit_code, result.output


async def test_no_mistake_and_no_strange_answer_passes_for_a_decision(monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *handler: None)  # only the main thread may
    monkeypatch.setattr(remote, "FIRST_CONTACT_S", 0)
    answers, seen = [], []

    async def answer(request):
        seen.append(request.path)
        return answers.pop()

    server = LoopbackServer()
    server.route("*", "/{path:.*}", answer)
    async with server:
        for arguments in [
            "ask",
            "ask a b",
            "ask a --nope",
            "ask a --help",
            "ask -h",
            "ask a --key=",
            "ask a --key=deploy-",
            "start f --key=/7",
            "start",
            "start f x",
        ]:
            assert (await run(*arguments.split(), SIGNOFF_URL=server.url))[0] == 1, arguments
        assert (await run("ask", "--help"))[0] == 0 and not seen
        for response, code in [
            (web.Response(text="<h1>Welcome</h1>"), 1),
            (web.json_response({"state": "ended", "ending": "done"}), 1),
            (web.Response(status=302, headers={"Location": "/elsewhere"}), 1),
            (web.json_response(APPROVED, status=500), 1),
            (web.json_response(APPROVED | {"decided_by": []}), 3),
            (web.json_response(APPROVED | {"result": "False"}), 3),
            (web.json_response(APPROVED), 0),
        ]:
            answers.append(response)
            assert (await run("ask", "--", "--help", SIGNOFF_URL=server.url + "/"))[0] == code
        for ending, code in {"paid": 0, "scheduled": 0, "rejected": 2, "declined": 3, "cancelled": 3}.items():
            answers.append(web.json_response(APPROVED | {"ending": ending}))
            assert (await run("start", "pay", "--wait", SIGNOFF_URL=server.url))[0] == code
        assert set(seen) == {"/v1/threads"}
    assert "can't reach" in (await run("ask", "Go?", SIGNOFF_URL=server.url))[1]


def test_the_token_goes_over_plain_http_only_to_loopback_or_where_that_is_meant(monkeypatch):
    """Making a Remote calls nobody."""
    monkeypatch.setenv("SIGNOFF_TOKEN", "t")
    for url in (
        "http://bot.invalid",
        "http://localhost.invalid",
        "",
        "bot.invalid",
        "https://me:pw@bot.invalid",
    ):
        monkeypatch.setenv("SIGNOFF_URL", url)
        with pytest.raises(SetupError, match="SIGNOFF_URL"):
            remote.Remote()
    for url, meant in [
        ("http://[::1]:80", ""),
        ("https://bot.invalid/a", ""),
        ("http://bot.invalid", "true"),
    ]:
        monkeypatch.setenv("SIGNOFF_URL", url)
        monkeypatch.setenv("SIGNOFF_ALLOW_HTTP", meant)
        assert remote.Remote().patience_s


@given(st.text() | st.from_regex(r"-?[0-9]{1,30}(\.[0-9]{1,3})?|NaN|Infinity", fullmatch=True))
def test_a_value_reaches_the_bot_as_it_was_typed_or_as_the_json_that_it_is(value):
    values, as_written = read_json(commands.as_json([f"a={value}"]))
    assert as_written["a"] == value or values["a"] == json.loads(value)


def test_the_client_imports_nothing_slow():
    slow = {"pydantic", "aiohttp", "sqlalchemy", "langgraph", "asyncio", "regex", "typer"}
    probe = f"import sys, bot.client.commands; print(*{slow} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True).split() == []
