"""Installed outside the checkout, the package holds all that it needs."""

import asyncio
import os
import re
import subprocess
import sys
from io import BytesIO
from pathlib import Path

import aiohttp
import pytest
from openpyxl import Workbook

from tests.office import ACME, POLISH

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The command and its environment. CI names a full install from a git URL; otherwise it is a wheel."""
    if command := os.environ.get("SIGNOFF_TEST_INSTALLED"):
        return command, {}
    folder = tmp_path_factory.mktemp("installed")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True
    )
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-index", "--no-deps", "--no-compile"]
    subprocess.run([*pip, "--target", folder / "site", *folder.glob("*.whl")], check=True)
    return folder / "site/bin/signoff", {"PYTHONPATH": str(folder / "site")}  # outranks the checkout


async def test_it_runs_both_flows_in_both_languages(installed, closed_office):
    command, environment = installed
    office = closed_office
    await office.launch(command=[command], env=environment)
    await office.anna.says(f"/pay 1500 Acme GmbH {ACME}")
    assert "Commerzbank" in office.bob.card("pay-1").text
    await office.bob.approves("pay-1")
    await office.anna.says("/pseudonymize Pan Jan Kowalski pisze z a@b.pl")
    await office.bob.approves("doc-2")

    assert office.provider.charges == [("pay-1", "1500.00")]
    assert office.anna.got("Pan [PERSON_1] pisze z [EMAIL_1]")
    assert "po polsku" in (await office.anna.says("/language pl")).text


async def test_it_pays_batches_from_a_workbook_and_from_a_polish_csv_file(installed, closed_office):
    command, environment = installed
    office = closed_office
    await office.launch(command=[command], env=environment)
    book, saved = Workbook(), BytesIO()
    book.active.append(["Payee", "Account", "Amount", "Currency"])
    book.active.append(["Acme GmbH", ACME, 100.1, "EUR"])
    book.save(saved)
    polish = f"Odbiorca;Nr rachunku;Kwota (zł)\r\nŻółć sp. z o.o.;{POLISH};1 500,50\r\n"
    await office.anna.says("/pay", document=("batch.xlsx", saved.getvalue()))
    await office.bob.approves("pay-1")
    await office.anna.says("/pay", document=("batch.csv", polish.encode("cp1250")))
    await office.bob.approves("pay-2")

    assert office.provider.charges == [("pay-1-2", "100.10"), ("pay-2-2", "1500.50")]
    assert any("Żółć sp. z o.o.".encode() in sent.file.content for sent in office.bob.inbox if sent.file)


async def test_it_serves_the_demo_page(installed, tmp_path):
    command, environment = installed
    environment = os.environ | environment | {"TELEGRAM_API_URL": "http://127.0.0.1:0"}
    demo = await asyncio.create_subprocess_exec(
        command, "demo", cwd=tmp_path, env=environment, stdout=subprocess.PIPE
    )
    try:
        address = re.search(r"http://\S+", (await demo.stdout.readline()).decode())[0]
        async with aiohttp.ClientSession(raise_for_status=True) as session, session.get(address) as page:
            assert "<title>Signoff" in await page.text()
    finally:
        demo.terminate()
        await demo.wait()


def test_a_users_bot_py_on_pythonpath_does_not_hide_it(installed, tmp_path):
    command, environment = installed
    (tmp_path / "bot.py").write_text("raise SystemExit('theirs')")
    path = os.pathsep.join([".", *environment.values()])
    subprocess.run([command, "--help"], cwd=tmp_path, env=os.environ | {"PYTHONPATH": path}, check=True)
