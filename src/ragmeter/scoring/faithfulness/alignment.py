"""Each claim of an answer, set beside the passages that bear on it."""

import re
from dataclasses import dataclass
from functools import cached_property

from ragmeter.models.evaluation import Status
from ragmeter.models.interaction import Interaction
from ragmeter.scoring.faithfulness.arithmetic import CALCULATION_TERMS
from ragmeter.scoring.faithfulness.claims import Statement, find_statements
from ragmeter.scoring.faithfulness.evidence import cover, with_records
from ragmeter.scoring.faithfulness.fields import HYPHENATED, FieldFindings, Fields
from ragmeter.scoring.faithfulness.figures import (
    Figures,
    check_figures,
    equivalent_terms,
    in_spelling_of,
)
from ragmeter.scoring.faithfulness.rows import Rows
from ragmeter.scoring.faithfulness.source import Passage, Source
from ragmeter.scoring.faithfulness.synonyms import stand_ins
from ragmeter.scoring.faithfulness.vocabulary import FRAMING
from ragmeter.scoring.faithfulness.wording import Wording
from ragmeter.text.language import UNDETERMINED, detect_language
from ragmeter.text.terms import is_unspaced, terms

# With this share of its terms in the evidence, a claim is in the evidence's language.
_SAME_LANGUAGE_COVERAGE = 0.6
_LONGEST_OMISSION = 5
_POLITE_ENDING = re.compile(r"(?:[입습합]니다|(?:이에|[예어아해])요|[이한]?다)$")


@dataclass(slots=True)
class Alignment:
    statement: Statement
    wording: Wording
    source: Source
    # In all of the answer's claims. Long answers reword more freely.
    answer_words: int
    candidates: list[Passage]
    # The few candidates that cover the claim between them, best first.
    evidence: list[Passage]
    figures: Figures
    fields: FieldFindings
    # The terms that need support, and those of them that the evidence holds.
    content: set[str]
    covered: set[str]
    # The words among them that no context holds.
    novel: set[str]
    is_foreign: bool = False
    # A whole sentence of the contexts, or a short reply from the clause that its question asks for.
    is_quoted: bool = False
    # The cell of the row that the claim names, where it gives another row's value.
    true_cell: Passage | None = None
    # The yes or no before it, and whether the model has found that to be wrong.
    verdict: "Alignment | None" = None
    has_wrong_verdict: bool = False

    @property
    def coverage(self) -> float:
        return len(self.covered) / max(len(self.content), 1)


def align(interaction: Interaction) -> list[Alignment] | Status:
    """The answer's claims beside their evidence, or the reason why there is nothing to score."""
    statements, has_refusal = find_statements(interaction.question, interaction.answer)
    if not statements:
        return Status.ABSTAINED if has_refusal else Status.NO_CLAIMS
    aligner = _Aligner(interaction, statements)
    is_refusal = all(each.is_referral for each in statements)
    if not aligner.source.passages:
        return Status.ABSTAINED if is_refusal else Status.NO_CONTEXT
    claims = [aligner.align(statement) for statement in statements]
    if is_refusal and not any(each.figures.missing for each in claims):
        return Status.ABSTAINED
    if verdict := statements[0].verdict:
        claims[0].verdict = aligner.align(verdict)
    return claims


class _Aligner:
    def __init__(self, interaction: Interaction, statements: list[Statement]) -> None:
        self.source = Source(interaction)
        self._answer = interaction.answer
        self._answer_words = sum(each.text.count(" ") + 1 for each in statements)
        self._fields = Fields(self.source) if self.source.has_fields else None
        self._rows = Rows(self.source) if self.source.has_fields else None

    def align(self, statement: Statement) -> Alignment:
        source = self.source
        wording = Wording(self._with_heading(statement))
        topic = Wording(statement.topic).terms if statement.topic else set()
        equivalents = equivalent_terms(wording, source)
        sought = wording.terms.difference(equivalents).union(equivalents.values())
        # "Once a month" and "one of them" count nothing.
        sought -= {each.term for each in wording.quantities if each.is_loose and each.number == 1}
        if "-" in wording.text:
            sought = self._with_compounds(wording.text, sought)
        content = sought - FRAMING or sought
        if statement.in_full:
            found = source.search(sought | topic) + source.search(sought, limit=2)
            candidates = list(dict.fromkeys(found))
            evidence = candidates[:1]
        else:
            candidates = with_records(source.search(sought, topic), source)
            evidence = cover(content, candidates)
        figures = check_figures(wording, topic, source, candidates)
        if figures.derived or figures.from_user:
            unstated = {each.term for each in wording.quantities} - source.places.keys()
            content = content - unstated - (CALCULATION_TERMS if figures.derived else set())
        if evidence and not wording.text.isascii():
            content = content - _seams(content, evidence[0])
        novel = {term for term in content if term not in source.places and term[0] != "#"}
        reworded = stand_ins(novel, evidence[0].terms) if novel and evidence else {}
        if reworded:
            novel.difference_update(reworded)
            content = content.difference(reworded).union(reworded.values())
        covered = {term for each in evidence for term in content & each.terms}
        fields = self._fields.check(wording) if self._fields else FieldFindings()
        claim = Alignment(
            statement,
            wording,
            source,
            self._answer_words,
            candidates,
            evidence,
            figures,
            fields,
            content,
            covered,
            novel,
        )
        claim.is_foreign = self._is_foreign(claim)
        if self._rows and not figures.derived:
            claim.true_cell = self._rows.true_cell(wording, topic, candidates)
        is_doubted = figures.missing or claim.is_foreign or claim.true_cell
        if evidence and covered == content and not (is_doubted or reworded):
            claim.is_quoted = _answers(claim, topic) if statement.in_full else _repeats(claim)
        return claim

    def _with_heading(self, statement: Statement) -> str:
        """A heading that the contexts know is part of the claim; any other is the writer's own."""
        if statement.heading:
            named = Wording(statement.heading).terms - FRAMING
            if named and named <= self.source.places.keys():
                return f"{statement.heading}: {statement.text}"
        return statement.text

    def _with_compounds(self, text: str, sought: set[str]) -> set[str]:
        """The terms with "Wi-Fi" as "wifi", where the contexts write it so."""
        for first, second in HYPHENATED.findall(text):
            joined = set(terms(first + second))
            if joined and joined <= self.source.places.keys():
                sought = sought.difference(terms(f"{first} {second}")) | joined
        return sought

    @cached_property
    def _language(self) -> str:
        return detect_language(self._answer)

    def _is_foreign(self, claim: Alignment) -> bool:
        text, known = claim.wording.text, claim.covered
        worded = [term for term in claim.content if term[0] != "#"]
        if claim.statement.in_full:
            text = claim.statement.in_full
            worded = [term for term in Wording(text).terms if term[0] != "#"]
            known = claim.evidence[0].terms if claim.evidence else set()
        found = len(known.intersection(worded))
        if self.source.is_latin and text.isascii():
            found = len(self.source.places.keys() & worded)
        if found >= _SAME_LANGUAGE_COVERAGE * len(worded):
            return False
        # One sentence is too little to tell English from Spanish; the whole answer is enough.
        is_like_answer = text.isascii() == self._answer.isascii()
        language = self._language if is_like_answer else detect_language(text)
        return language != UNDETERMINED and bool(self.source.languages - {language})


def _seams(content: set[str], passage: Passage) -> set[str]:
    """The pairs of characters that arise where a script without spaces leaves a word out."""
    text = passage.segment.text
    return {
        term
        for term in content - passage.terms
        if is_unspaced(term) and term[-1] in text.partition(term[0])[2][:_LONGEST_OMISSION]
    }


def _repeats(claim: Alignment) -> bool:
    """Whether it is its evidence, but for a figure's spelling or a Korean sentence's politeness."""
    quoted = claim.evidence[0].wording
    if claim.statement.is_denial or claim.wording.is_negated != quoted.is_negated:
        return False
    if len(claim.wording.terms) != len(quoted.terms):
        return False
    return _bare(in_spelling_of(claim.wording, claim.evidence[:1])) == _bare(quoted.text)


def _bare(sentence: str) -> str:
    return _POLITE_ENDING.sub("", sentence.rstrip(".!。").lower())


def _answers(claim: Alignment, asked: set[str]) -> bool:
    """Whether no clause of the contexts fits the question better than one that holds the reply."""
    own_fit = other_fit = 0.0
    is_negated = Wording(claim.statement.in_full).is_negated
    for passage in claim.candidates:
        heading = passage.terms - passage.wording.terms
        for clause in passage.wording.clauses:
            fit = len(asked & passage.terms) + len(asked & (clause.terms | heading))
            if claim.content <= clause.terms | heading and clause.is_negated == is_negated:
                own_fit = max(own_fit, fit)
            elif clause.quantities or not claim.wording.quantities:
                other_fit = max(other_fit, fit)
    return bool(claim.content) and own_fit >= max(other_fit, 2)
