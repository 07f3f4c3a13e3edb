import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "monitor_apps",
        sa.Column("app", sa.Text, primary_key=True),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("summary", sa.LargeBinary, nullable=False),
        sa.Column("counts", sa.LargeBinary, nullable=False),
        sa.Column("detectors", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "alarms",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("evaluation_id", sa.Text, nullable=False),
        sa.Column("app", sa.Text, nullable=False),
        sa.Column("question_type", sa.Text, nullable=False),
        sa.Column("signal", sa.Text, nullable=False),
        sa.Column("since", sa.DateTime, nullable=False),
        sa.Column("raised", sa.DateTime, nullable=False),
        sa.Column("baseline", sa.Double, nullable=False),
        sa.Column("current", sa.Double, nullable=False),
        sa.Column("answers", sa.Integer, nullable=False),
        sa.Column("release", sa.Text),
        sa.Column("cause", sa.Text),
        sa.Column("scorer_version", sa.Text, nullable=False),
        sa.Column("mix_effect", sa.Double),
        sa.Column("quality_effect", sa.Double),
        sa.Column("cleared", sa.DateTime),
        sa.Column("ending", sa.Text),
        sa.Column("accept_requested", sa.Boolean, nullable=False),
    )
    op.create_index("alarms_by_cleared", "alarms", ["cleared"])
