"""Lists the client's commands among the others. They read their own arguments."""

import sys
from typing import Any

import typer
from typer.core import TyperCommand

lazy from bot.client import commands


class Unparsed(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.args = args
        return args


def call(context: typer.Context) -> None:
    sys.exit(commands.main(str(context.command.name), context.args))
