"""A payment run: what waits, sorted into a file for each of the company's accounts."""

import secrets
from collections import defaultdict
from collections.abc import Sequence
from datetime import date, datetime
from itertools import groupby
from typing import NamedTuple

from flows.payment.bank import days
from flows.payment.bank.elixir import write_elixir
from flows.payment.bank.fitting import Unfit, fit, lacking
from flows.payment.bank.pain import blocks_of, write_pain
from flows.payment.bank.payers import Payer, Transfer, payer_for
from flows.payment.ledger import Entry
from flows.text import Text

PAYMENT_LIMIT = 10_000
REQUEST_LIMIT = 1000


class File(NamedTuple):
    number: int
    payer: Payer
    transfers: list[Transfer]
    name: str
    data: bytes
    message_id: str | None  # Elixir has no ids
    blocks: dict[str, list[str]]  # references by PmtInfId
    incomplete: list[str]  # those that the bank may refuse, from a lenient payer


class PaymentRun(NamedTuple):
    files: list[File]
    left_out: dict[str, Text]  # why, by reference


def write_run(
    entries: Sequence[Entry], payers: Sequence[Payer], number: int, created: datetime
) -> PaymentRun:
    """Takes the first requests that there is room for, each whole. What no bank would take needs no room."""
    by_payer: dict[Payer | None, list[Transfer]] = defaultdict(list)
    left_out, payments, requests = {}, 0, 0
    for _thread_id, rows in groupby(entries, lambda entry: entry.thread_id):
        transfers = []
        for entry in rows:
            try:
                transfers.append(Transfer(entry.reference, fit(entry.payment, payers), _day(entry, created)))
            except Unfit as unfit:
                left_out[entry.reference] = unfit.text
        payments, requests = payments + len(transfers), requests + bool(transfers)
        if payments > PAYMENT_LIMIT or requests > REQUEST_LIMIT:
            break
        for transfer in transfers:
            by_payer[payer_for(payers, transfer.payment)].append(transfer)
    used = enumerate((payer for payer in payers if payer in by_payer), number)
    return PaymentRun([write_file(n, payer, by_payer[payer], created) for n, payer in used], left_out)


def _day(entry: Entry, created: datetime) -> date:
    """A bank refuses a day that has passed."""
    soonest = days.on_or_after(created.date(), entry.currency)
    return max(soonest, date.fromisoformat(entry.pay_on)) if entry.pay_on else soonest


def write_file(number: int, payer: Payer, transfers: list[Transfer], created: datetime) -> File:
    stem = f"payments-{number}-{created:%Y-%m-%d}"
    if payer.format == "elixir":
        return File(number, payer, transfers, f"{stem}.pli", write_elixir(transfers, payer), None, {}, [])
    # Banks refuse a repeated id, and a restored backup can repeat the number.
    message_id = f"SIGNOFF-{number}-{secrets.token_hex(5).upper()}"
    data = write_pain(transfers, payer, message_id=message_id, created=created)
    blocks = {name: [t.reference for t in block] for name, block in blocks_of(transfers, message_id).items()}
    incomplete = [transfer.reference for transfer in transfers if lacking(transfer.payment, payer)]
    return File(number, payer, transfers, f"{stem}.xml", data, message_id, blocks, incomplete)
