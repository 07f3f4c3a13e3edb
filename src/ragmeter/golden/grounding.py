"""How a sample stands to its chunks: whether it copies them, and whether they support it."""

from collections.abc import Sequence

from ragmeter.models.evaluation import Tier
from ragmeter.models.interaction import Context, Interaction
from ragmeter.models.sample import Sample
from ragmeter.retrieval.evidence import spaced_words
from ragmeter.scoring.faithfulness import FaithfulnessScorer
from ragmeter.text.terms import words

_RUN = 3
_SHORTEST_COPY = 5
_COPIED_SHARE = 0.7


def copies(question: str, text: str) -> bool:
    """Whether most of the question is the text's own wording, which makes retrieval too easy."""
    asked = words(question)
    if len(asked) < _SHORTEST_COPY:
        return False
    source = spaced_words(text)
    copied: set[int] = set()
    for start in range(len(asked) - _RUN + 1):
        if f" {' '.join(asked[start : start + _RUN])} " in source:
            copied.update(range(start, start + _RUN))
    return len(copied) >= max(_COPIED_SHARE * len(asked), _SHORTEST_COPY)


def unsupported(
    scorer: FaithfulnessScorer, samples: Sequence[tuple[Sample, Sequence[str]]]
) -> list[bool]:
    """For each sample with its chunks' texts, whether the reference says more than they do."""
    interactions = [
        Interaction.model_construct(
            question=sample.question,
            history=sample.history,
            answer=sample.reference_answer or "",
            contexts=[Context(text=text) for text in texts],
        )
        for sample, texts in samples
    ]
    return [result.faithful is False for result in scorer.check(interactions, Tier.FULL)]
