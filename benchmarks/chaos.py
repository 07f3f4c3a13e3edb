"""Breaks each part of the running pipeline under load, then audits every id. Exits 1 on a loss."""

import argparse
import random
import signal
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial

from benchmarks.common import print_table
from benchmarks.live import counted, paced, pipeline, replica, stored
from ragmeter.errors import Unavailable
from ragmeter.local.services import SERVICES, is_healthy
from ragmeter.local.supervisor import Supervisor
from ragmeter.models.interaction import DEFAULT_APP
from ragmeter.sdk.transport import Transport
from ragmeter.settings import Settings
from ragmeter.store.evaluation_tables import key_of
from ragmeter.streams.topics import DEAD_LETTERS, EVALUATIONS, INTERACTIONS
from tests.support import publish, read_topic, scrape, total
from tests.support.postgres import Postgres, running_postgres
from tests.support.traffic import interaction

_POISON = b"\xff\xff not protobuf"
_RECOVERY_SECONDS = 600
_CONSUMERS = ("worker", "monitor", "sampler")


@dataclass
class Audit:
    acknowledged: int
    stored: int
    lost: int
    counted: int
    # How often at-least-once delivery was put to the test.
    delivered_again: int
    poison_records: int
    dead_letters_with_a_reason: int
    recovery_seconds: int

    @property
    def passed(self) -> bool:
        return (
            self.acknowledged == self.stored == self.counted
            and not self.lost
            and self.dead_letters_with_a_reason == self.poison_records
        )


class Faults:
    """The supervisor restarts what dies, as it does under `ragmeter up`. Nothing else helps."""

    def __init__(
        self, settings: Settings, supervisor: Supervisor, postgres: Postgres, seconds: float
    ) -> None:
        self._settings, self._supervisor, self._postgres = settings, supervisor, postgres
        self._seconds = seconds
        self.poison_records = 0

    def every_kind(self) -> dict[str, Callable[[], object]]:
        return {
            **{f"kill -9 {name}": partial(self._kill, name) for name in ("kafka", *SERVICES)},
            "pause the evaluator": self._pause_evaluator,
            "take the database away": self._stop_database,
            "add a worker, and kill it": self._rebalance,
            "write poison records": self._poison,
        }

    def wait(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self._supervisor.restart_the_dead()
            time.sleep(0.1)

    def wait_until(self, is_done: Callable[[], bool]) -> None:
        end = time.monotonic() + _RECOVERY_SECONDS
        while not is_done() and time.monotonic() < end:
            self.wait(0.5)

    def _kill(self, name: str) -> None:
        self._supervisor.process(name).kill()

    def _pause_evaluator(self) -> None:
        self.wait_until(partial(is_healthy, self._settings, "evaluator"))
        evaluator = self._supervisor.process("evaluator")
        evaluator.send_signal(signal.SIGSTOP)
        self.wait(4 * self._seconds)
        evaluator.send_signal(signal.SIGCONT)

    def _stop_database(self) -> None:
        self._postgres.stop()
        self.wait(2 * self._seconds)
        self._postgres.start()

    def _rebalance(self) -> None:
        _, worker = replica(self._settings, "worker")
        with Supervisor(self._settings.home / "logs") as second:
            second.start(worker)
            self.wait_until(worker.is_healthy)
            self.wait(self._seconds)
            second.process(worker.name).kill()

    def _poison(self) -> None:
        self.wait(0.2)  # A broker that was just killed must be started again first.
        for topic in (INTERACTIONS, EVALUATIONS):
            publish(self._settings, topic, [_POISON])
            self.poison_records += 1


def _send(settings: Settings, count: int, per_second: float) -> list[str]:
    """Like the SDK, it repeats a request whose answer it did not get."""
    transport, acknowledged = Transport(settings.logger_url), []
    end = time.monotonic() + count / per_second + _RECOVERY_SECONDS
    for numbers in paced(count, per_second, at_once=10):
        while time.monotonic() < end:
            with suppress(Unavailable):
                acknowledged += transport.send(interaction(n, n % 10 > 0) for n in numbers).ids
                break
            time.sleep(0.2)
    return acknowledged


def _has_caught_up(settings: Settings, count: int) -> bool:
    return (
        counted(settings) >= count
        and all(is_healthy(settings, name) for name in SERVICES)
        and not any(
            total(scrape(settings, name), "ragmeter_consumer_lag_records") for name in _CONSUMERS
        )
    )


def _audit(settings: Settings, faults: Faults, acknowledged: list[str], recovery: float) -> Audit:
    keys = {row.key for row in stored(settings)}
    published = read_topic(settings, replace(EVALUATIONS, decode=bytes))
    letters = read_topic(settings, DEAD_LETTERS)
    return Audit(
        acknowledged=len(acknowledged),
        stored=len(keys),
        lost=sum(key_of(DEFAULT_APP, each) not in keys for each in acknowledged),
        counted=counted(settings),
        delivered_again=sum(value != _POISON for value in published) - len(keys),
        poison_records=faults.poison_records,
        dead_letters_with_a_reason=len(
            {(each.topic, each.partition, each.offset) for each in letters if each.reason}
        ),
        recovery_seconds=round(recovery),
    )


def run(count: int, seed: int, seconds_apart: float) -> Audit:
    with running_postgres() as postgres:
        values = {"database": postgres.new_database(), "evaluator": {"max_lag_seconds": 2}}
        with pipeline(**values) as (settings, supervisor), ThreadPoolExecutor(1) as sender:
            faults = Faults(settings, supervisor, postgres, seconds_apart)
            plan = list(faults.every_kind().items())
            random.Random(seed).shuffle(plan)
            # The pause, the outage and the rebalance take about ten more intervals.
            per_second = count / ((len(plan) + 10) * seconds_apart)
            sending = sender.submit(_send, settings, count, per_second)
            for name, fault in plan:
                faults.wait(seconds_apart)
                print(name, flush=True)
                fault()
            faults.wait_until(sending.done)
            acknowledged, calm_since = sending.result(), time.monotonic()
            faults.wait_until(partial(_has_caught_up, settings, len(acknowledged)))
            recovery = time.monotonic() - calm_since
            # Lag is measured each second, and a late double count must have time to show.
            faults.wait(2)
            faults.wait_until(partial(_has_caught_up, settings, len(acknowledged)))
            return _audit(settings, faults, acknowledged, recovery)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seconds-apart", type=float, default=12)
    audit = run(**vars(parser.parse_args()))
    figures = {name.replace("_", " "): value for name, value in asdict(audit).items()}
    print_table("Chaos", list(figures), [list(figures.values())])
    sys.exit(None if audit.passed else "The audit failed.")


if __name__ == "__main__":
    main()
