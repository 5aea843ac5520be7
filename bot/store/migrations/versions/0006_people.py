"""Delegation that starts later or is set by an admin, and the warning that an absent person is needed."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("people", sa.Column("delegate_from", sa.Double()))
    op.add_column("people", sa.Column("delegated_by", sa.BigInteger()))
    op.add_column(
        "questions", sa.Column("absence_told", sa.Boolean(), nullable=False, server_default=sa.false())
    )
