"""Programs' tokens and calls, and the provider's callbacks."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("threads", sa.Column("token_id", sa.BigInteger()))
    op.create_table(
        "tokens",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
        sa.Column("secret_hash", sa.Text(), nullable=False, unique=True),
        sa.Column("name", sa.LargeBinary(), nullable=False),
        sa.Column("flows", sa.JSON(), nullable=False),
        sa.Column("owner_id", sa.BigInteger()),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("used_at", sa.Double()),
        sa.Column("revoked_at", sa.Double()),
        sa.Column("revoked_in", sa.BigInteger(), nullable=False),
    )
    op.create_table(
        "calls",
        sa.Column("thread_id", sa.Text(), primary_key=True),
        sa.Column("key_hash", sa.Text(), nullable=False, unique=True),
        sa.Column("body_hash", sa.Text(), nullable=False),
        sa.Column("result", sa.LargeBinary()),
        sa.Column("file_id", sa.Text()),
        sa.Column("decided_by", sa.LargeBinary()),
    )
    op.create_table(
        "provider_callbacks",
        sa.Column("id_hash", sa.Text(), primary_key=True),
        sa.Column("outcome", sa.Text(), primary_key=True),
        sa.Column("reference", sa.Text(), nullable=False, index=True),
        sa.Column("refused", sa.Boolean(), nullable=False),
    )
