"""Making and revoking the tokens that programs use."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest
from typer.testing import CliRunner

from bot.cli import app
from bot.store.vault import new_key
from tests.office import FLOWS, bank_files, free_port
from tests.programs import PAYMENT, Program, open_with_api, program, revoke
from tests.terminal import invitation, refuses, signoff, succeeds

FOR_ONE_GROUP = '[flows.deploy]\ngraph = "flows.ask:graph"\ngroup = "ops"\n[groups]\nops = [22]'
ASKS_ITS_REQUESTER = """
from typing import TypedDict
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

print("loading")

class State(TypedDict):
    result: dict

graph = StateGraph(State)
question = {"question": "Which size?", "ask": "requester", "options": ["S", "L"]}
graph.add_node("size", lambda state: {"result": {"size": interrupt(question)}})
graph.add_edge(START, "size")
"""


async def test_tokens_are_made_listed_and_revoked_while_the_bot_runs(closed_office):
    office = await open_with_api(closed_office)
    token = await succeeds(
        office, "token", "create", "erp", "--flows", "pay,", "--flows", "ask", "--owner", 11
    )
    erp = Program(office, token.removesuffix("\n"))
    await office.waits("1s")
    assert office.ola.got("new token erp", "pay, ask", "11") and office.anna.got("new token erp")
    assert (await erp.starts("ask", question="Go?")).status == 201
    assert (await erp.starts("pseudonymize", text="a")).problem == (403, "flow")

    for arguments, why in [
        ("create erp --flows ask", "already"),
        ("create ci --flows pay", "--owner"),
        ("create ci --flows ask --owner 99", "Nobody with the id 99"),
        ("create ci --flows aks", "The flows are"),
        ("create ci --flows ,", "Name the flows"),
        ("create C/I --flows ask", "small letters"),
        ("revoke ci", "no token"),
    ]:
        assert why in await refuses(office, "token", *arguments.split())
    listed = await succeeds(office, "token", "list")
    assert listed.splitlines()[1].split()[:3] == ["erp", "pay,ask", "11"] and erp.token not in listed

    waiter = asyncio.create_task(erp.gets("ask-1?wait=300"))
    office.configure('[flows.broken]\ngraph = "gone.py:graph"')
    assert "ask-1" in await succeeds(office, "token", "revoke", "erp")
    await office.waits("1s")
    assert (await waiter).status == (await erp.starts("ask", question="Go?")).status == 401
    assert office.ola.got("erp is revoked", "ask-1")
    assert "was revoked" in office.bob.card("ask-1").text
    assert "erp" not in await succeeds(office, "token", "list")
    assert (
        await (await program(office, "erp", "ask")).gets("ask-1")
    ).status == 404  # the name alone is reused


async def test_a_revoked_tokens_payments_do_not_go_out_unseen(closed_office):
    office = await closed_office.open_with_bank(api_port=free_port())
    erp = await program(office, "erp", "pay", office.anna)
    await erp.starts("pay", **PAYMENT)
    await office.bob.approves("pay-1")
    assert (await erp.sees("pay-1"))["ending"] == "queued"

    await erp.starts(
        "pay",
        **PAYMENT | {"amount": 9, "due": f"{datetime.fromtimestamp(office.clock(), UTC) + timedelta(40):%F}"},
    )
    await office.bob.approves("pay-2")
    assert (await erp.sees("pay-2"))["ending"] == "scheduled"

    await revoke(office, "erp")
    assert "was revoked" in office.cleo.card("pay-2").text
    await office.ola.says("/bankfile")
    assert not bank_files(office)
    assert "The token erp, with which it was requested, was revoked" in office.cleo.card("pay-1").text
    assert office.anna.got("pay-1 needs approval again")

    await office.cleo.approves("pay-1")
    await office.ola.says("/bankfile")
    assert len(bank_files(office)) == 1


async def test_an_owner_loses_the_token_for_good_and_only_standing_approvals_are_named(closed_office):
    office = await open_with_api(closed_office)
    erp = await program(office, "erp", "pay", office.anna)
    await office.ola.says("/pause")
    await erp.starts("pay", **PAYMENT)
    await office.bob.approves("pay-1")
    await office.ola.says("/revoke 21")
    await office.cleo.approves("pay-1")
    await office.ola.says("/resume")
    assert (await erp.sees("pay-1"))["decided_by"] == [22]

    await office.ola.says("/revoke 11")
    assert office.ola.got("erp is revoked")
    await office.anna.says(invitation((await office.ola.says("/invite requester")).text))
    assert (await erp.gets("pay-1")).status == 401

    adams = await program(office, "adams", "ask", office.adam)
    await office.open(requester_ids="11")
    assert (await adams.starts("ask", question="Go?")).status == 401
    findings = (await signoff(office, "doctor", API_HOST="0.0.0.0")).output
    assert "owner of the token adams has no role" in findings and "TLS proxy" in findings


async def test_without_an_owner_the_approvers_answer_and_nobody_is_written_to(closed_office):
    (closed_office.folder / "sizes.py").write_text(ASKS_ITS_REQUESTER)
    closed_office.configure('[flows.size]\ngraph = "sizes.py:graph"', api_port=free_port())
    made = CliRunner().invoke(app, "token create shop --flows size", env=closed_office.environment())
    office = await closed_office.open()
    assert made.stderr == "loading\n" and office.ola.got("new token shop")
    shop = Program(
        office, made.stdout.removesuffix("\n")
    )  # before the first start, and with nothing else printed

    await shop.starts("size")
    card = office.bob.card("size-1")
    assert "From: a program with the token shop\n" in card.text and "comes to you" in card.text
    assert "no longer" not in card.text
    assert "nobody would read that" in (await office.bob.says("Why?", reply_to=card)).text
    await office.bob.taps(card, "L")

    thread = await shop.sees("size-1")
    assert (thread["result"], thread["decided_by"]) == ({"size": "L"}, [21])
    assert not office.telegram.messages(0)


async def test_tokens_outlast_a_key_rotation_but_no_recovery(closed_office):
    office = await open_with_api(closed_office)
    ci = await program(office, "ci", "ask")
    await ci.starts("ask", key="k", question="Go?")
    await office.bob.approves("ask-1")
    await office.close()
    await succeeds(office, "rotate-key", NEW_ENCRYPTION_KEY=(key := new_key()))
    await office.open(encryption_key=key)
    assert (await ci.starts("ask", key="k", question="Go?")).body["result"] == "approved"

    await succeeds(office, "backup", "backup.db")
    await revoke(office, "ci")
    await office.close()
    assert "still need: ci" in await succeeds(office, "recover", "backup.db")
    await office.open()
    assert (await ci.gets("ask-1")).status == 401
    assert office.ola.got("I revoked every token", "ci")


async def test_tokens_and_their_keys_move_to_postgresql(closed_office, database_url):
    if not database_url:
        pytest.skip("it needs PostgreSQL")
    office = await open_with_api(closed_office, database_url=None)
    ci = await program(office, "ci", "ask")
    await ci.starts("ask", key="k", question="Go?")
    await office.close()
    await succeeds(office, "move-to-postgres", database_url)
    await office.open(database_url=database_url)

    await office.bob.approves("ask-1")
    assert (await ci.starts("ask", key="k", question="Go?")).body["decided_by"] == [21]
    assert (await (await program(office, "cron", "ask")).gets("ask-1")).status == 404


async def test_a_setup_with_its_own_ask_keeps_it_and_no_program_takes_it_for_an_approval(closed_office):
    office = await open_with_api(closed_office)
    ci = await program(office, "ci", "ask")
    await office.open(f'[flows.ask]\ngraph = "{FLOWS}:echo"\nreject = false\n{FOR_ONE_GROUP}')

    await office.anna.says("/ask payload=Hello")
    await office.bob.approves("ask-1")
    assert office.anna.endings("ask-1") == ["done"]
    refused = await ci.starts("ask", question="Go?")
    assert refused.problem == (403, "flow") and "Rename it" in refused.body["error"]

    await (await program(office, "ops", "deploy")).starts("deploy", question="Deploy v2?")
    assert office.cleo.cards("deploy-2") and not office.bob.cards()
