"""Payees are told apart by legal form and currency, and payments get the marks of their invoices."""

import json
from collections import defaultdict
from itertools import batched
from typing import Any

import sqlalchemy as sa
from alembic import context, op

# Today's rules, and not a copy of them: stored hashes are of use only if they equal those of new requests.
from bot.payments import hashes
from bot.store.vault import Vault

revision = "0003"
down_revision = "0002"

ROWS_AT_ONCE = 5000


def upgrade() -> None:
    op.drop_index("payments_by_invoice", "payments")
    op.drop_column("payments", "invoice_hash")
    op.add_column("payments", sa.Column("category", sa.Text()))
    op.add_column("payments", sa.Column("doubts", sa.LargeBinary()))
    marks = op.create_table(
        "invoice_marks",
        sa.Column("mark", sa.Text(), primary_key=True),
        sa.Column("reference", sa.Text(), primary_key=True, index=True),
        sa.Column("sure", sa.Boolean(), nullable=False),
    )
    op.create_table(
        "invoice_pages",
        sa.Column("file_id", sa.Text(), primary_key=True),
        sa.Column("thread_id", sa.Text(), nullable=False, index=True),
        sa.Column("place", sa.Integer(), nullable=False),
    )
    connection = op.get_bind()
    filings = connection.execute(sa.text("SELECT * FROM payees")).mappings().all()
    op.drop_table("payees")
    payees = op.create_table(
        "payees",
        sa.Column("payee_hash", sa.Text(), primary_key=True),
        sa.Column("since", sa.BigInteger(), primary_key=True, autoincrement=False),
        *(
            sa.Column(n, sa.Text(), nullable=False, index=True)
            for n in ("name_hash", "account_hash", "thread_id")
        ),
        *(sa.Column(n, sa.LargeBinary(), nullable=False) for n in ("name", "account", "grounds", "details")),
        sa.Column("approved_at", sa.Double(), nullable=False),
        sa.Column("currency", sa.Text(), nullable=False),
        sa.Column("tax_hash", sa.Text(), index=True),
        sa.Column("category", sa.Text()),
        *(
            sa.Column(n, sa.Boolean(), nullable=False)
            for n in ("is_staff", "current", "retired", "taken_back")
        ),
    )
    if connection.scalar(sa.text("SELECT count(*) FROM payments")):
        vault = context.config.attributes["vault"]()
        places = _rehash_payments(connection, vault, marks)
        for filing in filings:
            for place in _places_of(filing, places[filing["payee_hash"], filing["since"]], vault):
                blank = {"details": vault.seal(b"{}"), "is_staff": False}
                connection.execute(payees.insert(), {**filing, **place, **blank})


def _rehash_payments(
    connection: sa.Connection, vault: Vault, marks: sa.Table
) -> defaultdict[tuple[str, int], dict[tuple[str, str], set[str]]]:
    """Returns, for each former filing, the names and currencies that count on it, and at which accounts."""
    places: defaultdict[tuple[str, int], dict[tuple[str, str], set[str]]] = defaultdict(dict)
    columns = "reference, payment, payee_hash, account_hash, filing, automatic, state"
    rows = connection.execute(sa.text(f"SELECT {columns} FROM payments ORDER BY created_at")).all()
    for some in batched(rows, ROWS_AT_ONCE, strict=False):
        changes, marked = [], []
        for row in some:
            payment = json.loads(vault.open(row.payment))
            name, currency = payment.get("typed_payee", payment["payee"]), payment["currency"]
            changes.append({"reference": row.reference, "payee_hash": hashes.payee(vault, name, currency)})
            own = hashes.marks(vault, payment).items()
            marked += [{"mark": mark, "reference": row.reference, "sure": sure} for mark, sure in own]
            # One that left unasked proves nothing: it may have gone to the account of another currency.
            if row.filing and not (row.automatic and row.state in ("paid", "declined", "returned")):
                places[row.payee_hash, row.filing].setdefault((name, currency), set()).add(row.account_hash)
        connection.execute(
            sa.text("UPDATE payments SET payee_hash = :payee_hash WHERE reference = :reference"), changes
        )
        if marked:
            connection.execute(marks.insert(), marked)
    return places


def _places_of(filing: Any, used: dict[tuple[str, str], set[str]], vault: Vault) -> list[dict[str, object]]:
    """A filing for each company and currency that was approved at its account, or is being asked about."""
    on_file = json.loads(vault.open(filing["name"]))
    found: dict[str, dict[str, object]] = {}
    for (typed, currency), accounts in used.items():
        payee_hash = hashes.payee(vault, typed, currency)
        name = on_file if payee_hash == hashes.payee(vault, on_file, currency) else typed
        if filing["account_hash"] in accounts:
            found[payee_hash] = {
                "payee_hash": payee_hash,
                "currency": currency,
                "name": vault.seal(json.dumps(name).encode()),
                "name_hash": hashes.name(vault, name),
            }
    return [*found.values()]
