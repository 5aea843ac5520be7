"""signoff init and signoff doctor."""

import os
import sys
from functools import partial
from getpass import getpass
from typing import TYPE_CHECKING
lazy import asyncio

import typer

from bot.cli.upkeep import key_place
from bot.problems import SetupError
lazy from bot.store import disk

if TYPE_CHECKING:
    from bot.engine.core import Tx
    from bot.settings import Settings

TOKEN = "TELEGRAM_BOT_TOKEN"


def init() -> None:
    """Set up a bot in this folder.

    Asks for the token, makes the database and the key, and prints a link for the first admin.
    """
    from bot.config import ENV_FILE, Config
    from bot.engine.core import Tx
    from bot.engine.people.roles import invitation_link
    from bot.store import opening

    settings, bot_name = _working_token()
    print(f"Telegram knows this token as @{bot_name}.")
    had_data = opening.stored_format(settings)
    with opening.opened(settings) as database:
        _write_env(settings)
        invitation = database.transact(_invite_admin, partial(Tx, settings, Config(), {}))[0]
    print(f"The token is in {ENV_FILE.absolute()}, which only you can read.")
    print(f"The data {'stays' if had_data else 'goes'} in {opening.place(settings)}.")
    print(f"The encryption key is in {key_place(settings)}.")
    typer.secho("Back up the key now, apart from the data. Without it, no backup can be read.", bold=True)
    print(
        "\nNext:\n"
        "1. Start the bot: signoff run\n"
        "2. Open this link and tap Start. It makes you an admin, and works once, within 24 hours:\n"
        f"   {invitation_link(bot_name, invitation)}\n"
        "3. Send /invite approver, and pass that link to a colleague. Nobody approves their own request.\n"
        "4. Send /pay, and answer its questions. Your colleague taps Approve.\n"
    )
    if not settings.payment_url and not (settings.payer_name and settings.payer_iban):
        print("For /bankfile, put your company's PAYER_NAME and PAYER_IBAN in .env.")
    print("To check the whole setup: signoff doctor")


def _working_token() -> tuple[Settings, str]:
    """The settings with a token that Telegram has accepted, and the bot's name."""
    from bot.chat.client import bot_name
    from bot.settings import Settings

    try:
        if (settings := Settings.load()).telegram_bot_token:
            return settings, asyncio.run(bot_name(settings))
    except SetupError as error:
        # The environment outranks .env, so a new token would not help there.
        if not str(error).startswith(TOKEN) or os.environ.get(TOKEN):
            raise
        print(error)
    settings = Settings.load(telegram_bot_token=_ask_for_token())
    return settings, asyncio.run(bot_name(settings))


def _ask_for_token() -> str:
    print("In Telegram, send /newbot to @BotFather. It answers with a token.", flush=True)
    try:
        token = getpass("Paste the token (it stays hidden): ") if sys.stdin.isatty() else input()
    except EOFError:
        token = ""
    if not token.strip():
        raise SetupError(f"{TOKEN}: none was given. Run signoff init again, and paste it")
    return token.strip()


def _write_env(settings: Settings) -> None:
    from dotenv import set_key

    from bot.config import ENV_FILE

    values = {TOKEN: settings.token}
    if os.environ.get("TELEGRAM_API_URL"):  # the token is only known to work there
        values["TELEGRAM_API_URL"] = settings.telegram_api_url
    path = ENV_FILE.resolve()
    with disk.new_file(path, replace=True) as draft:
        draft.write_bytes(path.read_bytes().removeprefix(b"\xef\xbb\xbf") if path.exists() else b"")
        for name, value in values.items():
            set_key(draft, name, value, quote_mode="never")
        draft.chmod(0o600)


def _invite_admin(tx: Tx) -> str:
    from bot.engine.people import roles
    from bot.store.tables import invites

    tx.execute(invites.delete().where(invites.c.inviter_id.is_(None)))  # links from an earlier init
    return roles.invite(tx, "admin", None)


def doctor() -> None:
    """Check the setup, and name each fix.

    Covers the settings, token, key, database, policy, flows and people. Exits 1 if anything needs fixing.
    """
    from bot.cli.checkup import Checkup

    checkup = Checkup()
    asyncio.run(checkup.run())
    print(f"\nTo fix: {checkup.failures}." if checkup.failures else "\nNothing needs fixing.")
    raise typer.Exit(1 if checkup.failures else 0)
