"""What changed between two datasets."""

from collections.abc import Iterator, Sequence
from typing import Literal

from pydantic import Field

from ragmeter.models.base import Record
from ragmeter.models.sample import Sample


class Change(Record):
    id: str
    change: Literal["added", "removed", "changed"]
    fields: list[str] = Field(default_factory=list)
    question: str


def diff(before: Sequence[Sample], after: Sequence[Sample]) -> Iterator[Change]:
    old = {sample.id: sample for sample in before}
    for sample in after:
        earlier = old.pop(sample.id, None)
        if earlier is None:
            yield Change(id=sample.id, change="added", question=sample.question)
        elif fields := [name for name, value in sample if value != getattr(earlier, name)]:
            yield Change(id=sample.id, change="changed", fields=fields, question=sample.question)
    for sample in old.values():
        yield Change(id=sample.id, change="removed", question=sample.question)
