"""Payments get a day, bank files the ids of their blocks, and the white list a place for its answers."""

import json
from xml.etree.ElementTree import fromstring

import sqlalchemy as sa
from alembic import context, op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("payments", sa.Column("pay_on", sa.Text()))
    op.add_column("payments", sa.Column("chased_on", sa.Text()))
    op.add_column("payments", sa.Column("unlisted", sa.Boolean(), nullable=False, server_default=sa.false()))
    dated = sa.text("pay_on IS NOT NULL")
    for name, column in (("account", "account_hash"), ("requester", "requester_id")):
        op.create_index(
            f"payments_dated_by_{name}",
            "payments",
            [column, "pay_on"],
            sqlite_where=dated,
            postgresql_where=dated,
        )
    op.create_table(
        "white_list",
        sa.Column("day", sa.Text(), primary_key=True),
        sa.Column("pair_hash", sa.Text(), primary_key=True),
        sa.Column("is_listed", sa.Boolean(), nullable=False),
        sa.Column("request_id", sa.LargeBinary(), nullable=False),
    )
    blocks = op.create_table(
        "bank_blocks",
        sa.Column("block_id", sa.Text(), primary_key=True),
        sa.Column("message_id", sa.Text(), nullable=False, index=True),
        sa.Column("bank_file", sa.Integer(), nullable=False),
        sa.Column("members", sa.LargeBinary(), nullable=False),
    )
    connection = op.get_bind()
    if stored := connection.execute(sa.text("SELECT number, file_id FROM bank_files")).all():
        vault = context.config.attributes["vault"]()
        for number, file_id in stored:
            sealed = connection.scalar(sa.text("SELECT data FROM files WHERE id = :id"), {"id": file_id})
            document = fromstring(vault.open(sealed))
            for block in document.iterfind(".//{*}PmtInf"):
                members = [reference.text for reference in block.iterfind(".//{*}EndToEndId")]
                row = {
                    "block_id": block.findtext("{*}PmtInfId"),
                    "message_id": document.findtext(".//{*}MsgId"),
                    "bank_file": number,
                    "members": vault.seal(json.dumps(members).encode()),
                }
                connection.execute(blocks.insert(), row)
