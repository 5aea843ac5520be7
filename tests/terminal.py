"""What an operator does at the server: runs `signoff` commands, and looks at its files and database."""

import asyncio
import os
import re
import shutil
import sqlite3
import sys
from contextlib import chdir, closing
from typing import NamedTuple
from unittest.mock import patch

import pytest
from typer.testing import CliRunner

from bot.cli import main


class Result(NamedTuple):
    status: int
    output: str


async def signoff(office, *arguments, stdin="", **variables):
    """Runs the command as a shell in the office's folder would, but in this process, which is faster."""
    environment = {name: value for name, value in (office.environment() | variables).items() if value}

    def run():
        with (
            patch.dict(os.environ, environment, clear=True),
            patch.object(sys, "argv", ["signoff", *map(str, arguments)]),
            chdir(office.folder),
            CliRunner().isolation(stdin) as (_stdout, _stderr, both),
        ):
            with pytest.raises(SystemExit) as stopped:
                main()
            sys.stdout.flush()
            output, code = both.getvalue().decode(), stopped.value.code
        return Result(1, f"{output}{code}\n") if isinstance(code, str) else Result(code or 0, output)

    return await asyncio.to_thread(run)


async def succeeds(office, *arguments, **options):
    status, output = await signoff(office, *arguments, **options)
    assert status == 0, output
    return output


async def refuses(office, *arguments, **options):
    """Returns the one line that says why."""
    status, output = await signoff(office, *arguments, **options)
    assert (status, output.count("\n")) == (1, 1), output
    return output


def key_file(office):
    return office.folder / ".config/signoff/encryption.key"


def mode(path):
    return path.stat().st_mode & 0o777


def sql(office, statement, *values, file=None):
    """Reaches past Signoff, into its database or into a SQLite file."""
    if (url := office.settings["database_url"]) and not file:
        import psycopg

        connection, statement = psycopg.connect(url), statement.replace("?", "%s")
    else:
        connection = sqlite3.connect(file or office.settings["data_dir"] / "signoff.db")
    with closing(connection):
        cursor = connection.execute(statement, values)
        rows = cursor.fetchall() if cursor.description else None
        connection.commit()
        return rows


async def lose_the_disk(office):
    await office.close()
    shutil.rmtree(office.settings["data_dir"], ignore_errors=True)
    if office.settings["database_url"]:
        sql(office, "DROP SCHEMA public CASCADE")
        sql(office, "CREATE SCHEMA public")


def invitation(text):
    return "/start " + re.search(r"https://t\.me/\w+\?start=(\S+)", text)[1]


def fixes(output):
    return [line for line in output.splitlines() if line.startswith("FIX")]
