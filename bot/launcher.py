"""Starts the `signoff` command. It is installed under a name of its own, `signoff_launcher`.

A user's `bot.py` or `flows/` on PYTHONPATH would otherwise be imported in place of our packages.
"""

import sys
from importlib.machinery import PathFinder
from pathlib import Path


def _hides_ours(entry: str) -> bool:
    is_ours = Path(entry, "bot/engine/langgraph_patches.py").is_file()
    return not is_ours and any(PathFinder.find_spec(name, [entry]) for name in ("bot", "flows"))


def put_ours_first() -> None:
    sys.path.sort(key=_hides_ours)  # their other modules can still be imported


def main() -> None:
    put_ours_first()

    from bot.client import COMMANDS

    if sys.argv[1:] and sys.argv[1] in COMMANDS:  # Typer alone would take longer than all their work
        from bot.client import commands

        sys.exit(commands.main(sys.argv[1], sys.argv[2:]))

    from bot import cli

    cli.main()
