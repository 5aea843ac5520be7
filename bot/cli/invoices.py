"""The command that reads an invoice, on this machine alone."""

import json
import sys
import warnings

import typer

from bot.cli.documents import STANDARD_STREAM, File
from bot.cli.limits import within_limits
from flows.text import Reader

KEYS = ("amount", "currency", "payee", "account", "tax_id", "number", "due", "payable", "reason", "exact")


def invoice(file: File) -> None:
    """Print what an invoice asks to be paid, as JSON. What isn't known for sure is null."""
    from flows.payment.reading.invoices import LIMITS, MAX_FILE_MB, read_invoice

    with sys.stdin.buffer if file == STANDARD_STREAM else file.open("rb") as stream:
        data = stream.read((MAX_FILE_MB << 20) + 1)
    # Pillow warns of what we go on to refuse.
    with within_limits(LIMITS), warnings.catch_warnings(action="ignore"):
        found = read_invoice(data)
    typer.echo(
        json.dumps({key: getattr(found, key) for key in KEYS}, ensure_ascii=False, default=str).encode()
    )
    for note in (*(disagreement.text() for disagreement in found.disagreements), *found.notes):
        typer.echo(Reader().show(note), err=True)
