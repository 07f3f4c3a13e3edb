"""Released versions: an immutable manifest of ids and salted hashes, with the bodies apart.

Erasure deletes a body with its salt, after which its hash says nothing about it.
"""

import hashlib
import re
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from enum import StrEnum

from pydantic import Field
from sqlalchemy import Column, Connection, Index, Integer, Select, Table, Text, func, select

from ragmeter.errors import BadInput, RagmeterError
from ragmeter.golden.content import canonical, content_hash
from ragmeter.models.base import Record, Time
from ragmeter.models.sample import Sample
from ragmeter.store.database import metadata
from ragmeter.store.provenance import erased_by, provenance, provenance_columns
from ragmeter.store.samples import check_labels
from ragmeter.store.tombstones import Erasure

LATEST = "latest"
STORE = "store"
_NAME = re.compile(r"\w[\w.+-]{0,63}")

releases = Table(
    "releases",
    metadata,
    Column("name", Text, primary_key=True),
    Column("number", Integer, nullable=False, unique=True),
    Column("body", Text, nullable=False),
)

release_manifests = Table(
    "release_manifests",
    metadata,
    Column("release", Text, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("sample_id", Text, nullable=False),
    Column("hash", Text, nullable=False),
    Index("release_manifests_hash", "hash"),
)

# Versions share the body of a sample that did not change between them.
release_bodies = Table(
    "release_bodies",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("salt", Text, nullable=False),
    *provenance_columns(),
    Column("body", Text, nullable=False),
)


class ReleaseStatus(StrEnum):
    RELEASED = "released"
    AMENDED = "amended"


class Release(Record):
    name: str
    status: ReleaseStatus = ReleaseStatus.RELEASED
    content_hash: str
    samples: int
    source_version: str | None = None
    created: Time
    first_review: Time | None = None
    last_review: Time | None = None
    reviewers: list[str] = Field(default_factory=list)
    amended: Time | None = None
    erased_samples: int = 0


def create_release(
    connection: Connection, samples: Sequence[Sample], name: str | None, source_version: str | None
) -> Release:
    """Freezes the samples. Without a name the version is the next free `vN`."""
    taken = set(connection.scalars(select(releases.c.name)))
    number = len(taken) + 1
    name = name or next(f"v{n}" for n in range(number, 2 * number + 1) if f"v{n}" not in taken)
    if not _NAME.fullmatch(name) or name in (LATEST, STORE):
        raise BadInput(
            f"a version's name is up to 64 letters, digits and . _ + -, and not {LATEST} or {STORE}"
        )
    if name in taken:
        raise BadInput(f"version {name} exists and cannot change: choose another name")
    bodies = [canonical(sample) for sample in samples]
    hashes = {row.body: row.hash for row in connection.execute(_bodies_of(_newest(connection)))}
    new_bodies = []
    for sample, body in zip(samples, bodies, strict=True):
        check_labels(sample)
        if body not in hashes:
            salt = secrets.token_hex(16)
            hashes[body] = _salted(salt, body)
            owner = provenance(sample.tenant, sample.source_users)
            new_bodies.append({"hash": hashes[body], "salt": salt, "body": body, **owner})
    if new_bodies:
        connection.execute(release_bodies.insert(), new_bodies)
    connection.execute(
        release_manifests.insert(),
        [
            {"release": name, "position": position, "sample_id": sample.id, "hash": hashes[body]}
            for position, (sample, body) in enumerate(zip(samples, bodies, strict=True))
        ],
    )
    reviews = [sample.review_time for sample in samples if sample.review_time]
    release = Release(
        name=name,
        content_hash=content_hash(bodies),
        samples=len(samples),
        source_version=source_version,
        created=datetime.now(UTC),
        first_review=min(reviews, default=None),
        last_review=max(reviews, default=None),
        reviewers=sorted({sample.reviewer for sample in samples if sample.reviewer}),
    )
    connection.execute(
        releases.insert().values(name=name, number=number, body=release.model_dump_json())
    )
    return release


def list_releases(connection: Connection) -> list[Release]:
    """Oldest first."""
    bodies = connection.scalars(select(releases.c.body).order_by(releases.c.number))
    return [Release.model_validate_json(body) for body in bodies]


def find_release(connection: Connection, name: str) -> Release | None:
    """The version of this name; `latest` is the newest."""
    wanted = _newest(connection) if name == LATEST else name
    body = connection.scalar(select(releases.c.body).where(releases.c.name == wanted))
    return Release.model_validate_json(body) if body else None


def release_samples(connection: Connection, release: Release) -> list[Sample]:
    """Raises RagmeterError if the stored bodies are not the ones that were released."""
    rows = connection.execute(_bodies_of(release.name)).all()
    intact = all(_salted(row.salt, row.body) == row.hash for row in rows)
    if not intact or content_hash(row.body for row in rows) != release.content_hash:
        raise RagmeterError(f"version {release.name} does not match its hash: restore a backup")
    return [Sample.model_validate_json(row.body) for row in rows]


def erase(connection: Connection, erasure: Erasure) -> dict[str, int]:
    theirs = erased_by(release_bodies, erasure)
    lost = connection.execute(
        select(release_manifests.c.release, func.count())
        .where(release_manifests.c.hash.in_(select(release_bodies.c.hash).where(theirs)))
        .group_by(release_manifests.c.release)
    ).all()
    connection.execute(release_bodies.delete().where(theirs))
    by_name = {release.name: release for release in list_releases(connection)}
    for name, count in lost:
        release = by_name[name]
        release.status, release.amended = ReleaseStatus.AMENDED, datetime.now(UTC)
        release.samples -= count
        release.erased_samples += count
        # The old hash would let someone test a guess at the erased text.
        release.content_hash = content_hash(
            row.body for row in connection.execute(_bodies_of(name))
        )
        connection.execute(
            releases.update().where(releases.c.name == name).values(body=release.model_dump_json())
        )
    return {"released samples": sum(count for _, count in lost), "amended versions": len(lost)}


def _salted(salt: str, body: str) -> str:
    return hashlib.sha256((salt + body).encode()).hexdigest()


def _newest(connection: Connection) -> str | None:
    names = connection.scalars(select(releases.c.name).order_by(releases.c.number.desc()))
    return names.first()


def _bodies_of(name: str | None) -> Select[str, str, str]:
    return (
        select(release_bodies.c.hash, release_bodies.c.salt, release_bodies.c.body)
        .join(release_manifests, release_manifests.c.hash == release_bodies.c.hash)
        .where(release_manifests.c.release == name)
        .order_by(release_manifests.c.position)
    )
