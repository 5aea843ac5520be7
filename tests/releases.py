"""An earlier release's own code, taken from git and run as the office's bot."""

import asyncio
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path
from unittest.mock import patch

from tests.office import PATIENCE_S
from tests.terminal import sql

# Today's code is installed too, and would stand in without a word for a tree that isn't found.
SIGNOFF_FROM_PYTHONPATH = """
import os, runpy
import bot, flows
for package in (bot, flows):
    assert package.__file__.startswith(os.environ["PYTHONPATH"]), f"not the release: {package.__file__}"
runpy.run_module("bot", run_name="__main__")
"""
UNFINISHED_WORK = """
SELECT 1 FROM inbox WHERE state = 'new'
UNION ALL SELECT 1 FROM threads WHERE claim IS NOT NULL OR due_at = 0
UNION ALL SELECT 1 FROM outbox WHERE NOT parked
"""


def extract(commit, tree):
    git = ["git", "archive", commit, "bot", "flows"]
    archive = subprocess.run(git, cwd=Path(__file__).parents[1], capture_output=True)
    assert archive.returncode == 0, f"This needs a clone with its whole history: {archive.stderr.decode()}"
    tree.mkdir()
    subprocess.run(["tar", "-x", "-C", tree], input=archive.stdout, check=True)


@asynccontextmanager
async def running_release(office, commit):
    """Runs that commit's bot for as long as the block lasts. At its end, makes backup.db and stops."""
    extract(commit, tree := office.folder / "release")
    release = {"command": (sys.executable, "-c", SIGNOFF_FROM_PYTHONPATH), "env": {"PYTHONPATH": str(tree)}}

    async def settled():
        await office.until(lambda: not office.unfetched() and not sql(office, UNFINISHED_WORK))

    # The office's own way into the database is today's code, which would migrate it under the old bot.
    too_early = AssertionError("today's code must not open the database yet")
    with patch.object(office, "settled", settled), patch.object(office, "query", side_effect=too_early):
        process = await office.launch(**release)
        yield
        status, output = await office.command("backup", "backup.db", **release)
        assert status == 0, output
        process.terminate()
        assert await asyncio.wait_for(process.wait(), PATIENCE_S) == 0
