"""Replays questions against the corpus, and checks the chunks that production served."""

import logging
import time
from collections.abc import Sequence
from functools import cached_property, lru_cache

from ragmeter.errors import BadInput, RagmeterError
from ragmeter.inference import Models
from ragmeter.models.evaluation import Evaluation, Tier
from ragmeter.models.interaction import MAX_INTERACTION_BYTES, Context, ContextKind, Interaction
from ragmeter.models.replay import Chunk, Diagnosis, Hit, Leak, Replay, ReplayStatus
from ragmeter.privacy import Redactor, open_redactor
from ragmeter.retrieval.corpus import MAX_HITS, Corpus, Found, NoCorpus, Origin, Served
from ragmeter.retrieval.diagnosis import Search, diagnose
from ragmeter.retrieval.inquiry import Inquiry
from ragmeter.retrieval.payloads import titled_text
from ragmeter.scoring.usefulness import judge_passages
from ragmeter.settings import Settings

log = logging.getLogger(__name__)

_WARNING_SECONDS = 60
# With its hits and its contexts' text, an evaluation must still fit in a Kafka record.
_HIT_CHARACTERS = 20_000
_NOT_REPLAYED = {
    ReplayStatus.NO_CORPUS: "there is no corpus to replay against",
    ReplayStatus.NO_TENANT: "the interaction has no tenant, so it was not replayed",
    ReplayStatus.UNAVAILABLE: "the corpus could not be searched",
}


class Replayer:
    """A corpus that is absent, down or wrongly configured never stops the other scores."""

    def __init__(self, settings: Settings, corpus: Corpus, models: Models) -> None:
        self._settings, self._corpus, self._models = settings, corpus, models
        # The same few chunks answer most questions.
        self._redacted_text = lru_cache(maxsize=4096)(lambda text: self._redactor.text(text))
        self._warned_at: float | None = None

    def resolve(self, interactions: Sequence[Interaction]) -> list[tuple[Interaction, list[Leak]]]:
        """Gives text to contexts logged by id alone, and takes it from those of another tenant."""
        resolved: list[tuple[Interaction, list[Leak]]] = [(each, []) for each in interactions]
        if not self._corpus.exists():
            return resolved
        places = {row: at for row, each in enumerate(interactions) if (at := _traceable(each))}
        served = [
            Served([each.contexts[at] for at in places[row]], each.tenant, each.scope)
            for row, each in enumerate(interactions)
            if row in places
        ]
        try:
            traced = self._corpus.trace(served) if served else []
        except RagmeterError as error:
            self._warn(error)
            return resolved
        for row, origins in zip(places, traced, strict=False):
            resolved[row] = self._resolved(
                interactions[row], dict(zip(places[row], origins, strict=True))
            )
        return resolved

    def replay(self, evaluations: Sequence[Evaluation]) -> None:
        """Fills `replay`, `answerable` and the diagnosis of each `full` evaluation."""
        inquiries = [
            Inquiry(each, each.interaction)
            for each in evaluations
            if each.tier == Tier.FULL and each.interaction
        ]
        statuses = self._search(inquiries)
        replayed = [
            each
            for each, status in zip(inquiries, statuses, strict=True)
            if status == ReplayStatus.REPLAYED
        ]
        self._judge([(each, hit) for each in replayed for hit in each.first_candidates()])
        limit = self._settings.corpus.judged_chunks
        self._judge([(each, hit) for each in replayed for hit in each.further_candidates(limit)])
        for inquiry, status in zip(inquiries, statuses, strict=True):
            evaluation = inquiry.evaluation
            if status == ReplayStatus.REPLAYED:
                evaluation.replay, search = inquiry.outcome()
                if inquiry.has_evidence or search.missed:
                    evaluation.answerable = True
            else:
                evaluation.replay, search = (
                    Replay(status=status),
                    Search(doubt=_NOT_REPLAYED[status]),
                )
            evaluation.diagnosis, evaluation.diagnosis_evidence = diagnose(evaluation, search)
            if evaluation.diagnosis == Diagnosis.KNOWLEDGE_GAP:
                evaluation.answerable = False

    @cached_property
    def _redactor(self) -> Redactor:
        return open_redactor(self._settings)

    def _redacted(self, chunk: Chunk) -> Chunk:
        text = self._redacted_text(chunk.text)[:_HIT_CHARACTERS]
        title = chunk.title and self._redacted_text(chunk.title)[:_HIT_CHARACTERS]
        is_same = text == chunk.text and title == chunk.title
        return chunk if is_same else chunk.model_copy(update={"text": text, "title": title})

    def _resolved(
        self, interaction: Interaction, origins: dict[int, Origin]
    ) -> tuple[Interaction, list[Leak]]:
        changed: dict[int, Context] = {}
        leaks = []
        room = MAX_INTERACTION_BYTES
        for at, origin in origins.items():
            context = interaction.contexts[at]
            if origin.leaked_from:
                leaks.append(
                    Leak(context_id=interaction.context_ids()[at], owner=origin.leaked_from)
                )
                changed[at] = context.model_copy(update={"text": ""})
            elif origin.chunk and not context.text.strip():
                text = self._redacted_text(origin.chunk.text)
                room -= len(text.encode())
                document_id = context.document_id or origin.chunk.document_id
                if room >= 0:
                    changed[at] = context.model_copy(
                        update={"text": text, "document_id": document_id and document_id[:2048]}
                    )
        if not changed:
            return interaction, leaks
        contexts = [changed.get(at, context) for at, context in enumerate(interaction.contexts)]
        return interaction.model_copy(update={"contexts": contexts}), leaks

    def _search(self, inquiries: Sequence[Inquiry]) -> list[ReplayStatus]:
        if not inquiries or not self._corpus.exists():
            return [ReplayStatus.NO_CORPUS] * len(inquiries)
        deepest = 2 * max(len(each.served) for each in inquiries)
        depth = self._settings.corpus.depth
        queries = [each.queries() for each in inquiries]
        try:
            found = iter(
                self._corpus.explore(
                    [q for own in queries for q in own], min(max(depth, deepest), MAX_HITS)
                )
            )
        except NoCorpus:
            return [ReplayStatus.NO_CORPUS] * len(inquiries)
        except RagmeterError as error:
            self._warn(error)
            if isinstance(error, BadInput) and len(inquiries) > 1:
                # A server may refuse just one interaction's scope.
                return [status for each in inquiries for status in self._search([each])]
            return [ReplayStatus.UNAVAILABLE] * len(inquiries)
        return [
            self._accept(inquiry, [next(found) for _ in own], max(depth, 2 * len(inquiry.served)))
            for inquiry, own in zip(inquiries, queries, strict=True)
        ]

    def _accept(self, inquiry: Inquiry, found: Sequence[Found], depth: int) -> ReplayStatus:
        main = found[0]
        if main.needs_tenant:
            return ReplayStatus.NO_TENANT
        if main.problem:
            self._warn(RagmeterError(main.problem))
            if not main.hits:
                return ReplayStatus.UNAVAILABLE
        inquiry.receive(found, depth, self._redacted)
        return ReplayStatus.REPLAYED

    def _judge(self, candidates: Sequence[tuple[Inquiry, Hit]]) -> None:
        pairs = [(inquiry.question, titled_text(hit.chunk)) for inquiry, hit in candidates]
        if distinct := list(dict.fromkeys(pairs)):
            chances = dict(zip(distinct, judge_passages(self._models, distinct), strict=True))
            for pair, (_, hit) in zip(pairs, candidates, strict=True):
                hit.relevance = float(chances[pair])

    def _warn(self, error: RagmeterError) -> None:
        now = time.monotonic()
        is_due = self._warned_at is None or now - self._warned_at > _WARNING_SECONDS
        if is_due and not isinstance(error, NoCorpus):
            self._warned_at = now
            log.warning("replay and leak checks are incomplete: %s", error)


def _traceable(interaction: Interaction) -> list[int]:
    """The contexts worth looking up: any may leak to a tenant, and some lack their text."""
    return [
        at
        for at, context in enumerate(interaction.contexts)
        if context.kind == ContextKind.RETRIEVED
        and (context.id or context.document_id)
        and (interaction.tenant or not context.text.strip())
    ]
