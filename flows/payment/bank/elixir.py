"""Elixir-O, in which Polish banks take domestic transfers."""

from collections.abc import Sequence

from flows.payment.amounts import to_minor
from flows.payment.bank.letters import bank_text
from flows.payment.bank.payers import Payer, Transfer
from flows.payment.bank.titles import transfer_title

_LINE_LENGTH = 35
_CREDIT_TRANSFER, _ORDINARY, _SPLIT = "110", "51", "53"


def write_elixir(transfers: Sequence[Transfer], payer: Payer) -> bytes:
    """For payments that were fitted to this payer, so that their text holds no quote and no bar."""
    ours, our_name = payer.iban.removeprefix("PL"), bank_text(payer.name, "payee", polish=True)
    records = []
    for reference, payment, day in transfers:
        theirs, grosze = payment["account"].removeprefix("PL"), to_minor(payment["amount"], "PLN")
        parties = (ours, theirs, our_name, payment["payee"])
        purpose = (transfer_title(payment, reference), "", "", _SPLIT if "split" in payment else _ORDINARY)
        fields = (
            *(_CREDIT_TRANSFER, f"{day:%Y%m%d}", str(grosze), _sort_code(ours), "0"),
            *map(_quoted, parties),
            *("0", _sort_code(theirs)),
            *map(_quoted, purpose),
        )
        records.append(",".join(fields) + "\r\n")
    return "".join(records).encode("cp1250")


def _sort_code(number: str) -> str:
    return number[2:10]


def _quoted(text: str) -> str:
    lines = (text[start : start + _LINE_LENGTH] for start in range(0, len(text), _LINE_LENGTH))
    return f'"{"|".join(lines)}"'
