"""The one reader and the writers of users' files."""

from ragmeter.formats.reader import read_records, read_rows
from ragmeter.formats.records import to_record
from ragmeter.formats.rows import BadRow, Row
from ragmeter.formats.writers import replacing, write_csv, write_jsonl

__all__ = [
    "BadRow",
    "Row",
    "read_records",
    "read_rows",
    "replacing",
    "to_record",
    "write_csv",
    "write_jsonl",
]
