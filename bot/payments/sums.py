"""Some banks book a file, or a block of it, as one sum. Its id and that sum then stand for its payments."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from sqlalchemy import or_, select

from bot.engine.core import Tx
from bot.payments.statements import among
from bot.payments.tables import Block, bank_blocks, payments
from flows.payment.bank.entries import Entry as StatementEntry
from flows.payment.bank.entries import shares
from flows.payment.ledger import Entry


def amounts(rows: Sequence[Entry]) -> dict[str, Decimal]:
    return {row.reference: Decimal(row.payment["amount"]) for row in rows}


class Sums:
    def __init__(self, tx: Tx) -> None:
        self._tx = tx
        self._known: dict[tuple[tuple[str, ...], str], list[tuple[Decimal, dict[str, Decimal]]]] = {}

    def taken_apart(self, entry: StatementEntry) -> list[StatementEntry]:
        """An entry for each of its payments, or itself if it is no such sum."""
        if entry.references or not entry.batch_ids or entry.is_plain_credit:
            return [entry]
        if (
            key := (entry.batch_ids, entry.currency)
        ) not in self._known:  # single entries may all name their file
            found = {frozenset(one): one for one in map(amounts, self._readings(*key)) if one}
            self._known[key] = [(sum(one.values(), Decimal()), one) for one in found.values()]
        fitting = [members for total, members in self._known[key] if total == entry.amount]
        return shares(entry, fitting[0]) if len(fitting) == 1 else [entry]

    def _readings(self, ids: tuple[str, ...], currency: str) -> Iterator[list[Entry]]:
        """The blocks that it names, or else its file whole or by block. Each also less what was refused."""
        named = or_(bank_blocks.c.block_id.in_(ids), bank_blocks.c.message_id.in_(ids))
        blocks = self._tx.select(
            bank_blocks, select(bank_blocks).where(named).order_by(bank_blocks.c.block_id)
        )
        own = [block for block in blocks if block.block_id in ids]
        for group in [own] if own else [blocks, *([block] for block in blocks)]:
            rows = [
                (row, block) for block in group for row in self._members(block) if row.currency == currency
            ]
            yield [row for row, _block in rows]
            yield [row for row, block in rows if row.bank_file == block.bank_file and row.state != "declined"]

    def _members(self, block: Block) -> list[Entry]:
        return sorted(among(self._tx, payments, "reference", block.members), key=lambda row: row.reference)
