"""Each claim of an answer, set beside the passages that bear on it."""

from dataclasses import dataclass
from functools import cached_property

from ragmeter.models.interaction import Interaction
from ragmeter.scoring.faithfulness.claims import Statement
from ragmeter.scoring.faithfulness.fields import FieldFindings, Fields
from ragmeter.scoring.faithfulness.figures import Figures, check_figures, respelled
from ragmeter.scoring.faithfulness.source import Passage, Source
from ragmeter.scoring.faithfulness.vocabulary import FRAMING
from ragmeter.scoring.faithfulness.wording import Wording
from ragmeter.text.language import UNDETERMINED, detect_language

_EVIDENCE_LENGTH = 420
_MOST_SENTENCES = 3
_MOST_FIELDS = 6
# With this share of its terms in the evidence, a claim is in the evidence's language.
_SAME_LANGUAGE_COVERAGE = 0.7


@dataclass
class Alignment:
    statement: Statement
    wording: Wording
    source: Source
    candidates: list[Passage]
    # The few candidates that cover the claim between them, best first.
    evidence: list[Passage]
    figures: Figures
    fields: FieldFindings
    is_foreign: bool = False

    @cached_property
    def content(self) -> set[str]:
        return self.wording.terms - FRAMING or self.wording.terms

    @cached_property
    def covered(self) -> set[str]:
        return {term for each in self.evidence for term in self.content & each.terms}

    @property
    def coverage(self) -> float:
        return len(self.covered) / max(len(self.content), 1)

    @property
    def is_quoted(self) -> bool:
        """Whether the claim is a whole sentence of the contexts, word for word."""
        if not self.evidence or self.statement.is_denial or self.statement.in_full:
            return False
        quoted = self.evidence[0].wording
        return self.wording.words == quoted.words and not self.figures.missing


class Aligner:
    def __init__(self, interaction: Interaction) -> None:
        self.source = Source(interaction)
        self._answer = interaction.answer
        self._fields = Fields(self.source) if self.source.has_fields else None

    def align(self, statement: Statement) -> Alignment:
        source = self.source
        wording = respelled(Wording(self._with_heading(statement)), source)
        topic = Wording(statement.topic).terms if statement.topic else set()
        if statement.in_full:
            candidates = source.search(wording.terms | topic)
            candidates += [
                each for each in source.search(wording.terms, limit=2) if each not in candidates
            ]
        else:
            candidates = source.search(wording.terms, topic)
        alignment = Alignment(
            statement,
            wording,
            source,
            candidates,
            candidates[:1] if statement.in_full else _cover(wording.terms - FRAMING, candidates),
            check_figures(wording, topic, source, candidates),
            self._fields.check(wording) if self._fields else FieldFindings(),
        )
        alignment.is_foreign = self._is_foreign(alignment)
        return alignment

    def _with_heading(self, statement: Statement) -> str:
        """A heading that the contexts know is part of the claim; any other is the writer's own."""
        if statement.heading:
            named = Wording(statement.heading).terms - FRAMING
            if named and named <= self.source.places.keys():
                return f"{statement.heading}: {statement.text}"
        return statement.text

    @cached_property
    def _language(self) -> str:
        return detect_language(self._answer)

    def _is_foreign(self, alignment: Alignment) -> bool:
        worded = [term for term in alignment.content if term[0] != "#"]
        found = sum(term in alignment.covered for term in worded)
        if found >= _SAME_LANGUAGE_COVERAGE * len(worded) and not alignment.statement.in_full:
            return False
        text = alignment.statement.in_full or alignment.wording.text
        # One sentence is too little to tell English from Spanish; the whole answer is enough.
        language = (
            self._language if text.isascii() == self._answer.isascii() else detect_language(text)
        )
        return language != UNDETERMINED and bool(self.source.languages - {language})


def _cover(wanted: set[str], candidates: list[Passage]) -> list[Passage]:
    """The best candidate, and then whichever adds the most that is still wanted."""
    chosen = candidates[:1]
    room = _EVIDENCE_LENGTH
    while chosen:
        last = chosen[-1]
        wanted, room = wanted - last.terms, room - len(last.segment.text)
        if not wanted or len(chosen) >= (_MOST_FIELDS if last.segment.key else _MOST_SENTENCES):
            break
        fitting = (each for each in candidates if len(each.segment.text) <= room)
        best = max(fitting, key=lambda each: len(wanted & each.terms), default=None)
        if best is None or wanted.isdisjoint(best.terms):
            break
        chosen.append(best)
    return chosen
