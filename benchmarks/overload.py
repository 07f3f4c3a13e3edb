"""The whole pipeline on RAGTruth: its delay at 1 interaction a second, and 10 minutes at 200."""

import argparse
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any

import numpy as np
import psutil
from sqlalchemy import select

from benchmarks.common import print_table
from benchmarks.live import counted, paced, pipeline, ragtruth_traffic
from ragmeter.local.services import SERVICES
from ragmeter.local.supervisor import Supervisor
from ragmeter.models.evaluation import Metric, Tier
from ragmeter.models.interaction import Interaction
from ragmeter.privacy import open_redactor
from ragmeter.sdk.transport import Transport
from ragmeter.serving.evaluator_client import EvaluatorClient
from ragmeter.settings import Settings
from ragmeter.store.database import open_database
from ragmeter.store.evaluation_tables import bodies, evaluations, unpack
from tests.support import scrape, total, wait_for

# The load cycles through so many answers, so that scoring them all in full is affordable.
_POOL = 460
_QUIET_SECONDS = 60
_REPORTS = 10
_PROCESSES = ("kafka", *SERVICES)


def quiet_delay(settings: Settings) -> None:
    rows, transport = ragtruth_traffic(_QUIET_SECONDS, app="quiet"), Transport(settings.logger_url)
    sent: list[float] = []
    seen: list[float] = []

    def send() -> None:
        for (number,) in paced(len(rows), per_second=1, at_once=1):
            sent.append(time.monotonic())
            transport.send([rows[number]])

    with ThreadPoolExecutor(1) as thread:
        sending = thread.submit(send)
        while len(seen) < len(rows) and not (sending.done() and sending.exception()):
            time.sleep(0.1)
            seen += [time.monotonic()] * (counted(settings, app="quiet") - len(seen))
    delays = np.percentile(np.subtract(seen, sent), [50, 95, 100])
    print_table(
        "Seconds from sending to /metrics, at 1 a second",
        ["interactions", "in full", "median", "95th percentile", "longest"],
        [[len(rows), counted(settings, app="quiet", tier="full"), *(f"{s:.2f}" for s in delays)]],
    )


def load(settings: Settings, supervisor: Supervisor, rows: Sequence[Any], rate: int) -> None:
    processes = {name: psutil.Process(supervisor.process(name).pid) for name in _PROCESSES}
    transport, start, table = Transport(settings.logger_url), time.monotonic(), []
    cpu_before = {name: sum(each.cpu_times()[:2]) for name, each in processes.items()}
    home_before = _bytes_by_store(settings)

    def report(sent: int) -> None:
        backlog = sent - counted(settings, app="load")
        sampler = total(scrape(settings, "sampler"), "ragmeter_consumer_lag_records")
        memory = sum(each.memory_info().rss for each in processes.values()) >> 20
        full = counted(settings, app="load", tier="full")
        table.append([round(time.monotonic() - start), sent, backlog, round(sampler), full, memory])

    for numbers in paced(len(rows), rate, at_once=rate // 10):
        transport.send(rows[number] for number in numbers)
        if numbers.stop % (len(rows) // _REPORTS) < len(numbers):
            report(numbers.stop)
    wait_for(lambda: counted(settings, app="load") == len(rows), 900, "the backlog to drain")
    report(len(rows))
    header = ["second", "sent", "not yet on /metrics", "sampler's lag", "in full", "MiB in all"]
    print_table(f"{rate} a second", header, table)
    print_table(
        "What each process took",
        ["process", "CPU ms an interaction", "MiB at the end"],
        [
            [
                name,
                f"{1000 * (sum(each.cpu_times()[:2]) - cpu_before[name]) / len(rows):.2f}",
                each.memory_info().rss >> 20,
            ]
            for name, each in processes.items()
        ],
    )
    grown = (_bytes_by_store(settings) - home_before) // len(rows)
    print_table("Bytes on disk an interaction", ["Kafka", "database"], [grown.tolist()])


def _bytes_by_store(settings: Settings) -> np.ndarray:
    patterns = ("kafka/data/*/*.log", "ragmeter.db*")
    return np.array([sum(f.stat().st_size for f in settings.home.glob(p)) for p in patterns])


def agreement(settings: Settings, rows: Sequence[Any]) -> None:
    samples = scrape(settings, "monitor")
    faithful = total(samples, "ragmeter_verdicts_total", app="load", verdict="faithful")
    exported = faithful / total(samples, "ragmeter_verdicts_total", app="load")
    query = (
        select(bodies.c.body)
        .join(evaluations, evaluations.c.serial == bodies.c.serial)
        .where(evaluations.c.app == "load", evaluations.c.tier == Tier.FULL)
    )
    with closing(open_database(settings)) as database, database.read() as connection:
        drawn = [it for it in map(unpack, connection.scalars(query)) if it.faithful is not None]
    weights = np.array([1 / each.inclusion_probability for each in drawn])
    residuals = np.array([each.faithful - exported for each in drawn])
    # The standard error of a weighted mean when each row is drawn on its own.
    error = np.sqrt((weights * (weights - 1) * residuals**2).sum()) / weights.sum()

    pool = [open_redactor(settings).interaction(Interaction(**row)) for row in rows[:_POOL]]
    with EvaluatorClient(settings) as evaluator:
        whole = evaluator.evaluate(pool, Tier.FULL, [Metric.FAITHFULNESS])
    truth = np.mean([each.faithful for each in whole if each.faithful is not None])
    print_table(
        "The share of faithful answers",
        ["exported", "standard error", "verdicts behind it", "with every answer in full"],
        [[exported, float(error), len(drawn), float(truth)]],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rate", type=int, default=200)
    parser.add_argument("--seconds", type=int, default=600)
    options = parser.parse_args()
    rows = ragtruth_traffic(options.rate * options.seconds, pool=_POOL, app="load")
    with pipeline() as (settings, supervisor):
        quiet_delay(settings)
        load(settings, supervisor, rows, options.rate)
        agreement(settings, rows)


if __name__ == "__main__":
    main()
