"""`ragmeter forget` on both databases. tests/access runs it beside the live services."""

import asyncio
import random
import sqlite3
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import select

from ragmeter.erasure.stored import erase
from ragmeter.models.interaction import Feedback, Interaction
from ragmeter.privacy import open_redactor, require_same_key
from ragmeter.store import database as database_module
from ragmeter.store import evaluations, releases, samples
from ragmeter.store.database import agreements, metadata, open_database, upsert
from ragmeter.store.tombstones import Erasure, without_erased
from ragmeter.streams.cluster import ensure_topics
from tests.support import export
from tests.support.evaluations import ago
from tests.support.samples import asked, make_sample

JSONL = ("--format", "jsonl")
PEOPLE = {"ana": "acme", "bo": "acme", "cy": "zeta"}


def fill(settings, database):
    redactor = open_redactor(settings)
    require_same_key(settings, redactor)
    approved = []
    with database.write() as connection:
        for name, tenant in PEOPLE.items():
            user = redactor.pseudonym(name)
            evaluation = asked(f"secret of {name}?", id=name, user=user, tenant=tenant)
            evaluations.insert_new(connection, [evaluation])
            evaluations.set_label(connection, evaluation, True, "reviewer")
            comment = Feedback(interaction_id=name, kind="handoff", comment=f"secret of {name}")
            evaluations.add_feedback(connection, [comment])
            owner = {"tenant": tenant, "source_users": [user], "source_time": ago(5)}
            approved.append(make_sample(f"s-{name}", f"secret of {name}!", **owner))
            samples.insert_samples(connection, approved[-1:])
            candidate = make_sample(f"c-{name}", f"secret of {name}.", **owner)
            samples.add_candidates(connection, [candidate])
        releases.create_release(connection, approved, "v1", None)
        releases.create_release(connection, approved[1:], "v2", None)


def dump(database):
    with database.read() as connection:
        return str([connection.execute(select(table)).all() for table in metadata.sorted_tables])


def remaining(database):
    stored = dump(database)
    return [name for name in PEOPLE if f"secret of {name}" in stored]


@pytest.fixture
def filled(settings, database):
    fill(settings, database)
    return database


@pytest.fixture
def sqlite(settings):
    with closing(open_database(settings)) as database:
        fill(settings, database)
        yield database


def test_a_comment_goes_with_its_interaction_that_still_waited_to_be_scored(database):
    waiting = [Interaction(id=name, user=name, question="Why?", time=ago(5)) for name in PEOPLE]
    comments = [
        Feedback(interaction_id=name, kind="handoff", comment=f"secret of {name}")
        for name in PEOPLE
    ]
    with database.write() as connection:
        evaluations.add_feedback(connection, comments)
    erase(database, Erasure(user="ana"))
    assert without_erased(database, waiting) == waiting[1:]
    with database.write() as connection:
        evaluations.add_feedback(connection, comments)
    assert remaining(database) == ["bo", "cy"]


def test_a_dry_run_changes_nothing_and_counts_what_the_erasure_takes(cli, settings, filled):
    before = dump(filled)
    (planned,) = cli("forget", "--user", "ana", "--dry-run", *JSONL).rows
    assert dump(filled) == before

    outcome = cli("forget", "--user", "ana", *JSONL)
    (receipt,) = outcome.rows
    assert outcome.exit_code == 0
    assert {name: count for name, count in receipt["erased"].items() if count} == dict.fromkeys(
        ["evaluations", "feedback", "labels", "candidates", "samples"], 1
    ) | {"released_samples": 1, "amended_versions": 1}
    assert (planned["erased"], planned["dry_run"]) == (receipt["erased"], True)
    assert planned["amended_versions"] == receipt["amended_versions"] == ["v1"]
    assert receipt["user"] == open_redactor(settings).pseudonym("ana")
    assert remaining(filled) == ["bo", "cy"]
    versions = cli("dataset", "versions", *JSONL).rows
    assert [(each["status"], each["samples"]) for each in versions] == [
        ("amended", 2),
        ("released", 2),
    ]
    assert cli("forget", "--user", "ana").exit_code == 1


@pytest.mark.parametrize(
    ("whose", "exit_code", "left"),
    [
        (["--tenant", "acme"], 0, ["cy"]),
        (["--tenant", "acme", "--user", "bo"], 0, ["ana", "cy"]),
        (["--tenant", "zeta", "--user", "bo"], 1, ["ana", "bo", "cy"]),
        (["--tenant", "ACME"], 1, ["ana", "bo", "cy"]),
        (["--tenant", "acme", "--user", ""], 2, ["ana", "bo", "cy"]),
        (["--tenant", "a" * 300], 2, ["ana", "bo", "cy"]),
        ([], 2, ["ana", "bo", "cy"]),
    ],
)
def test_whose_data_goes(cli, sqlite, whose, exit_code, left):
    assert cli("forget", *whose).exit_code == exit_code
    assert remaining(sqlite) == left


def test_what_was_still_on_its_way_is_dropped_and_what_is_asked_later_is_kept(cli, sqlite):
    on_its_way = asked("Before?", tenant="new")
    assert cli("forget", "--tenant", "new").exit_code == 1
    later = asked("After?", tenant="new", time=datetime.now(UTC))
    with sqlite.write() as connection:
        assert evaluations.insert_new(connection, [on_its_way, later]) == [later]


def test_it_refuses_another_key_or_none_and_makes_nothing(cli, settings, monkeypatch):
    assert cli("forget", "--user", "ana").exit_code == 1
    assert not settings.home.exists()
    require_same_key(settings, open_redactor(settings))
    (settings.home / "privacy.key").unlink()
    for key in ("", "another key, long enough"):
        monkeypatch.setenv("RAGMETER_PRIVACY__KEY", key)
        outcome = cli("forget", "--user", "ana")
        assert (outcome.exit_code, "privacy key" in outcome.stderr) == (2, True)
    assert not (settings.home / "privacy.key").exists()


def test_the_receipt_takes_the_expiry_from_the_topics_themselves(cli, kafka, sqlite, monkeypatch):
    kafka.kafka.retention_days = 30
    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, ensure_topics(kafka)).result()
    kafka.kafka.retention_days = 7
    export(kafka, monkeypatch)
    (receipt,) = cli("forget", "--user", "ana", "--dry-run", *JSONL).rows
    time, expiry = (datetime.fromisoformat(receipt[name]) for name in ("time", "kafka_expiry"))
    assert expiry - time == timedelta(days=31)
    printed = cli("forget", "--user", "ana").stdout
    assert all(part in printed for part in ("Kafka expire by", "not recalled", "amended: v1"))


def files_of(settings):
    return b"".join(path.read_bytes() for path in settings.home.glob("ragmeter.db*"))


def test_no_copy_stays_in_the_file_or_its_log_though_rows_moved_between_pages(settings):
    draw = random.Random(0)
    with closing(open_database(settings)) as database:
        with database.write() as connection:
            rows = [
                {"name": str(draw.randrange(3000)), "value": owner * draw.randrange(5, 90)}
                for owner in draw.choices(["<gone>", "<kept>"], k=6000)
            ]
            upsert(connection, agreements, rows)
            connection.execute(agreements.delete().where(agreements.c.value.startswith("<gone>")))
        database.scrub()
        assert (b"<gone>" in files_of(settings), b"<kept>" in files_of(settings)) == (False, True)


def test_a_reader_that_holds_the_log_is_reported_and_a_second_run_finishes(
    cli, settings, sqlite, monkeypatch
):
    monkeypatch.setattr(database_module, "_BUSY_SECONDS", 0.1)
    with closing(sqlite3.connect(settings.sqlite_file)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM samples").fetchall()
        outcome = cli("forget", "--user", "ana")
    assert (outcome.exit_code, "may linger" in outcome.stderr) == (1, True)
    cli("forget", "--user", "ana")
    assert b"secret of ana" not in files_of(settings)


def test_a_batch_that_is_being_stored_does_not_escape(database):
    with ThreadPoolExecutor(1) as thread:
        with database.write() as connection:
            evaluations.insert_new(connection, [asked("Why?", user="u")])
            erasure = thread.submit(erase, database, Erasure(user="u"))
            wait([erasure], timeout=0.5)
        assert erasure.result().counts["evaluations"] == 1
