"""Finds what is wrong with a dataset. No message quotes a sample's text."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ragmeter.golden.chunk_rules import check_chunks
from ragmeter.golden.duplicates import Duplicates
from ragmeter.golden.review import approval_problems, error, warning
from ragmeter.golden.split import TRAIN, sources_of
from ragmeter.inference import Models
from ragmeter.models.finding import Finding, Severity
from ragmeter.models.sample import UNANSWERABLE, Sample
from ragmeter.privacy import Redactor, open_redactor
from ragmeter.retrieval.corpus import Corpus
from ragmeter.sampling.meaning import Question, Reader
from ragmeter.scoring.faithfulness import FaithfulnessScorer
from ragmeter.settings import Settings
from ragmeter.text.terms import normalise

_SAMPLES_FOR_A_MIX = 20
# The share of the samples that would need another type to match traffic.
_FARTHEST_MIX = 0.25


@dataclass(frozen=True)
class Surroundings:
    """What a dataset is checked against. A rule that lacks its part is left out."""

    models: Models | None = None
    corpus: Corpus | None = None
    traffic: Mapping[str, float] = field(default_factory=dict)
    training: Sequence[Sample] = ()
    # Versions, documents, or `document@version`.
    retired: Collection[str] = ()


def validate(
    samples: Sequence[Sample],
    settings: Settings,
    against: Surroundings,
    progress: Callable[[range], Iterable[int]] = iter,
) -> list[Finding]:
    """The findings on the dataset as a whole, then each sample's in order."""
    redactor, models = open_redactor(settings), against.models
    duplicates = Duplicates(
        [*samples, *against.training],
        Reader(models.embedding) if models else None,
        settings.dataset.duplicate_similarity,
    )
    scorer = FaithfulnessScorer(settings.faithfulness, models) if models else None
    findings = [
        *_check_mix(samples, against.traffic),
        *(finding for sample in samples for finding in approval_problems(sample)),
        *(finding for sample in samples for finding in _check_privacy(sample, redactor)),
        *_check_repeats(samples, duplicates),
        *_check_splits(samples, duplicates),
        *_check_training(samples, against.training, duplicates),
        *check_chunks(samples, against.corpus, against.retired, redactor, scorer, progress),
    ]
    position = {sample.id: at for at, sample in reversed(list(enumerate(samples)))}
    return sorted(findings, key=lambda finding: position.get(finding.id or "", -1))


def _check_mix(samples: Sequence[Sample], traffic: Mapping[str, float]) -> Iterator[Finding]:
    types = Counter(sample.question_type for sample in samples)
    if len(types) == 1 and len(samples) > 1:
        (only,) = types
        message = f"every sample has the type {only}" if only else "no sample has a type"
        yield Finding(rule="single_type", severity=Severity.WARNING, message=message)
    # Live questions are never typed `unanswerable`.
    typed = {name: count for name, count in types.items() if name and name != UNANSWERABLE}
    total = sum(typed.values())
    if traffic and total >= _SAMPLES_FOR_A_MIX:
        gaps = {n: traffic.get(n, 0) - typed.get(n, 0) / total for n in sorted({*traffic, *typed})}
        if sum(map(abs, gaps.values())) / 2 > _FARTHEST_MIX:
            name = max(gaps, key=gaps.__getitem__)
            message = (
                f"the mix of types is far from traffic: {name} is {traffic[name]:.0%} of traffic "
                f"and {typed.get(name, 0) / total:.0%} of the samples"
            )
            yield Finding(rule="type_mix", severity=Severity.WARNING, message=message)


def _check_privacy(sample: Sample, redactor: Redactor) -> Iterator[Finding]:
    texts = {
        "question": sample.question,
        "reference answer": sample.reference_answer,
        "history": "\n".join(turn.content for turn in sample.history),
    }
    for name, text in texts.items():
        if kinds := text and sorted({match.kind for match in redactor.find(text)}):
            message = f"the {name} holds {', '.join(kinds)}; privacy.allow exempts public contacts"
            yield error(sample, "personal_data", message)


def _check_repeats(samples: Sequence[Sample], duplicates: Duplicates) -> Iterator[Finding]:
    ids: set[str] = set()
    first: dict[object, int] = {}
    distinct = []
    for at, sample in enumerate(samples):
        if sample.id in ids:
            yield error(sample, "duplicate_id", "an earlier sample has this id")
        ids.add(sample.id)
        question = Question.of(sample, sample.question_type)
        texts = map(_bare, (sample.question, question.context))
        earlier = first.setdefault((question.app, question.audience(), *texts), at)
        if earlier == at:
            distinct.append(at)
        elif sample.question.strip():
            yield error(sample, "duplicate_question", f"the same question as {samples[earlier].id}")
    for later, earlier in dict(reversed(duplicates.pairs(distinct, False))).items():
        message = f"nearly the same question as {samples[earlier].id}"
        yield warning(samples[later], "near_duplicate_question", message)


def _bare(text: str) -> str:
    return "".join(normalise(text).split()).rstrip("?.!。")


def _check_splits(samples: Sequence[Sample], duplicates: Duplicates) -> Iterator[Finding]:
    assigned = [at for at, sample in enumerate(samples) if sample.split]
    users: dict[tuple[str, str], dict[str | None, Sample]] = defaultdict(dict)
    for sample in (samples[at] for at in assigned):
        shared = None
        for source in sorted(sources_of(sample)):
            users[source].setdefault(sample.split, sample)
            if next(iter(users[source])) != sample.split:
                shared = source
        if shared:
            other = next(iter(users[shared].values()))
            message = f"{' '.join(shared)} is in {sample.split}, and in {other.split} by {other.id}"
            yield error(sample, "document_across_splits", message)
    crossing = {
        later: samples[earlier]
        for later, earlier in duplicates.pairs(assigned, across_audiences=True)
        if samples[later].split != samples[earlier].split
    }
    for at, other in crossing.items():
        message = f"it is in {samples[at].split}, and its like {other.id} is in {other.split}"
        yield error(samples[at], "question_across_splits", message)


def _check_training(
    samples: Sequence[Sample], training: Sequence[Sample], duplicates: Duplicates
) -> Iterator[Finding]:
    if not training:
        return
    trained_on = {source for sample in training for source in sources_of(sample)}
    held_back = [at for at, sample in enumerate(samples) if sample.split != TRAIN]
    for sample in (samples[at] for at in held_back):
        if shared := sources_of(sample) & trained_on:
            message = f"the training file also uses {' '.join(max(shared))}"
            yield error(sample, "document_in_training", message)
    among = [*range(len(samples), len(samples) + len(training)), *held_back]
    pairs = duplicates.pairs(among, across_audiences=True)
    for at, row in {a: b - len(samples) + 1 for a, b in pairs if a < len(samples) <= b}.items():
        message = f"row {row} of the training file asks nearly the same question"
        yield error(samples[at], "question_in_training", message)
