import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def _provenance() -> list[sa.Column[str]]:
    return [sa.Column("tenant", sa.Text), sa.Column("users", sa.Text, nullable=False)]


def _body() -> sa.Column[str]:
    return sa.Column("body", sa.Text, nullable=False)


def upgrade() -> None:
    _create_samples()
    _create_releases()
    _create_sampler()


def _create_samples() -> None:
    facets = ("app", "question_type", "language", "origin", "difficulty", "persona")
    op.create_table(
        "samples",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("created", sa.DateTime, nullable=False),
        sa.Column("demand", sa.Integer, nullable=False),
        *(sa.Column(facet, sa.Text) for facet in facets),
        sa.Column("answerable", sa.Boolean, nullable=False),
        sa.Column("split", sa.Text),
        *_provenance(),
        sa.Column("documents", sa.JSON, nullable=False),
        sa.Column("search_text", sa.Text, nullable=False),
        _body(),
    )
    op.create_index("samples_queue", "samples", ["status", "demand"])
    op.create_table(
        "sample_history",
        sa.Column("sample_id", sa.Text, primary_key=True),
        sa.Column("revision", sa.Integer, primary_key=True),
        _body(),
    )


def _create_releases() -> None:
    op.create_table(
        "releases",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("number", sa.Integer, nullable=False, unique=True),
        _body(),
    )
    op.create_table(
        "release_manifests",
        sa.Column("release", sa.Text, primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("sample_id", sa.Text, nullable=False),
        sa.Column("hash", sa.Text, nullable=False),
    )
    op.create_index("release_manifests_hash", "release_manifests", ["hash"])
    op.create_table(
        "release_bodies",
        sa.Column("hash", sa.Text, primary_key=True),
        sa.Column("salt", sa.Text, nullable=False),
        *_provenance(),
        _body(),
    )


def _create_sampler() -> None:
    op.create_table(
        "sampler_state",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
        _body(),
    )
    op.create_table(
        "sampler_topics",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("unanswerable", sa.Boolean, nullable=False),
        _body(),
    )
    op.create_table(
        "sampler_examples",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        _body(),
    )
    op.create_table(
        "sampler_sightings",
        sa.Column("key", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("topic", sa.BigInteger),
        sa.Column("complained", sa.Boolean, nullable=False),
        *_provenance(),
    )
    op.create_index("sampler_sightings_position", "sampler_sightings", ["position"])
    op.create_table(
        "sampler_proposals",
        sa.Column("id", sa.Text, primary_key=True),
        _body(),
        sa.Column("unsent", sa.Text),
        *_provenance(),
    )
