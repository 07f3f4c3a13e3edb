"""How long the console's pages take with a million evaluations and 50,000 samples stored."""

import argparse
import random
import statistics
import string
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from fastapi.testclient import TestClient
from prometheus_client import CollectorRegistry
from sqlalchemy import Connection, Table, func, select

from benchmarks.common import print_table
from ragmeter.models.evaluation import Evaluation, QuestionType
from ragmeter.models.sample import Sample
from ragmeter.serving.corpus_client import open_corpus
from ragmeter.settings import Settings
from ragmeter.store import evaluation_tables as tables
from ragmeter.store.database import Database, open_database
from ragmeter.store.evaluation_counts import prune_counts
from ragmeter.store.evaluations import insert_new
from ragmeter.store.samples import insert_samples
from ragmeter_console.app import create_app
from ragmeter_monitor.ledger import Ledger

MADE = 20_000
HOURS = 15
BATCH = 500
TYPES = list(QuestionType)
PAGES = {
    "overview, 1 hour": "/?range=1h",
    "overview, 24 hours": "/",
    "overview, 30 days": "/?range=30d",
    "alarms": "/alarms",
    "alarm": "/alarm?question_type=comparison&signal=faithfulness",
    "answers": "/answers",
    "answers of one type, unfaithful": "/answers?question_type=comparison&flag=unfaithful",
    "answers, a filter that nothing matches": "/answers?document=none",
    "answers with bad feedback, none": "/answers?flag=complaint",
    "answers with a leak, none": "/answers?flag=leak",
    "answer": "/answer?id=q5",
    "review queue": "/review",
    "review queue, text search": "/review?text=abc",
    "sample": "/sample?id=s1",
    "coverage": "/coverage",
}

draw = random.Random(0)
WORDS = ["".join(draw.choices(string.ascii_lowercase, k=draw.randint(2, 9))) for _ in range(2000)]
PASSAGES = [" ".join(draw.choices(WORDS, k=110)) for _ in range(1000)]


def traffic(count: int, prefix: str) -> Iterator[Evaluation]:
    """Of about 3 KB each, over the last hours. In the last quarter, comparisons get worse."""
    start = time.time() - HOURS * 3600
    for number in range(count):
        kind, is_late = draw.choice(TYPES), number > 0.75 * count
        faithful = draw.random() > (0.5 if is_late and kind == "comparison" else 0.1)
        chunks = draw.sample(range(len(PASSAGES)), 4)
        claim = {"start": 0, "end": 80, "context_id": f"c{chunks[0]}", "evidence_end": 90}
        yield Evaluation(
            id=f"{prefix}{number}",
            time=datetime.fromtimestamp(start + HOURS * 3600 * number / count, UTC),
            release="v2" if is_late else "v1",
            question_type=kind,
            language="en",
            status="scored",
            faithful=faithful,
            hallucination_probability=draw.random(),
            scores={"answer_relevance": draw.random(), "context_precision": draw.random()},
            claims=[claim | {"verdict": "supported" if faithful else "unsupported"}],
            answerable=True,
            diagnosis="ok" if faithful else "hallucination",
            interaction={
                "question": " ".join(draw.choices(WORDS, k=10)),
                "answer": draw.choice(PASSAGES)[:300],
                "tenant": f"tenant-{draw.randrange(200)}",
                "contexts": [
                    {"id": f"c{each}", "document_id": f"d{each // 4}", "text": PASSAGES[each]}
                    for each in chunks
                ],
            },
        )


def samples(count: int) -> list[Sample]:
    return [
        Sample(
            id=f"s{number}",
            question=" ".join(draw.choices(WORDS, k=10)),
            question_type=draw.choice(TYPES),
            review_status="approved" if number % 2 == 0 else "candidate",
            relevant_documents=[f"d{number % 250}"],
            evidence=[{"chunk_id": f"c{n}", "text": draw.choice(PASSAGES)} for n in range(3)],
            selection={"users": draw.randrange(100)},
        )
        for number in range(count)
    ]


def copy_into_the_past(connection: Connection, copies: int) -> None:
    """Repeats what is stored, each copy earlier than the last, far faster than inserts would."""

    def copy(table: Table, original: object, **shifts: int) -> None:
        moved = [c + shifts[c.name] if c.name in shifts else c for c in table.columns]
        rows = select(*moved).where(original)
        connection.execute(table.insert().prefix_with("OR IGNORE").from_select(table.c, rows))

    evaluations, bodies, counts = tables.evaluations, tables.bodies, tables.counts
    first = connection.scalar(select(func.min(counts.c.start)))
    for number in range(1, copies + 1):
        serial, back = number * MADE, -number * HOURS * 3600
        copy(evaluations, evaluations.c.serial <= MADE, serial=serial, key=number, time=back)
        copy(bodies, bodies.c.serial <= MADE, serial=serial)
        copy(counts, (counts.c.start >= first) & (counts.c.width > 10), start=back)
    earlier = tables.sightings.c.earliest - copies * HOURS * 3600
    is_first = tables.sightings.c.release == "v1"
    connection.execute(tables.sightings.update().where(is_first).values(earliest=earlier))
    prune_counts(connection, time.time())


def batches(evaluations: Iterator[Evaluation]) -> list[list[Evaluation]]:
    made = list(evaluations)
    return [made[start : start + BATCH] for start in range(0, len(made), BATCH)]


def time_pages(client: TestClient) -> None:
    rows = []
    for name, path in PAGES.items():
        runs = []
        for _ in range(5):
            wall, cpu = time.perf_counter(), time.process_time()
            reply = client.get(path).raise_for_status()
            runs.append((time.perf_counter() - wall, time.process_time() - cpu))
        assert reply.url.path == path.partition("?")[0], "the page led elsewhere"
        walls, cpus = zip(*runs, strict=True)
        times = (statistics.median(cpus), statistics.median(walls), walls[0])
        rows.append([name, *(round(seconds * 1000) for seconds in times)])
    print_table("Milliseconds a page", ["page", "CPU", "wall", "first request, wall"], rows)


def time_inserts(database: Database, count: int = 5000) -> None:
    offered = batches(traffic(count, "more"))
    wall, cpu = time.perf_counter(), time.process_time()
    for batch in offered:
        with database.write() as connection:
            insert_new(connection, batch)
    rates = [
        round(count / (time.process_time() - cpu)),
        round(count / (time.perf_counter() - wall)),
    ]
    print_table("Evaluations stored", ["a CPU-second", "a second"], [rates])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--evaluations", type=int, default=1_000_000)
    parser.add_argument("--samples", type=int, default=50_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        settings = Settings(home=Path(home), database=None)
        with closing(open_database(settings)) as database, open_corpus(settings) as corpus:
            ledger = Ledger(settings, database)
            for batch in batches(traffic(MADE, "q")):
                ledger.add_evaluations(batch)
            with database.write() as connection:
                copy_into_the_past(connection, arguments.evaluations // MADE - 1)
                stored = connection.scalar(select(func.count()).select_from(tables.evaluations))
            size = (settings.home / "ragmeter.db").stat().st_size
            print(f"{stored:,} evaluations in {size / 1e9:.2f} GB")
            with database.write() as connection:
                insert_samples(connection, samples(arguments.samples))
            app = create_app(settings, database, corpus, CollectorRegistry())
            time_pages(TestClient(app, base_url="http://127.0.0.1"))
            time_inserts(database)


if __name__ == "__main__":
    main()
