"""The tables of stored evaluations. Times are seconds since the epoch, so that SQL can bin them."""

import hashlib
import zlib
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    Row,
    Table,
    Text,
    true,
)

from ragmeter.drift.signals import Signal
from ragmeter.models.evaluation import Evaluation
from ragmeter.models.replay import Diagnosis
from ragmeter.store.database import metadata

AnyRow = Row[*tuple[Any, ...]]

# The signals that a single answer has a value of.
SIGNALS = (
    Signal.FAITHFULNESS,
    Signal.ANSWER_RELEVANCE,
    Signal.CONTEXT_PRECISION,
    Signal.ABSTENTION,
    Signal.MISSING_CONTEXT,
    Signal.RETRIEVAL_MISS,
    Signal.UNANSWERABLE,
    Signal.SCREEN_WARNING,
)
# For a signal: the answers that have it, their weight, and their weighted badness.
SIGNAL_SUMS = {each: (f"{each}_count", f"{each}_weight", f"{each}_bad") for each in SIGNALS}
DIAGNOSIS_SUMS = {each: f"diagnosed_{each}" for each in Diagnosis}
SUMS = (
    *("answers", "full_answers", "leaks", "errors"),
    *(name for names in SIGNAL_SUMS.values() for name in names),
    *DIAGNOSIS_SUMS.values(),
)

# SQLite keeps rows in the order of a primary key only if its type is spelt INTEGER.
_Key = BigInteger().with_variant(Integer, "sqlite")

# What lists filter on. The texts are apart, so that a scan reads few pages.
evaluations = Table(
    "evaluations",
    metadata,
    Column("serial", _Key, primary_key=True),
    Column("key", BigInteger, nullable=False),
    Column("app", Text, nullable=False),
    Column("tier", Text, nullable=False),
    Column("question_type", Text, nullable=False),
    Column("time", Double, nullable=False),
    Column("stored", Double, nullable=False),
    Column("size", Integer, nullable=False),
    Column("status", Text, nullable=False),
    *(Column(name, Text) for name in ("release", "tenant", "user", "language", "diagnosis")),
    # A JSON list of the best-ranked documents.
    Column("documents", Text, nullable=False),
    Column("leaked", Boolean, nullable=False),
    Column("hallucination_probability", Double),
    # How bad the answer is on each signal, from 0 to 1.
    *(Column(signal.value, Double) for signal in SIGNALS),
    Index("evaluations_by_key", "key", unique=True),
    Index("evaluations_by_age", "tier", "serial"),
    Index("evaluations_by_time", "app", "tier", "time"),
    Index("evaluations_by_type", "app", "tier", "question_type", "time"),
)
_LEAKED = evaluations.c.leaked == true()
Index(
    "evaluations_leaked",
    evaluations.c.app,
    evaluations.c.time,
    sqlite_where=_LEAKED,
    postgresql_where=_LEAKED,
)

bodies = Table(
    "evaluation_bodies",
    metadata,
    Column("serial", _Key, primary_key=True, autoincrement=False),
    Column("body", LargeBinary, nullable=False),
)

# Deleted evaluations that Kafka may still deliver again.
dropped = Table(
    "dropped_evaluations",
    metadata,
    Column("key", _Key, primary_key=True, autoincrement=False),
    Column("dropped", BigInteger, nullable=False),
    Index("dropped_by_age", "dropped"),
)

usage = Table(
    "evaluation_usage",
    metadata,
    Column("tier", Text, primary_key=True),
    Column("size", BigInteger, nullable=False),
)

# Sums over buckets of `width` seconds. Charts read these, never the evaluations.
counts = Table(
    "evaluation_counts",
    metadata,
    Column("app", Text, primary_key=True),
    Column("width", Integer, primary_key=True),
    Column("start", BigInteger, primary_key=True),
    Column("question_type", Text, primary_key=True),
    *(Column(name, Double, nullable=False) for name in SUMS),
    sqlite_with_rowid=False,
)

# When each release of an app was seen. Traffic that names none is the release "".
sightings = Table(
    "release_sightings",
    metadata,
    Column("app", Text, primary_key=True),
    Column("release", Text, primary_key=True),
    Column("earliest", Double, nullable=False),
    Column("latest", Double, nullable=False),
)

feedback = Table(
    "feedback",
    metadata,
    Column("key", BigInteger, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("stored", Double, nullable=False),
    Column("body", Text, nullable=False),
    Index("feedback_by_age", "stored"),
)

# A label keeps its own copy of the evaluation: retention must not undo a person's work.
labels = Table(
    "human_labels",
    metadata,
    Column("key", _Key, primary_key=True, autoincrement=False),
    Column("faithful", Boolean, nullable=False),
    Column("reviewer", Text, nullable=False),
    Column("labelled", Double, nullable=False),
    Column("tenant", Text),
    Column("user", Text),
    Column("body", LargeBinary, nullable=False),
)


def key_of(app: str, interaction_id: str) -> int:
    """64 bits: among a billion stored ids, a new one meets a taken key once in 18 billion."""
    named = f"{app}\0{interaction_id}".encode()
    return int.from_bytes(hashlib.blake2b(named, digest_size=8).digest(), signed=True)


def pack(evaluation: Evaluation) -> bytes:
    return zlib.compress(evaluation.model_dump_json(exclude_none=True).encode(), 1)


def unpack(body: bytes) -> Evaluation:
    return Evaluation.model_validate_json(zlib.decompress(body))
