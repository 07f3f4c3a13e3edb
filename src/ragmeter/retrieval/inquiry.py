"""One question's replay: what to search for, which hits to judge, and what they show."""

from collections.abc import Callable, Sequence
from itertools import zip_longest

from ragmeter.models.evaluation import Evaluation, Status
from ragmeter.models.interaction import Context, ContextKind, Interaction
from ragmeter.models.replay import Chunk, Hit, Replay, ReplayStatus
from ragmeter.privacy import PLACEHOLDER, has_placeholder
from ragmeter.retrieval.corpus import Found, Query, SearchMode
from ragmeter.retrieval.diagnosis import Search, served_evidence
from ragmeter.retrieval.evidence import contains, same_passage
from ragmeter.scoring.usefulness import USEFUL, standalone_question

# The relevance model is nearly all of a replay's cost. At first it reads only those of this many
# best hits that production did not serve.
_FIRST_LOOK = 2
_NEAR_MISSES = 3


class Inquiry:
    def __init__(self, evaluation: Evaluation, interaction: Interaction) -> None:
        self.evaluation, self._interaction = evaluation, interaction
        self.question = interaction.retrieval_query or standalone_question(interaction)
        relevance = {chunk.context_id: chunk.relevance for chunk in evaluation.chunks}
        self.served = [
            (context, relevance.get(context_id))
            for context, context_id in zip(
                interaction.contexts, interaction.context_ids(), strict=True
            )
            if context.kind == ContextKind.RETRIEVED
        ]
        self.has_evidence = served_evidence(evaluation) is not None
        self._is_settled = self.has_evidence and evaluation.status != Status.ABSTAINED
        self._hits: list[Hit] = []
        self._unserved: list[Hit] = []
        self._overlap: float | None = None
        self._doubt: str | None = None

    def queries(self) -> list[Query]:
        asked = self._interaction
        text = PLACEHOLDER.sub(" ", self.question)
        queries = [Query(text, asked.tenant, asked.scope, asked.query_vector)]
        if self.question != asked.question and not self._is_settled:
            # A bad rewrite, or a history on another topic, must not pass for a gap in the corpus.
            text = PLACEHOLDER.sub(" ", asked.question)
            queries.append(Query(text, asked.tenant, asked.scope, mode=SearchMode.LEXICAL))
        return queries

    def receive(
        self, found: Sequence[Found], depth: int, redacted: Callable[[Chunk], Chunk]
    ) -> None:
        main = found[0]
        # Each search's best come early, so that a broken one cannot crowd out the other.
        rankings = [main.hits, main.lexical, main.dense, *(each.lexical for each in found[1:])]
        if self._is_settled:
            rankings = [main.hits]
        by_id: dict[tuple[str, str], Hit] = {}
        for hits in zip_longest(*(ranking[:depth] for ranking in rankings)):
            for hit in filter(None, hits):
                by_id.setdefault((hit.chunk.id, hit.chunk.text), hit)
        texts: set[str] = set()
        for hit in list(by_id.values())[:depth]:
            if hit.chunk.text.strip() and hit.chunk.text not in texts:
                texts.add(hit.chunk.text)
                self._hits.append(Hit(chunk=redacted(hit.chunk), score=hit.score))
        self._unserved = [hit for hit in self._hits if not self._was_served(hit)]
        if self.served:
            chunks = [hit.chunk for hit in main.hits[:depth]]
            ids = {chunk.id for chunk in chunks}
            again = sum(
                context.id in ids
                or any(same_passage(context.text, redacted(c).text) for c in chunks)
                for context, _ in self.served
            )
            self._overlap = again / len(self.served)
        if main.problem:
            self._doubt = main.problem
        elif not self._hits:
            self._doubt = "no chunk of the corpus is within this tenant and scope"

    def first_candidates(self) -> list[Hit]:
        best = self._hits[:_FIRST_LOOK] if self._is_settled else self._unserved[:_FIRST_LOOK]
        return [hit for hit in self._unserved if any(hit is each for each in best)]

    def further_candidates(self, limit: int) -> list[Hit]:
        """Only to make sure before a gap in the corpus is reported."""
        is_small_talk = (
            self.evaluation.status == Status.NO_CLAIMS and self._interaction.answer.strip()
        )
        if self.has_evidence or is_small_talk or self._missed():
            return []
        return self._unserved[_FIRST_LOOK:limit]

    def outcome(self) -> tuple[Replay, Search]:
        missed = self._missed()
        negatives = [h for h in self._hits if h.relevance is not None and h.relevance < USEFUL]
        replay = Replay(
            status=ReplayStatus.REPLAYED,
            overlap=self._overlap,
            missed=missed,
            near_misses=negatives[:_NEAR_MISSES],
        )
        is_redacted = has_placeholder(self.question) or has_placeholder(self._interaction.question)
        return replay, Search(missed, self._doubt, is_redacted)

    def _missed(self) -> list[Hit]:
        useful = [hit for hit in self._unserved if (hit.relevance or 0) >= USEFUL]
        return sorted(useful, key=lambda hit: -(hit.relevance or 0))

    def _was_served(self, hit: Hit) -> bool:
        """If so the hit takes the scorer's verdict, which costs nothing."""
        for context, relevance in self.served:
            if _is_same(context, relevance, hit.chunk):
                hit.relevance = relevance
                return True
        return False


def _is_same(context: Context, relevance: float | None, chunk: Chunk) -> bool:
    # Under the same id, production may have served an old or a shortened text.
    if context.id == chunk.id and (relevance is None or relevance >= USEFUL):
        return True
    return len(context.text) * 2 > len(chunk.text) and contains(context.text, chunk.text)
