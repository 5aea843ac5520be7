"""signoff token. These work while the bot runs, which sends their messages at its next sweep."""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from bot.engine.core import Tx
    from bot.settings import Settings

Name = Annotated[str, typer.Argument(metavar="NAME", help="Such as ci. Cards show it.")]


def _transact[T](settings: Settings, work: Callable[[Tx], T], *, creating: bool = False) -> T:
    from bot.app import load
    from bot.config import read_config
    from bot.engine.core import Tx
    from bot.store import opening

    # The bot's own token shows that this is its folder, even before its first start.
    if not (creating and settings.telegram_bot_token) or opening.stored_format(settings):
        opening.require(settings)
    config = read_config(settings.config_file)
    with redirect_stdout(sys.stderr):  # a graph may print as it is imported
        # A graph that no longer loads must not stand in the way of a revocation.
        flows = load(settings, config if creating else config.model_copy(update={"flows": {}}))[0]
    with opening.opened(settings) as database:
        return database.transact(work, partial(Tx, settings, config, flows))[0]


def create(
    name: Name,
    flows: Annotated[
        list[str], typer.Option("--flows", metavar="FLOWS", help="Those it may start: pay,ask.")
    ],
    owner: Annotated[
        int | None,
        typer.Option("--owner", metavar="USER_ID", min=1, max=2**53, help="Who counts as the requester."),
    ] = None,
) -> None:
    """Make a token, and print it this once."""
    from bot.engine import tokens
    from bot.settings import Settings

    settings, names = Settings.load(), " ".join(flows).replace(",", " ").split()
    print(_transact(settings, lambda tx: tokens.create(tx, name, names, owner), creating=True))
    if not settings.api_port:
        print("The API is off. Set API_PORT, and restart the bot.", file=sys.stderr)


def list_() -> None:
    """List the tokens that are not revoked."""
    from bot.engine import tokens
    from bot.settings import Settings

    settings = Settings.load()

    def time(timestamp: float | None) -> str:
        return (
            f"{datetime.fromtimestamp(timestamp, settings.timezone):%Y-%m-%d %H:%M}" if timestamp else "never"
        )

    def rows(tx: Tx) -> list[tuple[str, ...]]:
        return [
            (
                token.name,
                ",".join(token.flows),
                f"{token.owner_id or '-'}{'' if tokens.works(tx, token) else ' (has no role)'}",
                time(token.created_at),
                time(token.used_at),
            )
            for token in tokens.unrevoked(tx)
        ]

    table = [("NAME", "FLOWS", "OWNER", "CREATED", "LAST START"), *_transact(settings, rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        print("  ".join(map(str.ljust, row, widths, strict=True)).rstrip())


def revoke(name: Name) -> None:
    """Revoke a token. Its payments that have not left need approval again."""
    from bot.engine import tokens
    from bot.settings import Settings

    unfinished = _transact(Settings.load(), lambda tx: tokens.revoke(tx, name))
    print(f"Revoked {name}.")
    if unfinished:
        print(f"Its unfinished requests, which an admin's /cancel withdraws: {', '.join(unfinished)}")
