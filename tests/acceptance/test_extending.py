"""What it takes to add a front end, a rail or a field of a payment."""

import shutil
from collections import Counter
from pathlib import Path

import pytest

from bot.app import BUILT_IN
from bot.chat import routes
from bot.config import Config
from bot.engine import access, threads
from bot.settings import Settings
from flows.text import Refusal
from tests.office import ACME, FLOWS

pytestmark = pytest.mark.slow
pytest_plugins = ["tests.shop"]
ROOT = Path(__file__).parents[2]
PIGEON_RAIL = """
from pathlib import Path
from flows.payment.rails.base import Rail

class PigeonRail(Rail):
    def fit(self, payment):
        return payment | {"title": payment["title"][:7]}

    async def send(self, books, entries):
        assert await books(lambda ledger: ledger.release(entries[0]))
        Path("pigeon.txt").write_text(entries[0].payment["title"])
        await books(lambda ledger: ledger.move(entries, "paid"))
"""


@pytest.fixture
def source(tmp_path):
    """A copy of the source, to be changed."""
    for package in ("bot", "flows"):
        shutil.copytree(ROOT / package, tmp_path / "source" / package)
    return tmp_path / "source"


def add_line(file, after, line):
    before, found, rest = file.read_text().partition(after + "\n")
    assert found
    file.write_text(f"{before}{found}{line}\n{rest}")


async def test_a_second_front_end_starts_lists_and_cancels_under_the_engines_rules(closed_office):
    office = await closed_office.open(f'[flows.refund]\ngraph = "{FLOWS}:refund"')
    write, anna, adam = office.engine.write, office.anna.id, office.adam.id

    def start(person_id, flow, **fields):
        origin = {"chat_id": person_id, "topic": None, "message_ids": []}
        flow = office.engine.flows[flow]
        return write(lambda tx: threads.start(tx, flow, person_id, origin, flow.request(tx, fields)))

    await start(anna, "pay", amount=1500, payee="Acme GmbH", account=ACME)
    await start(anna, "pseudonymize", text="Write to a@b.pl")
    await start(anna, "refund", amount=5)
    await office.settled()
    assert len(office.bob.cards()) == 3
    own = await write(lambda tx: access.own(tx, anna, 10))
    assert [thread.id for thread in own] == ["refund-3", "doc-2", "pay-1"]

    for refused, why in [
        (start(office.stranger.id, "refund", amount=5), "don't know you"),
        (start(anna, "pay", amount=5, payee="Acme GmbH"), "account is required"),
        (write(lambda tx: access.visible(tx, "pay-1", adam)), "no thread"),
        (write(lambda tx: access.everyones(tx, adam, "", 10)), "admins only"),
        (write(lambda tx: threads.cancel(tx, own[-1], adam)), "Only its requester"),
    ]:
        with pytest.raises(Refusal, match=why):
            await refused

    await write(lambda tx: threads.cancel(tx, access.visible(tx, "pay-1", anna), anna))
    await office.settled()
    assert office.anna.endings("pay-1") == ["cancelled"]


async def test_a_new_rail_is_a_file_and_a_line(closed_office, source):
    (source / "flows/payment/rails/pigeon.py").write_text(PIGEON_RAIL)
    chosen = "    from flows.payment.rails.pigeon import PigeonRail; return PigeonRail()"
    add_line(
        source / "bot/payments/setup.py", "def rail_for(settings: Settings, config: Config) -> Rail:", chosen
    )
    office = closed_office
    await office.launch(env={"PYTHONPATH": str(source)})

    await office.anna.says(f"/pay 1500 Acme GmbH {ACME} birdseed for March")
    assert "For: birdsee\n" in office.bob.card().text
    await office.bob.approves("pay-1")

    assert (office.folder / "pigeon.txt").read_text() == "birdsee"
    assert office.anna.endings("pay-1") == ["paid"]


async def test_a_new_field_is_declared_once_and_outlasts_a_replay(closed_office, source):
    field = '    project: NotRequired[Annotated[str, _("Project")]]'
    add_line(source / "flows/payment/payment.py", '    title: Annotated[str, _("Title")]', field)
    office = closed_office
    await office.launch(env={"PYTHONPATH": str(source)})
    await office.anna.says(f"/pay 1500 Acme GmbH {ACME}")

    for command in ("/fork 1 0 project=Heron", "/replay 1 0"):
        await office.ola.taps(await office.ola.says(command), "Confirm")
        assert "Project: Heron" in office.bob.card().text
    await office.bob.approves("pay-1")

    assert office.provider.charged[0]["project"] == "Heron"
    header, row = (await office.ola.says("/report")).file.content.decode().splitlines()
    assert row.split(",")[header.split(",").index("Project")] == "Heron"


def test_no_two_parts_of_the_bot_give_a_button_or_a_dialogue_the_same_name():
    doors = [door(Settings.only(), Config()).routes for door in BUILT_IN]
    for own, kind in ((routes.OWN_BUTTONS, "buttons"), (routes.OWN_DIALOGUES, "dialogues")):
        names = Counter([*own, *(name for door in doors for name in getattr(door, kind))])
        assert [name for name in names if names[name] > 1] == []
