import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

KEY = sa.BigInteger().with_variant(sa.Integer, "sqlite")
LEAKED = sa.column("leaked", sa.Boolean) == sa.true()
SIGNALS = (
    *("faithfulness", "answer_relevance", "context_precision", "abstention"),
    *("missing_context", "retrieval_miss", "unanswerable", "screen_warning"),
)
DIAGNOSES = (
    *("ok", "undetermined", "retrieval_miss", "bad_ranking"),
    *("knowledge_gap", "ignored_context", "hallucination", "off_topic"),
)
SUMS = (
    *("answers", "full_answers", "leaks", "errors"),
    *(f"{signal}_{part}" for signal in SIGNALS for part in ("count", "weight", "bad")),
    *(f"diagnosed_{diagnosis}" for diagnosis in DIAGNOSES),
)


def upgrade() -> None:
    op.create_table(
        "evaluations",
        sa.Column("serial", KEY, primary_key=True),
        sa.Column("key", sa.BigInteger, nullable=False),
        sa.Column("app", sa.Text, nullable=False),
        sa.Column("tier", sa.Text, nullable=False),
        sa.Column("question_type", sa.Text, nullable=False),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("stored", sa.Double, nullable=False),
        sa.Column("size", sa.Integer, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        *(sa.Column(name, sa.Text) for name in ("release", "tenant", "user", "language")),
        sa.Column("diagnosis", sa.Text),
        sa.Column("documents", sa.Text, nullable=False),
        sa.Column("leaked", sa.Boolean, nullable=False),
        sa.Column("hallucination_probability", sa.Double),
        *(sa.Column(signal, sa.Double) for signal in SIGNALS),
        sa.Index("evaluations_by_key", "key", unique=True),
        sa.Index("evaluations_by_age", "tier", "serial"),
        sa.Index("evaluations_by_time", "app", "tier", "time"),
        sa.Index("evaluations_by_type", "app", "tier", "question_type", "time"),
        sa.Index("evaluations_leaked", "app", "time", sqlite_where=LEAKED, postgresql_where=LEAKED),
    )
    op.create_table(
        "evaluation_bodies",
        sa.Column("serial", KEY, primary_key=True, autoincrement=False),
        sa.Column("body", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "dropped_evaluations",
        sa.Column("key", KEY, primary_key=True, autoincrement=False),
        sa.Column("dropped", sa.BigInteger, nullable=False),
        sa.Index("dropped_by_age", "dropped"),
    )
    op.create_table(
        "evaluation_usage",
        sa.Column("tier", sa.Text, primary_key=True),
        sa.Column("size", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "evaluation_counts",
        sa.Column("app", sa.Text, primary_key=True),
        sa.Column("width", sa.Integer, primary_key=True),
        sa.Column("start", sa.BigInteger, primary_key=True),
        sa.Column("question_type", sa.Text, primary_key=True),
        *(sa.Column(name, sa.Double, nullable=False) for name in SUMS),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "release_sightings",
        sa.Column("app", sa.Text, primary_key=True),
        sa.Column("release", sa.Text, primary_key=True),
        sa.Column("earliest", sa.Double, nullable=False),
        sa.Column("latest", sa.Double, nullable=False),
    )
    op.create_table(
        "feedback",
        sa.Column("key", sa.BigInteger, primary_key=True),
        sa.Column("kind", sa.Text, primary_key=True),
        sa.Column("stored", sa.Double, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
        sa.Index("feedback_by_age", "stored"),
    )
    op.create_table(
        "human_labels",
        sa.Column("key", KEY, primary_key=True, autoincrement=False),
        sa.Column("faithful", sa.Boolean, nullable=False),
        sa.Column("reviewer", sa.Text, nullable=False),
        sa.Column("labelled", sa.Double, nullable=False),
        sa.Column("tenant", sa.Text),
        sa.Column("user", sa.Text),
        sa.Column("body", sa.LargeBinary, nullable=False),
    )
