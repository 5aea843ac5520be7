"""The files that go with a card are remembered, so that they can be taken back."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("sent", sa.Column("with_card", sa.BigInteger()))
