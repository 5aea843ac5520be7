"""Payments and the payees' accounts get their grounds, which the audit trail supplies for earlier ones."""

import json
from collections import defaultdict
from typing import Any

import sqlalchemy as sa
from alembic import context, op

revision = "0002"
down_revision = "0001"

SINCE = 1  # every earlier approval counts as given in this audit row, and every revocation as later


def upgrade() -> None:
    _add("people", "revoked_in", sa.BigInteger(), sa.text("0"))
    _add("questions", "version", sa.Integer(), sa.text("0"))
    _add("payments", "version", sa.Integer(), sa.text("0"))
    _add("payments", "net_debits", sa.Integer(), sa.text("0"))
    op.execute("UPDATE payments SET net_debits = 1 WHERE debited AND state != 'returned'")
    op.execute("UPDATE payments SET net_debits = -1 WHERE NOT debited AND state = 'returned'")
    _add("bank_files", "outdated", sa.Boolean(), sa.false())
    for flag in ("on_word", "withdrawn", "let_through", "resent"):
        _add("payments", flag, sa.Boolean(), sa.false())
    op.add_column("payments", sa.Column("grounds", sa.LargeBinary()))
    op.add_column("payments", sa.Column("filing", sa.BigInteger()))
    passed = sa.text("let_through")
    op.create_index(
        "payments_let_through", "payments", ["thread_id"], sqlite_where=passed, postgresql_where=passed
    )

    connection = op.get_bind()
    old_payees = connection.execute(sa.text("SELECT * FROM payees")).all()
    op.drop_table("payees")
    payees = op.create_table(
        "payees",
        sa.Column("payee_hash", sa.Text(), primary_key=True),
        sa.Column("since", sa.BigInteger(), primary_key=True, autoincrement=False),
        *(
            sa.Column(name, sa.Text(), nullable=False, index=True)
            for name in ("name_hash", "account_hash", "thread_id")
        ),
        *(sa.Column(name, sa.LargeBinary(), nullable=False) for name in ("name", "account", "grounds")),
        sa.Column("approved_at", sa.Double(), nullable=False),
        *(sa.Column(name, sa.Boolean(), nullable=False) for name in ("current", "retired", "taken_back")),
    )
    op.execute(f"UPDATE people SET revoked_in = {SINCE + 1} WHERE revoked")
    op.execute(
        """UPDATE questions SET version = 1 WHERE state = 'open' AND EXISTS (SELECT 1 FROM audit
        WHERE audit.thread_id = questions.thread_id AND event = 'warned' AND at >= questions.asked_at)"""
    )
    op.execute(
        """UPDATE payments SET on_word = true WHERE state IN ('paid', 'declined') AND NOT debited
        AND (bank_file IS NOT NULL OR taken_by IS NOT NULL OR ("row" = 0 AND EXISTS (SELECT 1 FROM audit
        WHERE audit.thread_id = payments.thread_id AND event = 'settled')))"""
    )
    # Its last tap is stored, but its graph had not run on.
    op.execute(
        """UPDATE payments SET state = 'cleared' WHERE state = 'checked' AND EXISTS (
        SELECT 1 FROM questions JOIN threads ON threads.id = questions.thread_id
        WHERE threads.id = payments.thread_id AND questions.branch = threads.branch
        AND threads.travel IS NULL AND questions.state = 'approved')"""
    )
    if connection.scalar(sa.text("SELECT count(*) FROM payments")):
        _give_grounds(connection, context.config.attributes["vault"](), old_payees, payees)


def _add(table: str, name: str, kind: Any, default: Any) -> None:
    op.add_column(table, sa.Column(name, kind, nullable=False, server_default=default))


def _signers(connection: sa.Connection) -> dict[str, set[int]]:
    signers: dict[str, set[int]] = defaultdict(set)
    events = "SELECT thread_id, event, actor_id FROM audit WHERE event IN ('approved', 'unsigned', 'travel')"
    for thread_id, event, actor_id in connection.execute(sa.text(f"{events} ORDER BY id")):
        still = set() if event == "travel" else signers[thread_id] - {actor_id}
        signers[thread_id] = still | {actor_id} if event == "approved" else still
    seats = """SELECT thread_id, seat_id FROM votes JOIN questions ON questions.id = question_id
        JOIN threads ON threads.id = thread_id WHERE questions.branch = threads.branch"""
    for thread_id, seat_id in connection.execute(sa.text(seats)):
        signers[thread_id].add(seat_id)
    return signers


def _give_grounds(connection: sa.Connection, vault: Any, old_payees: Any, payees: sa.Table) -> None:
    signers = _signers(connection)

    def grounds(thread_id: str, requester_id: int) -> bytes:
        given = {
            "since": SINCE,
            "requester_id": requester_id,
            "had_role": True,
            "signers": sorted(signers[thread_id]),
        }
        return bytes(vault.seal(json.dumps(given).encode()))

    columns = "reference, thread_id, requester_id, payee_hash, account_hash, state, registers"
    rows = connection.execute(sa.text(f"SELECT {columns} FROM payments ORDER BY created_at")).all()
    approved = [row for row in rows if row.state not in ("new", "checked", "void")]
    filed_by = {(r.payee_hash, r.account_hash): r for r in approved if r.registers and r.state != "declined"}
    accounts = {}
    for payee in old_payees:
        account_hash = vault.hash("account", json.loads(vault.open(payee.account)).casefold())
        accounts[payee.payee_hash] = account_hash
        # With no such payment, its approval was cancelled or declined, and the account needs a new one.
        by = filed_by.get((payee.payee_hash, account_hash))
        origin = {
            "thread_id": by.thread_id if by else "",
            "grounds": grounds(by.thread_id if by else "", by.requester_id if by else 0),
        }
        flags = {"current": True, "retired": not by, "taken_back": False}
        connection.execute(
            payees.insert(), payee._asdict() | origin | flags | {"since": SINCE, "account_hash": account_hash}
        )
    changes = [
        {
            "reference": row.reference,
            "grounds": None
            if row.state in ("new", "checked", "void")
            else grounds(row.thread_id, row.requester_id),
            # An open card was warned of another account. An approved payment to one has lost its grounds.
            "filing": SINCE
            if row.payee_hash in accounts
            and (row.state == "checked" or accounts[row.payee_hash] == row.account_hash)
            else None,
        }
        for row in rows
    ]
    connection.execute(
        sa.text("UPDATE payments SET grounds = :grounds, filing = :filing WHERE reference = :reference"),
        changes,
    )
