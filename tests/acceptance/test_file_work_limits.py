"""A job that takes too much is stopped alone, and nobody else waits for it."""

import asyncio

import aiohttp
import psutil
import pytest

from bot.documents import flow
from bot.engine import processes
from bot.payments.commands import requesting
from flows.bounds import Limits
from flows.pseudonymize import document
from tests.jobs import misbehave
from tests.office import ACME, PATIENCE_S, PESEL, free_port

pytestmark = pytest.mark.slow
STATEMENT = b":20:1\n:25:1\n:60F:C270101EUR9,00\n:61:2701040104D5,00NTRFrent\n:62F:C270101EUR4,00\n"


class Jobs:
    """Documents and batches whose text is an order to their worker process."""

    def __init__(self, folder):
        self.note = folder / "jobs"
        self.note.touch()

    def that(self, order):
        return f"{order} {self.note}"

    @property
    def started(self):
        return list(map(int, self.note.read_text().split()))

    @property
    def running(self):
        alive = (child for child in psutil.Process().children() if child.status() != psutil.STATUS_ZOMBIE)
        return {child.pid for child in alive} & set(self.started)


@pytest.fixture
def jobs(tmp_path, monkeypatch):
    monkeypatch.setattr(document, "find", misbehave)
    monkeypatch.setattr(requesting, "read_batch", misbehave)
    return Jobs(tmp_path)


async def until(condition):
    async with asyncio.timeout(PATIENCE_S):
        while not condition():
            await asyncio.sleep(0.01)


async def health(office):
    address = f"http://127.0.0.1:{office.settings['metrics_port']}/health"
    async with aiohttp.ClientSession() as session, session.get(address) as response:
        return response.status, await response.text()


@pytest.mark.parametrize(
    ("order", "limits", "cause"),
    [
        ("hang", Limits(time_s=0), "That took over"),
        ("eat", Limits(time_s=600, memory_mb=250), "over 250 MB of memory"),
        ("die", Limits(time_s=600), "more memory than this machine has"),
    ],
)
async def test_a_document_past_a_limit_is_declined_for_good(office, jobs, monkeypatch, order, limits, cause):
    monkeypatch.setattr(flow.LANE, "limits", limits)
    await office.anna.says(f"/pseudonymize {jobs.that(order)}")
    assert office.anna.got("doc-1", "declined", cause)
    await until(lambda: not jobs.running)

    await office.open()

    assert len(office.ola.got("I gave up", "Anna Nowak", cause)) == 1
    assert office.anna.endings("doc-1") == ["declined"]


async def test_a_batch_past_a_limit_is_refused_once(office, jobs, monkeypatch):
    monkeypatch.setattr(processes.REPLIES, "limits", Limits(time_s=600, memory_mb=250))
    refusal = await office.anna.says("/pay", document=("a.csv", jobs.that("eat").encode()))
    assert "over 250 MB of memory" in refusal.text
    assert office.ola.got("I gave up", "Anna Nowak")
    assert len(jobs.started) == 1


async def test_slow_documents_hold_up_no_money_show_in_health_and_stop_when_cancelled(
    closed_office, jobs, monkeypatch
):
    monkeypatch.setattr(processes, "JAMMED_AFTER_S", 0)
    monkeypatch.setattr(flow, "QUEUE_LIMIT", 3)
    monkeypatch.setattr(flow, "STOP_CHECK_S", 0.05)
    office = await closed_office.open(metrics_port=free_port(), requester_ids="11,12,23")
    for number in range(4):
        office.anna.phone.send(f"/pseudonymize {jobs.that(f'hang{number}')}")
    await office.anna.gets("still working on 3 of your documents")
    await until(lambda: jobs.started)
    assert await health(office) == (200, "ok\n")  # she only waits for herself

    office.adam.phone.send(f"/pseudonymize {jobs.that('hang')}")
    await until(lambda: len(jobs.started) == 2)
    office.dan.phone.send(f"/pseudonymize {jobs.that('hang')}")
    await until(office.engine.processes.jammed)
    assert await health(office) == (503, "file work is jammed: documents\n")

    office.ola.phone.send("/statement", document=("a.sta", STATEMENT))
    office.anna.phone.send(f"/pay 1500 Acme GmbH {ACME}")
    await office.ola.gets("Statement read")
    await office.until(lambda: office.bob.cards("pay-6"))
    assert len(jobs.running) == 2

    for number in (2, 3, 5, 1, 4):
        office.ola.phone.send(f"/cancel {number}")
    await office.settled()
    await until(lambda: not jobs.running)
    assert office.anna.endings("doc-1") == office.adam.endings("doc-4") == ["cancelled"]
    assert await health(office) == (200, "ok\n")
    assert not office.ola.got("I gave up")


async def test_a_slow_pattern_is_named_to_the_sender_and_the_admins(closed_office):
    office = await closed_office.open("[pseudonymize.patterns]\nCODE = '(a|aa)+$'")
    await office.anna.says(f"/pseudonymize {PESEL} {'a' * 80}!")
    assert office.anna.got("declined", "pattern CODE", "too slow")
    assert office.ola.got("pattern CODE")


async def test_an_exported_document_is_private(closed_office):
    (export := closed_office.folder / "share").mkdir()
    (export / ".doc-1.txt.tmp").touch(0o644)
    office = await closed_office.open(export_dir=export)
    await office.anna.says(f"/pseudonymize {PESEL}")
    await office.bob.approves("doc-1")
    assert [(file.name, file.stat().st_mode & 0o777) for file in export.iterdir()] == [("doc-1.txt", 0o600)]
