"""Reads a file whose rows are interactions, evaluations, or both in one."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from ragmeter.errors import BadInput
from ragmeter.formats import BadRow, Row, read_rows, to_record
from ragmeter.models.evaluation import Evaluation, Status
from ragmeter.models.interaction import Interaction

_STATUSES = tuple(status.value for status in Status)


def read_traffic(
    path: Path, on_bad: Callable[[BadRow], None], encoding: str, mapping: Sequence[str] | None
) -> Iterator[tuple[Interaction, Evaluation | None]]:
    """An interaction without an id goes by its row's number."""
    for number, row in enumerate(read_rows(path, encoding, mapping), 1):
        if isinstance(row, BadRow):
            on_bad(row)
            continue
        try:
            interaction, evaluation = _parse(row)
        except BadInput as error:
            on_bad(BadRow(row.place, str(error)))
            continue
        interaction.id = interaction.id or str(number)
        yield interaction, evaluation


def _parse(row: Row) -> tuple[Interaction, Evaluation | None]:
    if row.fields.get("status") not in _STATUSES or not row.fields.get("question_type"):
        return to_record(row.fields, Interaction), None
    evaluation = to_record(row.fields, Evaluation)
    try:
        return evaluation.interaction or to_record(row.fields, Interaction), evaluation
    except BadInput as error:
        raise BadInput(f"an evaluation needs its `interaction` or its question: {error}") from None
