"""People's faithful-or-not labels, from a file or from the console."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from ragmeter.errors import BadInput
from ragmeter.formats import BadRow, Row, read_rows, to_record
from ragmeter.models.base import Record
from ragmeter.models.evaluation import Tier
from ragmeter.models.interaction import Interaction
from ragmeter.settings import Settings
from ragmeter.store.database import open_database
from ragmeter.store.evaluations import human_labels

_WORDS = {"faithful": True, "unfaithful": False}


def _in_words(label: Any) -> Any:
    return _WORDS.get(label.lower(), label) if isinstance(label, str) else label


Verdict = Annotated[bool, BeforeValidator(_in_words)]


class _Scored(Record):
    """An evaluation, whose own `faithful` is the scorer's verdict and so no label."""

    label: Verdict
    hallucination_probability: float | None = Field(default=None, ge=0, le=1)
    scorer_version: str | None = None
    tier: Tier = Tier.FULL
    interaction: Interaction | None = None


class _Unscored(Record):
    faithful: Verdict


@dataclass(frozen=True)
class Labelled:
    faithful: bool
    # Answers of one group are alike, and so stay on one side of the split.
    group: str
    interaction: Interaction | None
    # From the `full` tier.
    probability: float | None = None
    scorer_version: str | None = None


def read_labels(path: Path, encoding: str, mapping: Sequence[str] | None) -> Iterator[Labelled]:
    for number, row in enumerate(read_rows(path, encoding, mapping)):
        if isinstance(row, BadRow):
            raise BadInput(f"{row.place}: {row.reason}")
        try:
            yield _labelled(row, number)
        except BadInput as error:
            raise BadInput(
                f"{row.place}: {error}. A row is an interaction with a person's verdict in "
                "`faithful`, or an evaluation with it in `label`"
            ) from None


def _labelled(row: Row, number: int) -> Labelled:
    fields = row.fields
    group = fields.get("group") or fields.get("user")
    if fields.keys() & {"hallucination_probability", "scorer_version"}:
        scored = to_record(fields, _Scored)
        probability = scored.hallucination_probability if scored.tier is Tier.FULL else None
        name = str(group or fields.get("id") or number)
        return Labelled(scored.label, name, scored.interaction, probability, scored.scorer_version)
    interaction = to_record(fields, Interaction)
    verdict = to_record({"faithful": fields.get("faithful", fields.get("label"))}, _Unscored)
    return Labelled(verdict.faithful, str(group or interaction.id or number), interaction)


def console_labels(settings: Settings) -> list[Labelled]:
    labels = []
    if settings.has_database:
        with closing(open_database(settings)) as database, database.read() as connection:
            labels = human_labels(connection)
    if not labels:
        raise BadInput("no labels: name a file, or label answers on the console's answer page")
    return [
        Labelled(
            label.faithful,
            each.user or each.id,
            each.interaction,
            each.hallucination_probability if each.tier is Tier.FULL else None,
            each.scorer_version,
        )
        for label in labels
        for each in [label.evaluation]
    ]
