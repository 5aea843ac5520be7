"""Payments count in the month that they were reported in so far, and get the terms that find them."""

import json
from itertools import batched

import sqlalchemy as sa
from alembic import context, op

# Today's rules, and not a copy of them: stored hashes are of use only if they equal those of a search.
from bot.payments import hashes

revision = "0005"
down_revision = "0004"

ROWS_AT_ONCE = 5000


def upgrade() -> None:
    op.add_column("payments", sa.Column("booked_at", sa.Double(), nullable=False, server_default="0"))
    op.execute("UPDATE payments SET booked_at = coalesce(paid_at, created_at)")
    op.drop_index("ix_payments_paid_at", "payments")
    op.create_index("ix_payments_booked_at", "payments", ["booked_at"])
    op.create_index("ix_payments_amount_minor", "payments", ["amount_minor"])
    op.create_table(
        "bookings",
        sa.Column("reference", sa.Text(), primary_key=True),
        sa.Column("booked_at", sa.Double(), primary_key=True, index=True),
        sa.Column("undoes", sa.Boolean(), primary_key=True),
        sa.Column("thread_id", sa.Text(), nullable=False),
        sa.Column("row", sa.Integer(), nullable=False),
        sa.Column("fate", sa.Text(), nullable=False),
        sa.Column("payment", sa.LargeBinary(), nullable=False),
        sa.Column("grounds", sa.LargeBinary()),
        sa.Column("automatic", sa.Boolean(), nullable=False),
        sa.Column("paid_at", sa.Double()),
        sa.Column("bank_file", sa.Integer()),
    )
    op.create_table(
        "closed_months",
        sa.Column("month", sa.Text(), primary_key=True),
        sa.Column("lines", sa.LargeBinary(), nullable=False),
    )
    terms = op.create_table(
        "search_terms",
        sa.Column("term", sa.Text(), primary_key=True),
        sa.Column("reference", sa.Text(), primary_key=True, index=True),
        sqlite_with_rowid=False,
    )
    connection = op.get_bind()
    if rows := connection.execute(sa.text("SELECT reference, payment FROM payments")).all():
        vault = context.config.attributes["vault"]()
        for some in batched(rows, ROWS_AT_ONCE, strict=False):
            found = [
                {"term": term, "reference": reference}
                for reference, sealed in some
                for term in hashes.terms(vault, json.loads(vault.open(sealed)))
            ]
            connection.execute(terms.insert(), found)
