"""The manual of custom flows, with its examples taken from the pages and run."""

import re
import sys
from pathlib import Path

import httpx
import pytest
from langgraph.types import RetryPolicy

from bot.store.checkpoints import SealingSerializer

pytest_plugins = ["tests.shop"]

DOCS = Path(__file__).parents[2] / "docs"
GUIDE = "".join((DOCS / f"{page}.md").read_text() for page in ("flows", "running-flows", "agents"))
REQUEST = re.search(r"`/refund (order_id.*?)`", GUIDE)[1]


def examples(language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL))


MY_COMPANY = """
from types import SimpleNamespace
from tests.shop import SHOP

def call(what, *details):
    if what in SHOP.down:
        SHOP.down.discard(what)
        raise TimeoutError
    SHOP.call(what, *details)

bank = SimpleNamespace(
    refund=lambda order_id, amount, key=None: call("refund", order_id, amount, key),
    mail=lambda text: call("mail", text),
)
"""


@pytest.fixture
def bank(tmp_path, monkeypatch, shop):
    (tmp_path / "my_company.py").write_text(MY_COMPANY)
    monkeypatch.syspath_prepend(tmp_path)
    yield shop
    sys.modules.pop("my_company", None)


async def requests(office, graph):
    (office.folder / "shop.py").write_text(examples("python"))
    await office.open(examples("toml").replace(":refund", f":{graph}"))
    await office.anna.says(f"/refund {REQUEST}")
    return office


async def test_the_first_example(closed_office, bank):
    office = await requests(closed_office, "refund")
    assert "amount is required" in (await office.anna.says("/refund order_id=A2")).text
    assert "no field result" in (await office.anna.says(f"/refund {REQUEST} result=x")).text
    await office.bob.approves("refund-1")
    assert bank.calls("refund") == [("A1", 99, None)]
    assert office.anna.got("done", "99 is on its way back")

    await office.anna.says("/note buy ink")
    assert (await office.anna.says("and paper")).text.endswith("Anna Nowak has told me: and paper, buy ink")


async def test_a_node_starts_again_from_its_first_line(closed_office, bank):
    office = await requests(closed_office, "twice")
    await office.bob.approves("refund-1")
    assert len(bank.calls("mail")) == 2


async def test_a_half_finished_node_repeats_its_call_with_the_same_key(closed_office, bank):
    bank.down = {"mail"}
    office = await requests(closed_office, "keyed")
    await office.waits("1m")
    first, second = bank.calls("refund")
    assert first == second != ("A1", 99, None)


async def test_a_retry_policy_retries_a_timeout_only_when_told_to(closed_office, bank):
    class Declined(Exception):
        pass

    too_many = httpx.HTTPStatusError("", request=None, response=httpx.Response(429))
    errors = [TimeoutError(), RuntimeError(), ValueError(), too_many, Declined()]
    assert [RetryPolicy().retry_on(error) for error in errors] == [False, False, False, False, True]

    bank.down = {"refund"}
    office = await requests(closed_office, "patient")
    assert (office.anna.endings("refund-1"), office.anna.got("delayed")) == (["done"], [])


async def test_what_a_checkpoint_keeps(office, bank):
    exec(examples("python"), page := {"__name__": __name__})
    serializer = SealingSerializer(office.engine.database.vault)
    assert serializer.loads_typed(serializer.dumps_typed(page["kept"])) == page["kept"]
    assert serializer.loads_typed(serializer.dumps_typed(page["changed"])) == [1, 2]
    for value in page["refused"]:
        with pytest.raises(TypeError):
            serializer.dumps_typed(value)


async def test_the_described_answers(closed_office, bank):
    office = await requests(closed_office, "refund")
    await office.anna.says("/post text=Helo")
    for words in ("Hello", "mended"):
        await office.bob.taps(await office.bob.says(words, reply_to=office.bob.card("post-2")), "Confirm")
    assert bank.calls("mail") == ["Hello (mended)"]
    assert office.bob.got("mended", "goes on, whatever you wrote")
