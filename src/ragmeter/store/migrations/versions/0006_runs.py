import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "test_split_uses",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("samples", sa.Text, nullable=False),
        sa.Column("time", sa.DateTime, nullable=False),
        sa.Column("system", sa.Text, nullable=False),
    )
    op.create_table(
        "llm_spending",
        sa.Column("day", sa.Date, primary_key=True),
        sa.Column("tokens", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "judgements",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("time", sa.DateTime, nullable=False, index=True),
        sa.Column("score", sa.Float),
    )
