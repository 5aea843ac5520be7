"""What the `signoff` commands refuse to do, and what they leave unloaded."""

import asyncio
import re
import subprocess
import sys

import pytest

from bot.store.vault import new_key
from tests.office import TIERS
from tests.terminal import key_file, refuses, signoff


@pytest.mark.parametrize("command", ["doctor", "init", "audit verify", "backup copy.db", "rotate-key"])
async def test_no_command_makes_a_key_over_existing_data(office, command):
    await office.close()
    status, output = await signoff(office, *command.split(), ENCRYPTION_KEY=None)
    assert status == 1 and "the stored data needs its key" in output
    assert not key_file(office).exists() and not (office.folder / "copy.db").exists()
    status, output = await signoff(
        office, *command.split(), ENCRYPTION_KEY=new_key(), NEW_ENCRYPTION_KEY=new_key()
    )
    assert status == 1 and "is not the key that the data was stored with" in output


async def test_a_policy_that_cant_work_stops_the_start(closed_office):
    closed_office.configure(TIERS.replace("approvals = 2", "approvals = 4"))
    status, output = await closed_office.command("run")
    assert (status, output.count("\n")) == (1, 1) and "payment.tiers[2].steps[1]: 4 approvals" in output
    assert closed_office.telegram.calls == []


async def test_reading_commands_create_no_database(closed_office):
    closed_office.settings["encryption_key"] = None
    for command in ("history 1", "audit verify", "audit export", "backup copy.db", "rotate-key"):
        assert "There is no Signoff data" in await refuses(closed_office, *command.split())
    assert not list(closed_office.folder.iterdir())


@pytest.mark.parametrize("command", ["--help", "backup --help", "detect --jsonl"])
def test_help_and_the_local_commands_load_nothing_heavy(command, tmp_path):
    line = [sys.executable, "-X", "importtime", "-m", "bot", *command.split()]
    loaded = subprocess.run(line, input="", capture_output=True, text=True, check=True, cwd=tmp_path).stderr
    assert re.search(r"\| +typer$", loaded, re.MULTILINE)
    assert not re.search(r"\| +(langgraph|telegram|sqlalchemy)\b", loaded)


async def test_commands_that_run_no_graph_dont_load_langgraph(closed_office):
    office = await closed_office.open(database_url=None)
    script = """if True:
        import sys
        from bot.cli import app
        for command in ("init", "audit verify", "audit export", "backup copy.db"):
            assert not app(command.split(), standalone_mode=False)
        assert "langgraph" not in sys.modules"""
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-c", script, env=office.environment(), cwd=office.folder
    )
    assert await process.wait() == 0
