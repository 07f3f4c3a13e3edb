"""What the running services say: the monitor's `/metrics`, and the console's API."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.samples import Sample as MetricSample

from ragmeter.errors import Unavailable
from ragmeter.local.services import read_own
from ragmeter.models.evaluation import Evaluation
from ragmeter.models.sample import Sample
from ragmeter.settings import Settings
from ragmeter.store.monitoring import StoredAlarm


@dataclass(frozen=True)
class Counts:
    """A scrape. One less an earlier one has what happened between them."""

    samples: Sequence[MetricSample] = ()

    def __sub__(self, earlier: "Counts") -> "Counts":
        negated = [sample._replace(value=-sample.value) for sample in earlier.samples]
        return Counts([*self.samples, *negated])

    def total(self, name: str, **labels: str) -> float:
        return sum(
            sample.value
            for sample in self.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        )

    def mean(self, histogram: str, **labels: str) -> float | None:
        count = self.total(f"{histogram}_count", **labels)
        return self.total(f"{histogram}_sum", **labels) / count if count else None

    def label_values(self, name: str, label: str) -> list[str]:
        return sorted({sample.labels[label] for sample in self.samples if sample.name == name})


@dataclass(frozen=True)
class Services:
    """Each method raises Unavailable if the service does not answer."""

    settings: Settings

    def counts(self, service: str) -> Counts:
        families = text_string_to_metric_families(self._read(service, "/metrics"))
        return Counts([sample for family in families for sample in family.samples])

    def alarms(self) -> list[StoredAlarm]:
        return list(map(StoredAlarm.model_validate, self._api("alarms")))

    def unfaithful_answers(self, alarm: StoredAlarm) -> list[Evaluation]:
        answers = self._api(
            "answers",
            app=alarm.app,
            question_type=alarm.question_type,
            since=alarm.since.isoformat(),
            flag="unfaithful",
        )
        return [Evaluation.model_validate(answer["evaluation"]) for answer in answers]

    def candidates(self) -> list[Sample]:
        return [Sample.model_validate(each["sample"]) for each in self._api("samples")]

    def _api(self, listing: str, **query: str) -> Any:
        return json.loads(self._read("console", f"/api/v1/{listing}?{urlencode(query)}"))[listing]

    def _read(self, service: str, path: str) -> str:
        try:
            return read_own(self.settings, getattr(self.settings.ports, service), path)
        except OSError as error:
            raise Unavailable(f"the {service} does not answer: {error}") from None
