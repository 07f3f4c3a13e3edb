"""One result of a check of the set-up or of a dataset."""

from enum import StrEnum

from ragmeter.models.base import Record


class Severity(StrEnum):
    OK = "ok"
    WARNING = "warning"
    ERROR = "error"


class Finding(Record):
    # What the finding is about, such as a sample's id.
    id: str | None = None
    rule: str
    severity: Severity
    message: str
