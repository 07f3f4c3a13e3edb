"""Has an LLM write questions for the documents and types that have no sample."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle

from pydantic import BaseModel

from ragmeter.golden.duplicates import Duplicates
from ragmeter.golden.files import question_id
from ragmeter.golden.grounding import copies, unsupported
from ragmeter.golden.review import approval_problems, follow_grades
from ragmeter.inference import Models
from ragmeter.llm.client import BadReply, LlmClient
from ragmeter.models.evaluation import QuestionType
from ragmeter.models.interaction import Turn
from ragmeter.models.replay import Chunk
from ragmeter.models.sample import HOLDS_ANSWER, ReviewStatus, Sample
from ragmeter.privacy import Redactor
from ragmeter.retrieval.corpus import Corpus
from ragmeter.sampling.draft import evidence_of
from ragmeter.sampling.meaning import Reader
from ragmeter.scoring.faithfulness import FaithfulnessScorer
from ragmeter.settings import Settings
from ragmeter.text.language import detect_language

TYPES = {
    QuestionType.SINGLE_HOP_FACT: "asks for one fact",
    QuestionType.CONDITIONAL: "states the asker's situation and asks what applies to it",
    QuestionType.COMPARISON: "compares two things that the passages describe",
    QuestionType.MULTI_HOP: "can be answered only by combining two separate facts",
    QuestionType.TABLE_NUMERIC: "needs a number to be looked up or worked out",
    QuestionType.PARAPHRASE: "uses everyday words in place of the passages' terms",
    QuestionType.FOLLOW_UP: "makes sense only after an earlier one, given as previous_question",
}
DIFFICULTIES = {
    "easy": "One sentence answers it.",
    "medium": "The answer has to be put together from several sentences.",
    "hard": "It turns on a detail or an exception that is easy to miss.",
}
STYLES = {
    "plain": "a plain, complete sentence",
    "colloquial": "casual, as typed into a chat",
    "keywords": "a few keywords, as typed into a search box",
    "formal": "polite and formal",
}
_TWO_PASSAGES = (QuestionType.COMPARISON, QuestionType.MULTI_HOP)


class _Written(BaseModel):
    question: str
    reference_answer: str
    previous_question: str | None = None


@dataclass(frozen=True)
class Order:
    chunks: list[Chunk]
    question_type: QuestionType
    persona: str | None
    difficulty: str
    style: str


def plan(
    corpus: Corpus,
    existing: Sequence[Sample],
    count: int,
    personas: Sequence[str],
    difficulties: Sequence[str],
    styles: Sequence[str],
) -> list[Order]:
    """An order for each document without a sample, and then for each type still without one."""
    kept = [sample for sample in existing if sample.review_status is not ReviewStatus.REJECTED]
    covered = {(sample.tenant, name) for sample in kept for name in sample.relevant_documents}
    shared = {name for _, name in covered}
    bare: dict[tuple[str | None, str], list[Chunk]] = {}
    others: dict[tuple[str | None, str], list[Chunk]] = {}
    for chunk in corpus.chunks():
        key = (chunk.tenant, chunk.document_id or chunk.id)
        is_covered = key in covered or (chunk.tenant is None and key[1] in shared)
        documents = others if is_covered else bare
        if chunk.text.strip() and (key in documents or len(documents) < count):
            longest = sorted([*documents.get(key, []), chunk], key=lambda each: -len(each.text))
            documents[key] = longest[:2]

    held = Counter(sample.question_type for sample in kept)
    used = Counter(sample.persona for sample in kept)
    askers = cycle(sorted(personas, key=used.__getitem__) or [None])
    levels, manners = cycle(difficulties), cycle(styles)
    orders: list[Order] = []
    for number, chunks in enumerate(cycle([*bare.values(), *others.values()])):
        kind = min(TYPES, key=held.__getitem__)
        if number == count or (number >= len(bare) and held[kind]):
            break
        held[kind] += 1
        passages = chunks if kind in _TWO_PASSAGES else chunks[:1]
        orders.append(Order(passages, kind, next(askers), next(levels), next(manners)))
    return orders


class Writer:
    def __init__(
        self, settings: Settings, llm: LlmClient, models: Models, redactor: Redactor
    ) -> None:
        self._personas: Mapping[str, str] = settings.dataset.personas
        self._threshold = settings.dataset.duplicate_similarity
        self._llm, self._models, self._redactor = llm, models, redactor
        self._scorer = FaithfulnessScorer(settings.faithfulness, models)
        # Why questions were dropped.
        self.dropped: Counter[str] = Counter()

    def write(self, order: Order) -> Iterator[Sample]:
        """The order's candidate, unless it is dropped. Raises Unavailable if the LLM is."""
        texts = self._redactor.texts([chunk.text for chunk in order.chunks])
        try:
            written = self._llm.ask(self._prompt(order), _Written, {"passages": texts})
        except BadReply:
            self.dropped["had a broken reply"] += 1
            return
        sample = self._to_sample(order, texts, written)
        if approval_problems(sample):
            self.dropped["had a broken reply"] += 1
        elif any(copies(sample.question, text) for text in texts):
            self.dropped["copied the source"] += 1
        elif unsupported(self._scorer, [(sample, texts)])[0]:
            self.dropped["had no support in the source"] += 1
        else:
            yield sample

    def without_repeats(
        self, written: Sequence[Sample], existing: Sequence[Sample]
    ) -> list[Sample]:
        # A written question names no app, and repeats the samples of any.
        samples = [each.model_copy(update={"app": None}) for each in (*existing, *written)]
        duplicates = Duplicates(samples, Reader(self._models.embedding), self._threshold)
        repeats = {later for later, _ in duplicates.pairs(range(len(samples)), False)}
        kept = [each for at, each in enumerate(written, len(existing)) if at not in repeats]
        self.dropped["repeated a question"] += len(written) - len(kept)
        return kept

    def _prompt(self, order: Order) -> str:
        persona = order.persona and (self._personas.get(order.persona) or order.persona)
        return "\n".join(
            [
                "Write one test question that the passages answer, and a short reference answer "
                "that states the required facts and nothing that the passages do not say.",
                f"The question {TYPES[order.question_type]}. {DIFFICULTIES[order.difficulty]}",
                f"Its style: {STYLES[order.style]}. Its asker: {persona or 'an ordinary user'}.",
                "The asker has not read the passages: do not mention them or reuse their phrases. "
                "Write in the language of the passages.",
            ]
        )

    def _to_sample(self, order: Order, texts: list[str], written: _Written) -> Sample:
        question, reference, previous = self._redactor.texts(
            [written.question, written.reference_answer, written.previous_question or ""]
        )
        is_follow_up = order.question_type is QuestionType.FOLLOW_UP
        sample = Sample(
            question=question.strip() if previous or not is_follow_up else "",
            history=[Turn(role="user", content=previous)] if is_follow_up else [],
            reference_answer=reference.strip(),
            question_type=order.question_type.value,
            relevance_scores={chunk.id: HOLDS_ANSWER for chunk in order.chunks},
            evidence=[
                evidence_of(chunk).model_copy(update={"text": text})
                for chunk, text in zip(order.chunks, texts, strict=True)
            ],
            difficulty=order.difficulty,
            persona=order.persona,
            answerable=True,
            origin="synthetic",
            machine_drafted=True,
            source_version=order.chunks[0].document_version,
            tenant=order.chunks[0].tenant,
            language=detect_language(question),
        )
        sample.id = question_id("synthetic", sample)
        return follow_grades(sample)
