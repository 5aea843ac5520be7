"""The signoff command. Each command imports what it needs late, so that all of them start quickly."""

import sys

import typer

from bot import client
from bot.cli import calling, documents, invoices, records, serving, starting, tokens, upkeep
from bot.problems import SetupError
from flows.text import Refusal

app = typer.Typer(
    help="A person's approval in LangGraph workflows, through Telegram.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # they would print local variables, secrets among them
)
for command in (
    *(serving.demo, serving.dev, starting.init, starting.doctor, serving.run, records.history),
    *(upkeep.backup, upkeep.recover, upkeep.rotate_key, upkeep.move_to_postgres, serving.remove_webhook),
):
    app.command()(command)
app.command(short_help="Print what an invoice asks to be paid, as JSON.")(invoices.invoice)
app.command(short_help="Replace the personal data in a file with tokens.")(documents.pseudonymize)
app.command(short_help="Put the originals back in place of the tokens.")(documents.restore)
app.command(short_help="Print where the personal data is, as JSON lines.")(documents.detect)
for name, about in client.COMMANDS.items():
    app.command(name, cls=calling.Unparsed, short_help=about)(calling.call)

token = typer.Typer(help="Make, list or revoke the tokens that programs use.", no_args_is_help=True)
token.command()(tokens.create)
token.command("list")(tokens.list_)
token.command()(tokens.revoke)
app.add_typer(token, name="token")

audit = typer.Typer(help="Check or export the audit trail.", no_args_is_help=True)
audit.command()(records.verify)
audit.command()(records.export)
app.add_typer(audit, name="audit")


def main() -> None:
    try:
        app()
    except (SetupError, Refusal, OSError) as error:
        sys.exit(f"signoff: {error}")
