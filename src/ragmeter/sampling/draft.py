"""Fills in a candidate from an evaluation, so that its reviewer has little to type."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ragmeter.models.evaluation import Evaluation, QuestionType, Tier, Verdict
from ragmeter.models.interaction import ContextKind, Interaction
from ragmeter.models.replay import Chunk, Diagnosis, Hit
from ragmeter.models.sample import (
    HELPS,
    HOLDS_ANSWER,
    ON_TOPIC,
    UNANSWERABLE,
    UNRELATED,
    Evidence,
    Sample,
    Selection,
    newest_version,
)
from ragmeter.sampling.leaks import without_leaks
from ragmeter.text.language import detect_language
from ragmeter.text.sentences import split_sentences
from ragmeter.text.terms import terms

_MOST_RELEVANT = 8
_MOST_NEGATIVES = 5
_USEFUL_RELEVANCE = 0.5
_ON_TOPIC_RELEVANCE = 0.05
# An unused chunk this near in relevance to the answer's source may well say the same.
_RIVAL_MARGIN = 0.05
_QUOTED_SENTENCES = 2
_QUOTED_LENGTH = 600
# A negative with this share of the reference's own terms seems to hold the answer.
_SUSPECT_OVERLAP = 0.8
_HARD_TYPES = (QuestionType.MULTI_HOP, QuestionType.COMPARISON)


def text_id(text: str) -> str:
    """A name for a passage that came without one."""
    return "text-" + hashlib.sha256(text.encode()).hexdigest()[:12]


def evidence_of(chunk: Chunk) -> Evidence:
    return Evidence(
        chunk_id=chunk.id,
        document_id=chunk.document_id or chunk.id,
        document_version=chunk.document_version,
        text=chunk.text,
    )


def with_full_tier(
    examples: list[Evaluation], evaluate: Callable[[list[Interaction]], list[Evaluation]]
) -> list[Evaluation]:
    """Evaluates again those that the models have not read. What a leak took away stays away."""
    lacking = {
        at: each.interaction
        for at, each in enumerate(examples)
        if each.interaction and each.tier is not Tier.FULL
    }
    full = dict(zip(lacking, evaluate(list(lacking.values())), strict=True)) if lacking else {}
    return [
        full[at] if at in full and full[at].interaction else each
        for at, each in enumerate(examples)
    ]


@dataclass
class _Passage:
    id: str
    evidence: Evidence
    relevance: float
    is_useful: bool
    supports_answer: bool = False
    was_retrieved: bool = False


def draft_candidate(evaluation: Evaluation, selection: Selection) -> Sample:
    """The question stays exactly as it was asked."""
    evaluation = without_leaks(evaluation)
    asked = evaluation.interaction
    if asked is None:
        raise ValueError("an example always has its interaction")
    answer = _trusted_answer(evaluation, asked)
    passages = _passages(evaluation, asked)
    relevant = _relevant(evaluation, passages, trusts_answer=answer is not None)
    negatives = [each for each in passages if each not in relevant][:_MOST_NEGATIVES]
    relevant = relevant[:_MOST_RELEVANT]
    reference = asked.reference_answer or answer
    if not reference and relevant:
        reference = _best_sentences(asked.question, relevant[0].evidence.text)
    holding = [each for each in relevant if answer and each.supports_answer] or relevant[:1]
    grades = {each.id: HOLDS_ANSWER if each in holding else HELPS for each in relevant} | {
        each.id: ON_TOPIC if each.relevance >= _ON_TOPIC_RELEVANCE else UNRELATED
        for each in negatives
    }
    documents = [each.evidence.document_id or each.id for each in relevant]
    versions = (each.evidence.document_version for each in relevant)
    name = hashlib.sha256(repr((asked.app, asked.tenant, asked.id, asked.question)).encode())
    return Sample(
        id="q-" + name.hexdigest()[:12],
        question=asked.question,
        history=asked.history,
        reference_answer=reference,
        question_type=UNANSWERABLE if evaluation.answerable is False else evaluation.question_type,
        answerable=evaluation.answerable is not False,
        difficulty=_difficulty(evaluation, asked, holding),
        relevant_documents=list(dict.fromkeys(documents)),
        relevant_chunks=[each.id for each in relevant],
        relevance_scores=grades,
        hard_negatives=[each.id for each in negatives],
        likely_false_negatives=_suspects(negatives, asked.question, reference),
        evidence=[each.evidence for each in (*relevant, *negatives)],
        source_version=newest_version(versions),
        persona=asked.metadata.get("persona", "").replace("\0", "")[:100] or None,
        language=evaluation.language or detect_language(asked.question),
        origin="production",
        machine_drafted=True,
        selection=selection,
        app=asked.app,
        tenant=asked.tenant,
        scope=asked.scope,
        source_interactions=[asked.id] if asked.id else [],
        source_users=[asked.user] if asked.user else [],
        source_time=asked.time or evaluation.time,
    )


def _trusted_answer(evaluation: Evaluation, asked: Interaction) -> str | None:
    """Production's answer, if the models found it faithful to the corpus and to the point."""
    private = {
        name
        for name, context in zip(asked.context_ids(), asked.contexts, strict=True)
        if context.kind is not ContextKind.RETRIEVED
    }
    is_trusted = (
        evaluation.faithful
        and evaluation.tier is Tier.FULL
        and evaluation.answerable is not False
        and evaluation.diagnosis is not Diagnosis.OFF_TOPIC
        and not any(claim.context_id in private for claim in evaluation.claims)
    )
    return (asked.answer.strip() or None) if is_trusted else None


def _relevant(
    evaluation: Evaluation, passages: list[_Passage], trusts_answer: bool
) -> list[_Passage]:
    """Beside the sources of a good answer, a chunk that only looks useful is a hard negative."""
    if evaluation.answerable is False:
        return []
    sources = [each for each in passages if trusts_answer and each.supports_answer]
    is_settled = sources and evaluation.question_type not in _HARD_TYPES
    least = sources[0].relevance - _RIVAL_MARGIN if is_settled else 0
    return [
        each for each in passages if each in sources or (each.is_useful and each.relevance >= least)
    ]


def _passages(evaluation: Evaluation, asked: Interaction) -> list[_Passage]:
    """What production retrieved and what the replay found, most relevant first."""
    found: dict[str, _Passage] = {}
    leaked = {leak.context_id for leak in evaluation.leaks}
    for passage in (*_retrieved(evaluation, asked), *_replayed(evaluation)):
        if passage.evidence.text.strip() and passage.id not in leaked:
            found.setdefault(passage.id, passage)
    return sorted(found.values(), key=lambda passage: -passage.relevance)


def _retrieved(evaluation: Evaluation, asked: Interaction) -> Iterator[_Passage]:
    verdicts = {verdict.context_id: verdict for verdict in evaluation.chunks}
    cited = {claim.context_id for claim in evaluation.claims if claim.verdict is Verdict.SUPPORTED}
    for name, context in zip(asked.context_ids(), asked.contexts, strict=True):
        if context.kind is ContextKind.RETRIEVED:
            chunk = context.id or text_id(context.text)
            evidence = Evidence(
                chunk_id=chunk, document_id=context.document_id or chunk, text=context.text
            )
            # Shared words stand in where the relevance model has not read the context.
            verdict = verdicts.get(name)
            relevance = verdict.relevance if verdict else _overlap(asked.question, context.text)
            is_useful = verdict.useful if verdict else relevance >= _USEFUL_RELEVANCE
            yield _Passage(chunk, evidence, relevance, is_useful, name in cited, True)


def _replayed(evaluation: Evaluation) -> Iterator[_Passage]:
    def passage(hit: Hit, is_useful: bool) -> _Passage:
        return _Passage(hit.chunk.id, evidence_of(hit.chunk), hit.relevance or 0.0, is_useful)

    if evaluation.replay:
        yield from (passage(hit, True) for hit in evaluation.replay.missed)
        yield from (passage(hit, False) for hit in evaluation.replay.near_misses)


def _overlap(question: str, text: str) -> float:
    wanted = set(terms(question))
    return len(wanted.intersection(terms(text))) / max(len(wanted), 1)


def _best_sentences(question: str, text: str) -> str:
    """The sentence that shares most with the question, and the one after it."""
    spans = split_sentences(text)
    wanted = set(terms(question))
    shared = [len(wanted.intersection(terms(text[start:end]))) for start, end in spans]
    chosen = spans[shared.index(max(shared)) :][:_QUOTED_SENTENCES]
    start = chosen[0][0]
    end = chosen[-1][1] if chosen[-1][1] - start <= _QUOTED_LENGTH else chosen[0][1]
    return text[start:end]


def _suspects(negatives: list[_Passage], question: str, reference: str | None) -> list[str]:
    """An outdated copy differs in its number alone, so every number must be there."""
    if reference is None:
        return [passage.id for passage in negatives if passage.is_useful]
    facts = set(terms(reference)) - set(terms(question))
    numbers = {term for term in facts if term[0].isdigit()}
    suspects = []
    for passage in negatives:
        held = facts.intersection(terms(passage.evidence.text))
        if held and numbers <= held and len(held) >= _SUSPECT_OVERLAP * len(facts):
            suspects.append(passage.id)
    return suspects


def _difficulty(evaluation: Evaluation, asked: Interaction, holding: list[_Passage]) -> str:
    """Hard if it takes several documents or production missed it; easy if its top hit answers."""
    if not holding:
        return "medium"
    if (
        evaluation.question_type in _HARD_TYPES
        or len({each.evidence.document_id for each in holding}) > 1
        or not holding[0].was_retrieved
    ):
        return "hard"
    top = next(each for each in asked.contexts if each.kind is ContextKind.RETRIEVED)
    is_first = top.text == holding[0].evidence.text
    return (
        "easy"
        if is_first and evaluation.question_type == QuestionType.SINGLE_HOP_FACT
        else "medium"
    )
