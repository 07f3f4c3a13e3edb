"""`full` throughput with one worker and evaluator, and with two, each evaluator on one core."""

import os
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.common import print_table
from benchmarks.live import ragtruth_traffic, replica
from ragmeter.local.kafka import kafka_program
from ragmeter.local.supervisor import Supervisor
from ragmeter.models.interaction import Interaction
from ragmeter.settings import Settings
from ragmeter.streams.topics import INTERACTIONS
from tests.support import make_settings, publish, scrape, total, wait_for

_ANSWERS = 400


def measure(settings: Settings, replicas: int) -> tuple[float, float, list[int]]:
    """Answers a second, the share of its core that an evaluator used, and each worker's answers."""
    servers = [replica(settings, "evaluator") for _ in range(replicas)]
    addresses = [own.evaluator_address for own, _ in servers]
    settings.evaluator.address = f"ipv4:{','.join(addresses)}"
    workers = [replica(settings, "worker") for _ in range(replicas)]
    for core, (_, program) in zip(sorted(os.sched_getaffinity(0)), servers, strict=False):
        program.command = ["taskset", "--cpu-list", str(core), *program.command]

    def handled() -> list[int]:
        name = "ragmeter_consumed_records_total"
        return [round(total(scrape(own, "worker"), name)) for own, _ in workers]

    with Supervisor(settings.make_home() / "logs") as supervisor:
        supervisor.start(*(program for _, program in servers + workers))
        supervisor.wait_until_healthy()
        time.sleep(5)  # The first worker learns of the second at its next heartbeat.
        rows = [Interaction(**row) for row in ragtruth_traffic(_ANSWERS)]
        processes = [psutil.Process(supervisor.process(each.name).pid) for _, each in servers]
        start, cpu_before = time.monotonic(), _cpu_seconds(processes)
        publish(settings, INTERACTIONS, rows)
        wait_for(lambda: sum(handled()) >= _ANSWERS, seconds=1800)
        seconds = time.monotonic() - start
        busy = (_cpu_seconds(processes) - cpu_before) / replicas / seconds
        return _ANSWERS / seconds, busy, handled()


def _cpu_seconds(processes: list[psutil.Process]) -> float:
    return sum(sum(each.cpu_times()[:2]) for each in processes)


def main() -> None:
    values = {"models": {"threads": 1}, "evaluator": {"max_lag_seconds": 1e9}}
    with tempfile.TemporaryDirectory() as folder, Supervisor(Path(folder)) as broker:
        local = make_settings(Path(folder))
        broker.start(kafka_program(local))
        broker.wait_until_healthy()
        results = {
            replicas: measure(
                make_settings(Path(folder, str(replicas)), local.kafka_address, **values), replicas
            )
            for replicas in (1, 2)
        }
    print_table(
        f"{_ANSWERS} RAGTruth answers, every score in full",
        [
            "workers and evaluators",
            "answers a second",
            "ratio",
            "evaluators busy",
            "answers by worker",
        ],
        [
            [replicas, f"{rate:.2f}", f"{rate / results[1][0]:.2f}", f"{busy:.0%}", shares]
            for replicas, (rate, busy, shares) in results.items()
        ],
    )


if __name__ == "__main__":
    main()
