"""A run on disk: finished, or as the journal that lets it resume."""

from pathlib import Path

from ragmeter.errors import BadInput
from ragmeter.experiments.rows import RunRow, require_unique_ids
from ragmeter.formats import read_records, write_jsonl
from ragmeter.formats.writers import json_line


def read_run(path: Path) -> list[RunRow]:
    """A bad row is an error: a gate must not decide on part of a run."""
    rows = list(read_records(path, RunRow))
    if not rows:
        raise BadInput(f"{path} has no rows")
    if any(row.unscored for row in rows):
        raise BadInput(f"{path} is an unfinished run: finish it with `ragmeter run --resume`")
    if all(row.question and not (row.scores or row.system or row.status) for row in rows):
        raise BadInput(f"{path} has questions and no scores: `ragmeter run --output` writes a run")
    require_unique_ids([row.id for row in rows], str(path))
    return rows


class Journal:
    """Keeps each row as it comes, beside the output, which changes only when the run is done.

    Without an output it keeps nothing.
    """

    def __init__(self, output: Path | None) -> None:
        self._output = output
        self.path = output and output.with_name(f"{output.stem}.unfinished.jsonl")

    def earlier_rows(self) -> list[RunRow]:
        """Those of the unfinished run, or else of the finished one. A later row of an id wins."""
        for path in (self.path, self._output):
            if path and path.exists():
                # A run that was killed may have left half a line at the end.
                *lines, _ = path.read_bytes().split(b"\n")
                try:
                    return [RunRow.model_validate_json(line) for line in lines]
                except ValueError:
                    raise BadInput(f"cannot resume from {path}: it is not a run") from None
        return []

    def start(self, rows: list[RunRow]) -> None:
        if self.path:
            write_jsonl(self.path, (row.to_json() for row in rows))

    def add(self, row: RunRow) -> None:
        if self.path:
            with self.path.open("a", encoding="utf-8") as file:
                file.write(json_line(row.to_json()))

    def finish(self, rows: list[RunRow]) -> None:
        if self._output and self.path:
            write_jsonl(self._output, (row.to_json() for row in rows))
            self.path.unlink()
