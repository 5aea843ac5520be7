"""Bank statements, in camt.053, camt.054 or MT940."""

from flows.files import ENCODINGS, decode
from flows.payment.bank.camt import read_camt
from flows.payment.bank.entries import Entry, composed
from flows.payment.bank.mt940 import read_mt940

__all__ = ["Entry", "read_statement"]

BANKS_CODE_PAGES = ["cp852", "iso8859-2"]  # in which Polish ones write MT940


def read_statement(data: bytes) -> list[Entry]:
    """The booked entries. One that the file repeats in overlapping statements is listed once."""
    text = composed(decode(data, [*ENCODINGS, *BANKS_CODE_PAGES])[0]).strip()  # a line's width counts letters
    entries = read_camt(text) if text.startswith("<") else read_mt940(text)
    return list({entry.fingerprint: entry for entry in entries}.values())
