"""Checks samples against today's corpus."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from ragmeter.golden.lookup import current_chunks
from ragmeter.golden.relocate import answering, edited_form, holders
from ragmeter.golden.review import follow_grades
from ragmeter.inference import Models
from ragmeter.models.interaction import Interaction
from ragmeter.models.replay import Chunk
from ragmeter.models.sample import (
    HELPS,
    HOLDS_ANSWER,
    ON_TOPIC,
    Evidence,
    ReviewStatus,
    Sample,
    newest_version,
)
from ragmeter.privacy import Redactor
from ragmeter.retrieval.corpus import Corpus, Query, SearchMode
from ragmeter.sampling.draft import evidence_of
from ragmeter.scoring.usefulness import USEFUL, judge_passages, standalone_question

_SEARCHED = 20
_JUDGED = 5


class Outcome(StrEnum):
    UNCHANGED = "unchanged"
    FOLLOWED = "followed"
    # These send a sample back to review.
    EVIDENCE_CHANGED = "evidence_changed"
    EVIDENCE_GONE = "evidence_gone"
    NOW_ANSWERABLE = "now_answerable"


@dataclass(frozen=True)
class Refreshed:
    sample: Sample
    outcome: Outcome


class Refresher:
    def __init__(self, corpus: Corpus, redactor: Redactor, models: Models) -> None:
        self._corpus, self._redactor, self._models = corpus, redactor, models

    def refresh(self, samples: Sequence[Sample]) -> Iterator[Refreshed]:
        """A result for each sample, in order. Rejected ones stay as they are."""
        for sample, chunks in zip(samples, current_chunks(self._corpus, samples), strict=True):
            if sample.review_status is ReviewStatus.REJECTED:
                yield Refreshed(sample, Outcome.UNCHANGED)
                continue
            fresh, problems = self._follow(sample, chunks)
            if not sample.expects_answer and self._add_new_answers(fresh):
                problems.append(Outcome.NOW_ANSWERABLE)
            if problems:
                fresh.review_status = ReviewStatus.CANDIDATE
                fresh.review_note = ", ".join(dict.fromkeys(problems))
            quiet = Outcome.UNCHANGED if fresh == sample else Outcome.FOLLOWED
            yield Refreshed(fresh, problems[0] if problems else quiet)

    def _follow(self, sample: Sample, chunks: Mapping[str, Chunk]) -> tuple[Sample, list[Outcome]]:
        relevant = sample.relevant_evidence()
        quotes = [each for each in sample.evidence if each.text.strip()]
        problems: list[Outcome] = []
        moves: list[tuple[Evidence, list[Evidence]]] = []
        for quote in quotes:
            found, problem = self._locate(sample, quote, chunks)
            # A negative that has changed may hold the answer now, so it is dropped.
            moves.append((quote, found if quote in relevant or not problem else []))
            if problem and quote in relevant:
                problems.append(problem)
        named = {quote.chunk_id for quote in quotes}
        # Quotes without ids stand for the relevant chunks that have no quote of their own.
        replaced = named | ({*sample.relevant_chunks} if None in named else set())
        bare = dict.fromkeys([*sample.relevant_chunks, *sample.hard_negatives])
        gone = {name for name in bare if name not in replaced and name not in chunks}
        if gone.intersection(sample.relevant_chunks):
            problems.append(Outcome.EVIDENCE_GONE)
        if not gone and all(found == [quote] for quote, found in moves):
            return sample.model_copy(deep=True), problems
        return _moved(sample, moves, replaced | gone), problems

    def _locate(
        self, sample: Sample, quote: Evidence, chunks: Mapping[str, Chunk]
    ) -> tuple[list[Evidence], Outcome | None]:
        text = self._redactor.text(quote.text)
        names = [quote.chunk_id] if quote.chunk_id else sample.relevant_chunks
        same = [self._redacted(chunks[name]) for name in names if name in chunks]
        found = holders(text, same)
        if len(found) == 1 and quote.document_version in (None, found[0].document_version):
            return [quote], None
        query = Query(quote.text, sample.tenant, sample.scope, mode=SearchMode.LEXICAL)
        (hits,) = self._corpus.search([query], _SEARCHED)
        candidates = same + [self._redacted(hit.chunk) for hit in hits]
        # An outdated copy in another document must not hide an edit in this one.
        own = {quote.document_id}
        if not quote.document_id and quote in sample.relevant_evidence():
            own = {*sample.relevant_documents}
        candidates = [each for each in candidates if each.document_id in own] or candidates
        if found := holders(text, candidates):
            if len(found) == 1:
                return [evidence_of(found[0]).model_copy(update={"text": quote.text})], None
            pieces = answering(found, sample.reference_answer or sample.question)
            return [evidence_of(piece) for piece in pieces], None
        if edited := edited_form(text, candidates):
            return [evidence_of(edited)], Outcome.EVIDENCE_CHANGED
        return [], Outcome.EVIDENCE_GONE

    def _add_new_answers(self, sample: Sample) -> bool:
        """Shows the reviewer the chunks that seem to answer, but for those they have seen."""
        if not sample.question.strip():
            return False
        question = standalone_question(
            Interaction(question=sample.question, history=sample.history)
        )
        (hits,) = self._corpus.search([Query(question, sample.tenant, sample.scope)], _JUDGED)
        seen = {each.chunk_id for each in sample.evidence}
        unseen = [self._redacted(hit.chunk) for hit in hits if hit.chunk.id not in seen]
        chances = judge_passages(self._models, [(question, chunk.text) for chunk in unseen])
        useful = [chunk for chunk, p in zip(unseen, chances, strict=True) if p >= USEFUL]
        for chunk in useful:
            sample.evidence.append(evidence_of(chunk))
            sample.relevance_scores[chunk.id] = ON_TOPIC
            sample.likely_false_negatives.append(chunk.id)
        return bool(useful)

    def _redacted(self, chunk: Chunk) -> Chunk:
        return chunk.model_copy(update={"text": self._redactor.text(chunk.text)})


def _moved(
    sample: Sample, moves: list[tuple[Evidence, list[Evidence]]], dropped: set[str | None]
) -> Sample:
    """The sample under today's chunk ids. Where chunks have merged, the higher grade wins."""
    relevant = sample.relevant_evidence()
    grades = {name: grade for name, grade in sample.relevance_scores.items() if name not in dropped}
    chunks = [name for name in sample.relevant_chunks if name not in dropped]
    negatives = [name for name in sample.hard_negatives if name not in dropped]
    suspects, evidence = [], []
    for quote, found in sorted(moves, key=lambda move: move[0] not in relevant):
        default = HOLDS_ANSWER if quote in relevant else ON_TOPIC
        grade = sample.relevance_scores.get(quote.chunk_id or "", default)
        for each in found:
            name = each.chunk_id
            if name is None:  # A quote without an id, still in the chunks that the sample lists.
                chunks += sample.relevant_chunks
                grades |= {n: g for n, g in sample.relevance_scores.items() if n in chunks}
            elif quote in relevant:
                chunks.append(name)
                grades[name] = max(grade, grades.get(name, 0), HELPS)
            elif name in chunks:
                continue
            else:
                grades[name] = grade
                negatives += [name] * (quote.chunk_id in sample.hard_negatives)
                suspects += [name] * (quote.chunk_id in sample.likely_false_negatives)
            evidence += [each] * (each not in evidence)
    lost = {quote.document_id for quote, _ in moves} - {each.document_id for each in evidence}
    versions = [each.document_version for each in evidence if each.chunk_id in chunks]
    changes = {
        "evidence": evidence,
        "relevant_chunks": chunks,
        "relevant_documents": [name for name in sample.relevant_documents if name not in lost],
        "relevance_scores": grades,
        "hard_negatives": [name for name in dict.fromkeys(negatives) if name not in chunks],
        "likely_false_negatives": list(dict.fromkeys(suspects)),
        "source_version": newest_version(versions) or sample.source_version,
    }
    return follow_grades(sample.model_copy(update=changes))
