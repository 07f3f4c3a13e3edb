"""What the benchmarks of the running pipeline share."""

import os
import random
import string
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import cycle
from pathlib import Path
from typing import Any

import httpx
from sqlalchemy import Row, select

from benchmarks.common import read_jsonl
from ragmeter.local.kafka import kafka_program
from ragmeter.local.pipeline import running_pipeline
from ragmeter.local.services import service_program
from ragmeter.local.supervisor import Program, Supervisor
from ragmeter.settings import Settings, as_environment
from ragmeter.store.database import open_database
from ragmeter.store.evaluation_tables import evaluations
from tests.support import free_port, make_settings, scrape, total


@contextmanager
def on_kafka() -> Iterator[Settings]:
    """Settings with a temporary home, and a broker unless RAGMETER_TEST_KAFKA names one."""
    with tempfile.TemporaryDirectory() as home, ExitStack() as stack:
        settings = make_settings(Path(home), os.environ.get("RAGMETER_TEST_KAFKA"))
        if not settings.kafka.address:
            broker = stack.enter_context(Supervisor(settings.home))
            broker.start(kafka_program(settings))
            broker.wait_until_healthy()
        yield settings


@contextmanager
def pipeline(**values: Any) -> Iterator[tuple[Settings, Supervisor]]:
    """What `ragmeter up` runs, with a Kafka, a home and ports of its own."""
    with tempfile.TemporaryDirectory() as home:
        settings = make_settings(Path(home), kafka={"partitions": 4}, **values)
        with running_pipeline(settings, report=lambda _: None) as supervisor:
            yield settings, supervisor


def replica(settings: Settings, name: str) -> tuple[Settings, Program]:
    """One more process of a service, on a port of its own."""
    own = settings.model_copy(deep=True)
    setattr(own.ports, name, free_port())
    program = service_program(own, name, as_environment(own))
    program.name = f"{name}-{getattr(own.ports, name)}"
    return own, program


def counted(settings: Settings, **labels: str) -> int:
    """The evaluations on the monitor's /metrics, or -1 while it does not answer."""
    try:
        return round(total(scrape(settings, "monitor"), "ragmeter_evaluations_total", **labels))
    except httpx.HTTPError:
        return -1


def stored(settings: Settings) -> Sequence[Row[Any]]:
    with closing(open_database(settings)) as database, database.read() as connection:
        return connection.execute(select(evaluations)).all()


def paced(count: int, per_second: float, at_once: int) -> Iterator[range]:
    """Yields the numbers below `count` in ranges, each when it is due."""
    start = time.monotonic()
    for first in range(0, count, at_once):
        time.sleep(max(start + first / per_second - time.monotonic(), 0))
        yield range(first, min(first + at_once, count))


def ragtruth_traffic(count: int, pool: int | None = None, **fields: Any) -> list[dict[str, Any]]:
    """RAGTruth's answers in a seeded order, and then again. No id or question comes twice."""
    draw, rows = random.Random(0), read_jsonl("faithfulness/ragtruth.jsonl")
    rows = draw.sample(rows, pool or len(rows))
    return [
        {
            "id": f"r-{number}",
            "question": f"{row['question']} ({''.join(draw.choices(string.ascii_lowercase, k=6))})",
            "contexts": row["contexts"],
            "answer": row["answer"],
            **fields,
        }
        for number, row in zip(range(count), cycle(rows))
    ]
