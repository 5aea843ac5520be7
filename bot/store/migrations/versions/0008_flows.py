"""Custom flows get further turns and a store."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("threads", sa.Column("turn", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("threads", sa.Column("next_turns", sa.LargeBinary()))
    op.add_column("sent", sa.Column("is_answer", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.create_table(
        "memories",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("flow", sa.Text(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False, index=True),
        sa.Column("place", sa.LargeBinary(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("updated_at", sa.Double(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("value", sa.LargeBinary(), nullable=False),
    )
    op.create_index("memories_by_flow", "memories", ["flow", "size"])
    op.create_table(
        "memory_writers",
        sa.Column("thread_id", sa.Text(), primary_key=True),
        sa.Column("memory_id", sa.Text(), primary_key=True, index=True),
    )
