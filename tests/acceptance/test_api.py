"""Programs start, watch and cancel threads over HTTP."""

import asyncio
import json
import re
from datetime import UTC, datetime, timedelta

import aiohttp
from openapi_pydantic.v3.v3_1 import OpenAPI

from bot.api import bodies, server, waiting
from bot.app import ENDPOINTS
from bot.store import tables
from tests.invoices import ubl
from tests.office import ACME, FLOWS, PESEL
from tests.programs import PAYMENT, REFUNDS, Program, open_with_api, program

pytest_plugins = ["tests.shop"]
ECHO = f'[flows.echo]\ngraph = "{FLOWS}:echo"\n'
SHOUTING = """
from typing import TypedDict
from langgraph.graph import START, MessagesState, StateGraph

from flows.kit import requester

class State(TypedDict):
    file: bytes
    result: bytes

files = StateGraph(State).add_node("shout", lambda state: {"result": state["file"].upper()})
chat = StateGraph(MessagesState)

@chat.add_node
def shout(state, config):
    who = f"{requester().name}, {config['configurable']['user_id']}"
    return {"messages": [("ai", f"{state['messages'][-1].content.upper()}, {who}")]}

for graph in (files, chat):
    graph.add_edge(START, "shout")
"""


def ended(id, ending, result, *deciders):
    return {"id": id, "state": "ended", "ending": ending, "result": result, "decided_by": [*deciders]}


async def test_a_program_starts_a_thread_once_waits_and_learns_who_decided(closed_office, shop):
    office = await open_with_api(closed_office, REFUNDS)
    shop_app, other = (
        await program(office, "shop", "refund", office.bob),
        await program(office, "b", "refund"),
    )

    first, *repeats = await asyncio.gather(*(shop_app.starts("refund", key="k", amount=99) for _ in range(4)))
    assert {(reply.status, reply.body["id"]) for reply in (first, *repeats)} == {(201, "refund-1")}
    assert first.headers["Location"] == "/v1/threads/refund-1"
    assert (await shop_app.starts("refund", key="k", amount=98)).problem == (422, "Idempotency-Key")
    live = {"id": "refund-1", "state": "waiting", "ending": None, "result": None, "decided_by": []}
    assert await shop_app.sees("refund-1?wait=0.01") == live
    for path in ("refund-1", "refund-1/file", "refund-7", "%00"):
        assert (await other.gets(path)).status == 404
    assert (await other.cancels("refund-1")).status == 404

    assert "From: a program with the token shop, for Bob" in re.sub("user 21", "Bob", office.cleo.card().text)
    assert office.bob.got("Received refund-1", "shop") and not office.bob.cards()
    assert "someone else must decide" in (await office.bob.says("/approve refund-1")).text
    waiter = asyncio.create_task(shop_app.sees("refund-1?wait=300"))
    await office.cleo.approves("refund-1")
    assert await waiter == ended("refund-1", "done", "Sent back 99", 22)
    assert office.bob.endings("refund-1") == ["done"]
    assert "a program with the token shop" in (await office.ola.says("/history refund-1")).text
    assert (await shop_app.cancels("refund-1")).status == 409
    assert (await shop_app.gets("refund-1/file")).status == 404

    assert (await other.starts("refund", key="k", amount=99)).body["id"] == "refund-2"  # a key is one token's
    await office.bob.taps(office.bob.card("refund-2"), "Reject")
    await office.bob.says("too late")
    rejected = await other.sees("refund-2")
    assert (rejected["ending"], rejected["decided_by"]) == ("rejected", [21]) and "too late" in rejected[
        "result"
    ]
    await other.starts("refund", amount=1)
    for _twice in range(2):
        assert (await other.cancels("refund-3")).body["ending"] == "cancelled"
    assert office.bob.got("Cancelled by a program with the token b")

    assert not re.search(b"Sent back|" + shop_app.token.encode(), office.stored_bytes())
    await office.waits("31d")
    assert await shop_app.sees("refund-1") == ended("refund-1", "done", None, 22)
    assert (await shop_app.starts("refund", key="k", amount=99)).body == ended("refund-1", "done", None, 22)
    assert (await shop_app.gets("refund-1/file")).status == 410


async def test_bad_calls_name_the_field_and_start_nothing(closed_office, monkeypatch):
    monkeypatch.setattr(bodies, "FILE_LIMIT", 1 << 20)
    orders = '[flows.order]\ngraph = "flows.order:graph"\n'
    office = await open_with_api(closed_office, orders + ECHO)
    erp = await program(office, "erp", "pay,ask,order,pseudonymize,echo", office.anna)

    for flow, fields, field in [
        ("pay", PAYMENT | {"account": ACME[:-1] + "1"}, "account"),
        ("pay", PAYMENT | {"currency": "XYZ"}, "currency"),
        ("pay", PAYMENT | {"payee": None}, "payee"),
        ("pay", PAYMENT | {"payee": ["Acme"]}, "payee"),
        ("pay", PAYMENT | {"due": "someday"}, "due"),
        ("pay", PAYMENT | {"approved": True}, "approved"),
        *(("pay", PAYMENT | {"amount": bad}, "amount") for bad in (12.345, "1,500", -5, 0, 1e30, True)),
        ("ask", {"question": " "}, "question"),
        ("ask", {"question": "x" * 1501}, "question"),
        ("ask", {"question": "Go?", "result": "approved"}, "result"),
        ("order", {"item": "Desk", "amount": "many"}, "amount"),
        ("order", {"amount": 5}, "item"),
        ("order", {"item": "Desk", "amount": 5, "tracking": "1"}, "tracking"),
        ("pseudonymize", {}, "text"),
        ("pseudonymize", {"file": "a"}, "file"),
    ]:
        reply = await erp.posts(json={"flow": flow, "input": fields})
        assert reply.problem == (422, f"input.{field}"), reply.body
        assert field in reply.body["error"]

    for body, problem in [
        ("{", (400, "body")),
        (b"\xff", (400, "body")),
        ("[" * 100_000, (400, "body")),
        ('{"flow": "ask", "flow": "pay"}', (400, "body")),
        ('{"flow": "order", "input": {"amount": NaN}}', (400, "body")),
        ("[]", (422, "body")),
        ("{}", (422, "flow")),
        ('{"flow": "ask", "inputs": {}}', (422, "inputs")),
        ('{"flow": "ask", "input": 5}', (422, "input")),
        ('{"flow": "ask", "input": {"question": "\\ud800"}}', (422, "input")),
        ('{"flow": "echo", "input": {"payload": {"question": "Go?", "ask": "requester"}}}', (422, "input")),
        (json.dumps({"flow": "order", "input": dict.fromkeys(range(101))}), (422, "input")),
        ('{"flow": "nope"}', (403, "flow")),
        (" " * (bodies.JSON_LIMIT + 1), (413, "body")),
        (aiohttp.FormData({"flow": "ask", "question": "Go?"}, default_to_multipart=True), (422, "question")),
    ]:
        assert (await erp.posts(data=body)).problem == problem, str(body)[:60]

    assert (await erp.starts("pseudonymize", file=("a.txt", b"a" * (2**20 + 1)))).problem == (413, "file")
    assert (await erp.starts("ask", file=("a.txt", b"a"), question="Go?")).problem == (422, "file")
    assert (await erp.starts("order", file=("a.txt", b"a"), item="Desk", amount=5)).problem == (422, "file")
    broken = {"Idempotency-Key": "k", "Content-Type": "multipart/form-data; boundary=b"}
    for body in ("", '--b\r\nContent-Disposition: form-data; name="file"\r\n\r\nhalf'):
        assert (await erp.call("POST", "/v1/threads", broken, data=body)).problem == (400, "body")
    assert (await erp.call("POST", "/v1/threads", json={"flow": "ask"})).problem == (400, "Idempotency-Key")
    for wait in ("301", "-1", "nan", ""):
        assert (await erp.gets(f"ask-1?wait={wait}")).problem == (422, "wait")
    assert (await erp.call("POST", "/v1/threads/ask-1/approve")).status == 404
    assert await office.query(lambda tx: tx.find(tables.threads)) == []

    await erp.posts(data='{"flow": "order", "input": {"item": 1.10, "amount": 900}}')
    await office.bob.gets("item: 1.10")


async def test_a_programs_payment_always_needs_approval(closed_office):
    office = await open_with_api(closed_office)
    await office.has_paid()
    erp = await program(office, "erp", "pay", office.anna)

    await erp.starts("pay", **PAYMENT | {"amount": 12.5})
    assert "A program sent it" in office.bob.card("pay-2").text
    assert len(office.provider.charges) == 1
    await office.bob.approves("pay-2")

    assert office.provider.charges[1:] == [("pay-2", "12.50")]
    thread = await erp.sees("pay-2")
    assert (thread["ending"], thread["decided_by"]) == ("paid", [21]) and "Approved by Bob" in thread[
        "result"
    ]
    assert office.anna.endings("pay-2") == ["paid"]


async def test_a_program_names_a_category_in_any_case_and_leaves_fields_empty(closed_office):
    toml = '[groups]\nboard = [24]\n[payment.categories.travel]\nsteps = [{ group = "board" }]'
    office = await open_with_api(closed_office, toml)
    erp = await program(office, "erp", "pay", office.anna)

    for field, value in [("category", "trips"), ("currency", ""), ("amount", "")]:
        assert (await erp.starts("pay", **PAYMENT | {field: value})).problem == (422, f"input.{field}")
    await erp.starts("pay", **PAYMENT, category="Travel", net="", vat="")
    assert "Category: travel" in office.cfo.card().text and not office.bob.cards()

    due = datetime.fromtimestamp(office.clock(), UTC).date() + timedelta(days=30)
    invoice = ("17.xml", ubl().replace(b"2027-02-01", str(due).encode()))
    for given, is_kept in [(None, True), ("", False)]:
        thread = (await erp.starts("pay", file=invoice, due=given)).body["id"]
        assert (f"Due: {due}" in office.bob.card(thread).text) == is_kept


async def test_an_accounting_system_sends_an_invoice(closed_office):
    office = await open_with_api(closed_office)
    erp = await program(office, "erp", "pay", office.anna)
    invoice = ("17.xml", ubl().replace(b"<DueDate>2027-02-01</DueDate>", b""))

    assert (await erp.starts("pay", file=("note.txt", b"Hello"))).problem == (422, "input.amount")
    assert (await erp.starts("pay", file=("credit.xml", ubl(kind="381")))).problem == (422, "input.amount")
    for _twice in range(2):
        assert (await erp.starts("pay", key="17", file=invoice, title="Timber")).body["id"] == "pay-1"
    assert (await erp.starts("pay", key="17", file=("17.xml", ubl()), title="Timber")).status == 422
    assert all(word in office.bob.card().text for word in ("119.00 EUR", "Eiche", "Timber", "A program sent"))
    assert invoice in [
        (message.file.name, message.file.content) for message in office.bob.inbox if message.file
    ]
    await office.bob.approves("pay-1")
    assert office.provider.charges == [("pay-1", "119.00")]

    await erp.starts("pay", **PAYMENT | {"amount": "12.345", "currency": "KWD"})
    await erp.starts("pay", **PAYMENT | {"amount": "1500.000"})
    assert office.bob.got("12.345 KWD") and office.bob.got("1,500.00 EUR")


async def test_a_program_has_a_file_and_a_text_pseudonymized(closed_office):
    office = await open_with_api(closed_office)
    crm = await program(office, "crm", "pseudonymize")
    await crm.starts("pseudonymize", file=("C:/notes/zażółć.txt", f"PESEL {PESEL}\r\n".encode()))
    await crm.starts("pseudonymize", text="Write to a@b.pl")
    assert (await crm.gets("doc-1/file")).status == 404  # not before it is approved
    for thread in ("doc-1", "doc-2"):
        await office.bob.approves(thread)

    file = await crm.gets("doc-1/file")
    assert file.body == b"PESEL [PESEL_1]\r\n"
    assert (
        file.headers["Content-Disposition"] == "attachment; filename*=UTF-8''za%C5%BC%C3%B3%C5%82%C4%87.txt"
    )
    assert await crm.sees("doc-2") == ended("doc-2", "done", "Write to [EMAIL_1]", 21)
    assert PESEL.encode() not in office.stored_bytes()


async def test_a_custom_flow_takes_a_file_and_gives_one_and_an_agent_takes_words(closed_office):
    (closed_office.folder / "shouting.py").write_text(SHOUTING)
    toml = '[flows.shout]\ngraph = "shouting.py:files"\ninputs = ["file"]\n'
    toml += '[flows.chat]\ngraph = "shouting.py:chat"'
    office = await open_with_api(closed_office, toml)
    app = await program(office, "app", "shout,chat")

    await app.starts("shout", file=("a.bin", b"quiet\xff"))
    assert (await app.gets("shout-1/file")).body == b"QUIET\xff"
    assert (await app.sees("shout-1"))["decided_by"] == []
    await app.starts("chat", messages="hello")
    assert (await app.sees("chat-2"))["result"] == "HELLO, a program with the token app, token-1"


async def test_calls_are_limited_for_each_token_and_wrong_tokens_lock_nobody_out(closed_office, monkeypatch):
    monkeypatch.setattr(waiting, "WAITER_LIMIT", 0)
    monkeypatch.setattr(waiting, "SPARE_FILES", 0)
    office = await open_with_api(closed_office, flood_limit=2)
    ci, cron = await program(office, "ci", "ask"), await program(office, "cron", "ask")

    replies = [await ci.starts("ask", question="Go?") for _ in range(3)]
    assert [reply.status for reply in replies] == [201, 201, 429]
    assert 1 <= int(replies[-1].headers["Retry-After"]) <= 30
    assert (await ci.gets("ask-1")).status == 200
    assert (await ci.gets("ask-1?wait=5")).problem == (429, "wait")

    assert (await Program(office).gets("ask-1")).problem == (401, "Authorization")
    guesses = [
        await Program(office, f"signoff_{n}").gets("ask-1") for n in range(server.FAILURES_A_MINUTE + 9)
    ]
    assert (guesses[0].status, guesses[-1].status) == (401, 429) and guesses[-1].headers["Retry-After"]
    assert (await cron.starts("ask", question="Go?")).status == 201


async def test_the_description_is_openapi_and_has_exactly_the_routes(closed_office):
    office = await open_with_api(closed_office)
    stranger = Program(office)
    description = (await stranger.call("GET", "/v1/openapi.json")).body

    OpenAPI.model_validate(description)
    schemas = description["components"]["schemas"]
    assert set(re.findall(r"#/components/schemas/(\w+)", json.dumps(description))) == schemas.keys()
    described = {
        (method.upper(), path): one
        for path, all in description["paths"].items()
        for method, one in all.items()
    }
    routes = server.application(office.engine, ENDPOINTS).router.routes()
    assert described.keys() == {(route.method, route.resource.canonical) for route in routes}
    for (method, path), operation in described.items():
        status = (await stranger.call(method, re.sub(r"{\w+}", "pay-1", path))).status
        assert str(status) in operation["responses"] and (status == 401 or not operation["security"])
    thread = (await (await program(office, "ci", "ask")).starts("ask", question="Go?")).body
    assert [*thread] == schemas["Thread"]["required"]
