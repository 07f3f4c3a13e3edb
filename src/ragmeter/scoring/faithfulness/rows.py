"""Finds a value that a claim takes from another row of a table, or another record of a list."""

import re
from collections import defaultdict

from ragmeter.scoring.faithfulness.source import Passage, Source
from ragmeter.scoring.faithfulness.wording import Wording

# "18 kg heavier than" may be a difference that happens to equal some other cell.
_COMPARES = re.compile(r"\bthan\b|보다|차이", re.IGNORECASE)
_LONGEST_ROW = 60


class Rows:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._cells: dict[str, list[Passage]] = defaultdict(list)
        for passage in source.passages:
            if passage.segment.key and len(self._cells[passage.segment.heading]) < _LONGEST_ROW:
                self._cells[passage.segment.heading].append(passage)

    def true_cell(self, claim: Wording, topic: set[str], found: list[Passage]) -> Passage | None:
        """The named row's own cell, if the claim gives that of a row it does not name."""
        cells = [each for each in found if each.segment.key and not each.segment.flag]
        rows = list(dict.fromkeys(each.segment.heading for each in cells))
        if len(rows) < 2 or claim.is_negated or _COMPARES.search(claim.text):
            return None
        for cell in cells:
            value = _value(cell)
            if value and value <= claim.terms:
                others = [row for row in rows if row != cell.segment.heading]
                if own := self._own_cell(cell, others, claim.terms, topic):
                    return own
        return None

    def _own_cell(
        self, cell: Passage, rows: list[str], said: set[str], topic: set[str]
    ) -> Passage | None:
        value, headings = _value(cell), self._source.headings
        holder = headings[cell.segment.heading].terms
        true = None
        for row in rows:
            name, holder_name = headings[row].terms - holder, holder - headings[row].terms
            about = said if (name | holder_name) & said else topic
            if not name or not name <= about or holder_name <= about:
                continue
            for own in self._cells[row]:
                if value <= own.terms:
                    return None
                if own.segment.key == cell.segment.key and not _value(own) <= said:
                    true = own
        return true


def _value(cell: Passage) -> set[str]:
    return Wording(cell.segment.text.removeprefix(f"{cell.segment.key}:")).terms
