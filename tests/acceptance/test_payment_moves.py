"""A payment's state changes by a legal move, which leaves an audit row, or not at all."""

from itertools import product

import pytest

from bot.payments import ledger, moves
from bot.payments.tables import payments
from bot.store import tables
from flows.payment.ledger import MOVES, STATES
from tests.office import ACME


async def test_only_the_moves_in_the_table_are_made_and_each_is_audited(office):
    await office.anna.says(f"/pay 1500 Acme GmbH {ACME}")

    def try_all(tx):
        made = set()
        for old, new in product(STATES, STATES):
            tx.update(payments, {"reference": "pay-1"}, state=old)
            rows = len(tx.find(tables.audit))
            try:
                moves.move(tx, ledger.entries(tx, "pay-1"), new)
                made.add((old, new))
            except moves.IllegalMove:
                pass
            moved = (old, new) in made
            assert ledger.entries(tx, "pay-1")[0].state == (new if moved else old)
            assert len(tx.find(tables.audit)) == rows + moved
        return made

    made = await office.engine.write(try_all)
    assert made == {(old, new) for old in STATES for new in {old, *MOVES[old]}}
    assert not made & set(product(["paid", "filed", "unknown"], ["new", "checked", "void"]))


async def test_an_illegal_move_takes_its_whole_transaction_back(office):
    await office.has_paid()
    await office.anna.says(f"/pay 1500 Acme GmbH {ACME}")
    with pytest.raises(moves.IllegalMove):
        await office.engine.write(lambda tx: moves.move(tx, tx.find(payments), "void"))
    assert {entry.state for entry in await office.query(lambda tx: tx.find(payments))} == {"paid", "checked"}
