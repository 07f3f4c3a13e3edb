"""What the demo's customers ask: as traffic, and with its answers as golden samples."""

import random
from collections.abc import Iterator, Sequence
from itertools import combinations, cycle, islice

from ragmeter.demo.app import sentences
from ragmeter.demo.help_centre import LANGUAGES, PLANS, chunk_id, chunks, read_data
from ragmeter.models.interaction import Turn
from ragmeter.models.replay import Chunk
from ragmeter.models.sample import HOLDS_ANSWER, UNANSWERABLE, Evidence, ReviewStatus, Sample
from ragmeter.scoring.question_type import built_in_type

_WORDING = read_data("questions.toml")
_CHUNKS = chunks()
_GOLDEN_OF_A_KIND = 10


def rounds(count: int, seed: int) -> list[Sample]:
    """Each round has a question of each kind in each language. None repeats before it has to."""
    draw = random.Random(seed)
    kinds = [kind for language in LANGUAGES for kind in _kinds(language)]
    shuffled = [cycle(draw.sample(kind, len(kind))) for kind in kinds]
    return [each for group in islice(zip(*shuffled, strict=False), count) for each in group]


def golden_samples() -> list[Sample]:
    uncovered = [
        Sample(
            id=chunk_id(language, "uncovered"),
            question=question,
            question_type=UNANSWERABLE,
            answerable=False,
            language=language,
        )
        for language, question in _WORDING["uncovered"].items()
    ]
    shared = {"origin": "synthetic", "review_status": ReviewStatus.APPROVED, "split": "validation"}
    return [each.model_copy(update=shared) for each in [*rounds(_GOLDEN_OF_A_KIND, 0), *uncovered]]


def _kinds(language: str) -> list[list[Sample]]:
    facts, conditions = zip(*_about_articles(language), strict=True)
    return [[*facts], [*conditions], [*_comparisons(language)], [*_follow_ups(language)]]


def _about_articles(language: str) -> Iterator[list[Sample]]:
    for name, questions in _WORDING["articles"].items():
        chunk = _CHUNKS[chunk_id(language, name)]
        answered = zip(questions[language], sentences(chunk.text), strict=True)
        yield [
            _sample(f"{chunk.id}/{number}", language, question, answer, [chunk])
            for number, (question, answer) in enumerate(answered, 1)
        ]


def _comparisons(language: str) -> Iterator[Sample]:
    for feature, questions in _WORDING["features"].items():
        for pair in combinations(PLANS, 2):
            plan, other = (PLANS[name][language] for name in pair)
            question = questions[language][1].format(plan=plan, other=other)
            sources = [_CHUNKS[chunk_id(language, name, feature)] for name in pair]
            answer = " ".join(chunk.text for chunk in sources)
            yield _sample(chunk_id(language, *pair, feature), language, question, answer, sources)


def _follow_ups(language: str) -> Iterator[Sample]:
    for feature, questions in _WORDING["features"].items():
        for earlier, plan in combinations(PLANS, 2):
            before, chunk = (_CHUNKS[chunk_id(language, name, feature)] for name in (earlier, plan))
            opening = questions[language][0].format(plan=PLANS[earlier][language])
            turns = [
                Turn(role="user", content=opening),
                Turn(role="assistant", content=before.text),
            ]
            question = _WORDING["follow_up"][language].format(plan=PLANS[plan][language])
            name = f"{chunk.id}/after-{earlier}"
            yield _sample(name, language, question, chunk.text, [chunk], turns)


def _sample(
    name: str,
    language: str,
    question: str,
    answer: str,
    sources: Sequence[Chunk],
    history: Sequence[Turn] = (),
) -> Sample:
    return Sample(
        id=name,
        question=question,
        history=list(history),
        language=language,
        question_type=built_in_type(question, bool(history)).value,
        reference_answer=answer,
        answerable=True,
        relevant_documents=[chunk.document_id for chunk in sources if chunk.document_id],
        relevant_chunks=[chunk.id for chunk in sources],
        relevance_scores={chunk.id: HOLDS_ANSWER for chunk in sources},
        evidence=[
            Evidence(chunk_id=chunk.id, document_id=chunk.document_id, text=chunk.text)
            for chunk in sources
        ],
    )
