import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "traces",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("last_span_time", sa.DateTime, nullable=False),
    )
    op.create_index("traces_by_state", "traces", ["state", "last_span_time"])
    op.create_table(
        "spans",
        sa.Column("trace_id", sa.Text, primary_key=True),
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("user", sa.Text),
        sa.Column("tenant", sa.Text),
        sa.Column("step", sa.LargeBinary),
    )
