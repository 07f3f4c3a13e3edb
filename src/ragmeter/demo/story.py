"""A healthy release, a bad one, and what ragmeter made of them."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from ragmeter.cli.output import progress
from ragmeter.demo import app
from ragmeter.demo.questions import rounds
from ragmeter.demo.readings import Counts, Services
from ragmeter.demo.screen import Screen
from ragmeter.drift.signals import Signal
from ragmeter.errors import RagmeterError, Unavailable
from ragmeter.local.supervisor import Supervisor
from ragmeter.metrics import catalogue
from ragmeter.models.evaluation import QuestionType
from ragmeter.models.sample import Sample
from ragmeter.sdk import Client
from ragmeter.settings import Settings
from ragmeter.settings.drift import DriftSettings

HEALTHY_TRAFFIC = rounds(10, seed=1)
LATER_TRAFFIC = rounds(7, seed=2)

_LONGEST_STALL_SECONDS = 120


class Story:
    def __init__(self, settings: Settings, supervisor: Supervisor) -> None:
        self._settings = settings
        self._supervisor = supervisor
        self._services = Services(settings)
        self._screen = Screen()
        self._sent = 0
        # A question a minute, up to now, gives the console's charts a before and an after.
        self._minutes = len(HEALTHY_TRAFFIC) + len(LATER_TRAFFIC)
        self._start = datetime.now(UTC) - timedelta(minutes=self._minutes)

    def tell(self) -> None:
        """Raises RagmeterError if the alarm does not come."""
        screen, drift, usual = self._screen, self._settings.drift, DriftSettings()
        screen.line(
            f"\nTo be quick, the demo plays {self._minutes} minutes of traffic at once,\n"
            f"takes a baseline from {drift.warmup_answers} answers "
            f"(default {usual.warmup_answers}),\nand allows a false alarm in "
            f"{drift.false_alarm_answers:,} answers (default {usual.false_alarm_answers:,})."
        )
        screen.heading("1. Release v1 of a help desk answers customers in English and Korean")
        healthy = self._serve(app.v1, "v1", HEALTHY_TRAFFIC)
        screen.scores(healthy, self._services.alarms())

        screen.heading("2. Release v2 caches plan comparisons, and fills the cache from old pages")
        later = self._serve(app.v2, "v2", LATER_TRAFFIC) - healthy
        alarms = self._services.alarms()
        screen.scores(later, alarms)
        expected = (Signal.FAITHFULNESS, QuestionType.COMPARISON, "v2")
        for alarm in alarms:
            screen.alarm(alarm)
            by_language = {each.language: each for each in self._services.unfaithful_answers(alarm)}
            for language in sorted(by_language, key=str):
                screen.offence(by_language[language])
        if not any((each.signal, each.question_type, each.release) == expected for each in alarms):
            raise RagmeterError(f"the alarm did not come. The logs are in {self._logs}")

        screen.heading("3. Real questions wait for review, as candidates for the golden dataset")
        due = math.ceil(self._sent / self._settings.sampler.interactions_per_candidate)
        self._wait("Sampling", due, lambda: len(self._services.candidates()))
        screen.candidates(self._services.candidates())

    @property
    def _logs(self) -> str:
        return str(self._settings.home / "logs")

    def _serve(self, desk: app.HelpDesk, release: str, traffic: Sequence[Sample]) -> Counts:
        """Returns the monitor's counts, once they cover every answer."""
        client = Client(self._settings.logger_url, app="quillbay", release=release)
        before = self._sent
        for asked in traffic:
            self._sent += 1
            history = [turn.to_json() for turn in asked.history]
            names = {"id": f"q-{self._sent}", "user": f"customer-{self._sent}"}
            when = self._start + timedelta(minutes=self._sent)
            reply = desk.serve(client, asked.question, history, time=when, **names)
            if self._sent == 1:
                self._screen.exchange(asked.question, reply.answer)

        def scored() -> int:
            return int(self._services.counts("monitor").total(catalogue.EVALUATIONS.name)) - before

        self._wait("Scoring", len(traffic), scored)
        return self._services.counts("monitor")

    def _wait(self, label: str, total: int, count: Callable[[], int]) -> None:
        for _ in progress(self._steps(label, total, count), label, total):
            pass

    def _steps(self, label: str, total: int, count: Callable[[], int]) -> Iterator[int]:
        done, moved = 0, time.monotonic()
        while done < total:
            if time.monotonic() - moved > _LONGEST_STALL_SECONDS:
                raise Unavailable(
                    f"{label.lower()} stalled at {done} of {total}. The logs are in {self._logs}"
                )
            time.sleep(0.5)
            self._supervisor.restart_the_dead()
            with suppress(Unavailable):
                if (now := min(count(), total)) > done:
                    yield from range(done, now)
                    done, moved = now, time.monotonic()
