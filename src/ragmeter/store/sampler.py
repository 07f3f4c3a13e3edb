"""The sampler's topics, the interactions that it has counted, and its outbox."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Connection,
    Index,
    Integer,
    Table,
    Text,
    bindparam,
    func,
    select,
)

from ragmeter.batching import batched
from ragmeter.errors import Unavailable
from ragmeter.models.base import Record
from ragmeter.models.evaluation import Evaluation
from ragmeter.models.sample import Sample
from ragmeter.sampling.leaks import LeakedAnswers
from ragmeter.sampling.meaning import Question
from ragmeter.sampling.pace import Pace
from ragmeter.sampling.topic import Topic, user_hash
from ragmeter.sampling.topics import Changes
from ragmeter.store.database import insert_ignoring, metadata, upsert
from ragmeter.store.provenance import erased_by, provenance, provenance_columns
from ragmeter.store.tombstones import Erasure

# How many interactions are remembered, to know a second delivery and to place late feedback.
REMEMBERED = 200_000
_KEYS_PER_QUERY = 500

sampler_state = Table(
    "sampler_state",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    # Every change raises it, so the sampler can tell that an erasure has outdated its memory.
    Column("revision", BigInteger, nullable=False),
    Column("body", Text, nullable=False),
)

sampler_topics = Table(
    "sampler_topics",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("unanswerable", Boolean, nullable=False),
    Column("body", Text, nullable=False),
)

# Apart from the topics, whose counts change far more often.
sampler_examples = Table(
    "sampler_examples",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("body", Text, nullable=False),
)

sampler_sightings = Table(
    "sampler_sightings",
    metadata,
    Column("key", BigInteger, primary_key=True, autoincrement=False),
    Column("position", BigInteger, nullable=False),
    # None while only its feedback has come.
    Column("topic", BigInteger),
    Column("complained", Boolean, nullable=False),
    *provenance_columns(),
    Index("sampler_sightings_position", "position"),
)

sampler_proposals = Table(
    "sampler_proposals",
    metadata,
    Column("id", Text, primary_key=True),
    Column("body", Text, nullable=False),
    # The outbox: the candidate, until Kafka has it.
    Column("unsent", Text),
    *provenance_columns(),
)


class State(Record):
    revision: int = 0
    # Interactions counted, and those with the feedback that came ahead of its interaction.
    seen: int = 0
    position: int = 0
    pace: Pace = Pace()
    leaked: LeakedAnswers = LeakedAnswers()


class Proposal(Record):
    id: str
    question: Question
    question_type: str | None = None


@dataclass
class Sighting:
    topic: int | None = None
    complained: bool = False
    tenant: str | None = None
    user: str | None = None


def sighting_key(app: str, interaction_id: str) -> int:
    digest = hashlib.blake2s(f"{app}\0{interaction_id}".encode(), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def load_state(connection: Connection) -> State:
    row = connection.execute(select(sampler_state)).first()
    if row is None:
        return State()
    return State.model_validate_json(row.body).model_copy(update={"revision": row.revision})


def save(connection: Connection, state: State, changes: Changes) -> None:
    """Raises the revision. Raises Unavailable if something else has, since `state` was read."""
    _ensure_state(connection)
    claimed = connection.execute(
        sampler_state.update()
        .where(sampler_state.c.revision == state.revision)
        .values(revision=state.revision + 1, body=state.model_dump_json(exclude={"revision"}))
    )
    if not claimed.rowcount:
        raise Unavailable("an erasure or a second sampler changed the sampler's state")
    state.revision += 1
    _drop_topics(connection, changes.dropped)
    _save_topics(connection, changes.topics.values())
    examples = [
        {"id": topic, "body": example.model_dump_json(exclude_defaults=True)}
        for topic, example in changes.examples.items()
    ]
    upsert(connection, sampler_examples, examples)


def load_topics(connection: Connection, unanswerable_only: bool = False) -> list[Topic]:
    query = select(sampler_topics.c.body)
    bodies = connection.scalars(
        query.where(sampler_topics.c.unanswerable) if unanswerable_only else query
    )
    return [Topic.model_validate_json(body) for body in bodies]


def load_example(connection: Connection, topic: Topic) -> Evaluation:
    body = connection.scalar(
        select(sampler_examples.c.body).where(sampler_examples.c.id == topic.id)
    )
    if body is None:
        raise Unavailable("an erasure changed the sampler's state")
    return Evaluation.model_validate_json(body)


def load_sightings(connection: Connection, keys: Sequence[int]) -> dict[int, Sighting]:
    """Without tenant and user, which `save_sightings` writes along with the topic."""
    table = sampler_sightings.c
    found: dict[int, Sighting] = {}
    for batch in batched(keys, _KEYS_PER_QUERY):
        wanted = table.key.in_(batch)
        rows = connection.execute(select(table.key, table.topic, table.complained).where(wanted))
        found |= {key: Sighting(topic, complained) for key, topic, complained in rows}
    return found


def save_sightings(connection: Connection, sightings: dict[int, Sighting], position: int) -> None:
    rows = [
        {"key": key, "position": position, "topic": each.topic, "complained": each.complained}
        | provenance(each.tenant, [each.user])
        for key, each in sightings.items()
    ]
    upsert(connection, sampler_sightings, rows)
    old = sampler_sightings.c.position <= position - REMEMBERED
    connection.execute(sampler_sightings.delete().where(old))


def mark_complaints(connection: Connection, keys: Collection[int]) -> None:
    if keys:
        connection.execute(
            sampler_sightings.update()
            .where(sampler_sightings.c.key == bindparam("wanted"))
            .values(complained=True),
            [{"wanted": key} for key in keys],
        )


def proposals(connection: Connection) -> list[Proposal]:
    bodies = connection.scalars(select(sampler_proposals.c.body))
    return [Proposal.model_validate_json(body) for body in bodies]


def add_proposal(connection: Connection, topic: Topic, candidate: Sample) -> None:
    proposal = Proposal(id=candidate.id, question=topic.question, question_type=topic.question_type)
    row = {"id": candidate.id, "body": proposal.model_dump_json()}
    owner = provenance(candidate.tenant, candidate.source_users)
    connection.execute(
        insert_ignoring(connection, sampler_proposals),
        {**row, **owner, "unsent": candidate.model_dump_json()},
    )


def unsent_candidates(connection: Connection) -> list[Sample]:
    unsent = sampler_proposals.c.unsent
    bodies = connection.scalars(select(unsent).where(unsent.is_not(None)))
    return [Sample.model_validate_json(body) for body in bodies]


def mark_sent(connection: Connection, candidates: Sequence[Sample]) -> None:
    connection.execute(
        sampler_proposals.update()
        .where(sampler_proposals.c.id == bindparam("sent"))
        .values(unsent=None),
        [{"sent": candidate.id} for candidate in candidates],
    )


def erase(connection: Connection, erasure: Erasure) -> dict[str, int]:
    """A topic goes if its example is theirs. The other topics stop counting them."""
    _ensure_state(connection)
    connection.execute(sampler_state.update().values(revision=sampler_state.c.revision + 1))
    theirs = erased_by(sampler_sightings, erasure)
    columns = sampler_sightings.c
    counted = select(columns.topic, func.count(), func.count().filter(columns.complained))
    counts = {
        row[0]: row[1:] for row in connection.execute(counted.where(theirs).group_by("topic"))
    }
    code = user_hash(erasure.user) if erasure.user else None
    dropped, changed = [], []
    for topic in load_topics(connection):
        if erasure.matches(topic.user, topic.question.tenant):
            dropped.append(topic.id)
        elif erasure.tenant in (None, topic.question.tenant) and (
            topic.id in counts or code in topic.user_hashes
        ):
            interactions, complaints = counts.get(topic.id, (0, 0))
            topic.interactions -= interactions
            topic.complaints -= complaints
            topic.user_hashes = [each for each in topic.user_hashes if each != code]
            changed.append(topic)
    _drop_topics(connection, dropped)
    _save_topics(connection, changed)
    sightings = connection.execute(sampler_sightings.delete().where(theirs))
    proposed = connection.execute(
        sampler_proposals.delete().where(erased_by(sampler_proposals, erasure))
    )
    return {
        "sampler topics": len(dropped),
        "sampler counts": max(sightings.rowcount, len(changed)),
        "sampler proposals": proposed.rowcount,
    }


def _ensure_state(connection: Connection) -> None:
    first = {"id": 1, "revision": 0, "body": "{}"}
    connection.execute(insert_ignoring(connection, sampler_state), first)


def _save_topics(connection: Connection, topics: Collection[Topic]) -> None:
    rows = [
        {"id": topic.id, "unanswerable": topic.answerable is False, "body": topic.model_dump_json()}
        for topic in topics
    ]
    upsert(connection, sampler_topics, rows)


def _drop_topics(connection: Connection, ids: Collection[int]) -> None:
    for table in (sampler_topics, sampler_examples) if ids else ():
        deletion = table.delete().where(table.c.id == bindparam("dropped"))
        connection.execute(deletion, [{"dropped": topic} for topic in ids])
