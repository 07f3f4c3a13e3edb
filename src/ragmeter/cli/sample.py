"""`ragmeter sample`."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from ragmeter.batching import batched
from ragmeter.cli.dataset.shared import counted, print_rows, print_samples, write_samples
from ragmeter.cli.options import (
    EncodingOption,
    FormatOption,
    MapOption,
    OutputOption,
    refuse_overwrite,
)
from ragmeter.cli.output import BadRows, Format, progress, say
from ragmeter.errors import BadInput
from ragmeter.evaluator import Evaluator
from ragmeter.golden.source import load_samples
from ragmeter.inference import shared_models
from ragmeter.models.evaluation import Evaluation, Tier
from ragmeter.models.interaction import Interaction
from ragmeter.privacy import Redactor, open_redactor
from ragmeter.sampling.choice import Known, choose
from ragmeter.sampling.documents import with_documents
from ragmeter.sampling.draft import draft_candidate, with_full_tier
from ragmeter.sampling.files import read_traffic
from ragmeter.sampling.known import StoredKnown, known_samples
from ragmeter.sampling.leaks import LeakedAnswers
from ragmeter.sampling.meaning import Reader
from ragmeter.sampling.topics import Topics, is_worth_counting
from ragmeter.serving.corpus_client import open_corpus
from ragmeter.settings import Settings, load_settings
from ragmeter.store.database import open_database
from ragmeter.store.tombstones import Tombstones, load_tombstones

_BATCH = 500
_MOST_CANDIDATES = 20_000


def command(
    file: Annotated[Path, typer.Argument(help="Interactions or evaluations.")],
    budget: Annotated[
        int, typer.Option(min=1, max=_MOST_CANDIDATES, help="The most candidates to pick.")
    ] = 100,
    dataset: Annotated[
        str | None,
        typer.Option(help="Samples not to repeat, besides the store's: a file or a version."),
    ] = None,
    output: OutputOption = None,
    output_format: FormatOption = Format.TABLE,
    encoding: EncodingOption = "utf-8",
    mapping: MapOption = None,
) -> None:
    """Pick golden candidates from a file, best first. `dataset import` queues them for review."""
    refuse_overwrite(output, file, dataset)
    settings, bad_rows = load_settings(), BadRows()
    settings.sampler.topics = max(settings.sampler.topics, 2 * budget)
    reader = Reader(shared_models(settings.models).embedding)
    known, tombstones = _from_store(settings, reader)
    if dataset:
        held = load_samples(settings, dataset, encoding, everything=True)
        known += known_samples(reader, held.samples)
    topics, leaked = Topics(settings.sampler, reader), LeakedAnswers()
    rows = progress(read_traffic(file, bad_rows, encoding, mapping), "rows")
    with open_corpus(settings) as corpus:
        evaluator = Evaluator(settings, corpus)
        screen = partial(evaluator.evaluate, tier=Tier.SCREEN)
        for batch in _evaluated(rows, open_redactor(settings), tombstones, screen):
            topics.observe(list(filter(is_worth_counting, batch)), now=0)
            for evaluation in batch:
                leaked.note(evaluation)
        if not topics.seen and not bad_rows.count:
            raise BadInput(f"{file} has no questions to pick from")
        choices = choose(topics, known, budget)
        candidates = [
            draft_candidate(leaked.removed_from(example), choice.selection)
            for choice in progress(choices, "drafts")
            for example in with_full_tier(
                [topics.changes.examples[choice.topic.id]], evaluator.evaluate
            )
        ]
        candidates = with_documents(candidates, corpus)
    if output:
        write_samples(output, candidates)
    if output_format is Format.JSONL:
        print_samples(candidates)
    else:
        print_rows(
            ["id", "type", "users", "traffic", "why", "question"],
            [
                [
                    *(sample.id, sample.question_type, why.users, f"{why.traffic_share:.1%}"),
                    *(", ".join(why.reasons), sample.question[:200]),
                ]
                for sample in candidates
                if (why := sample.selection)
            ],
        )
    is_exhausted = len(choices) < min(budget, topics.seen)
    rest = "; the others are paraphrases of these or of samples" if is_exhausted else ""
    say(f"{counted(len(choices), 'candidate')} from {counted(topics.seen, 'question')}{rest}")
    bad_rows.finish()


def _from_store(settings: Settings, reader: Reader) -> tuple[list[Known], Tombstones]:
    if not settings.has_database:
        return [], Tombstones()
    with closing(open_database(settings)) as database:
        with database.read() as connection:
            tombstones = load_tombstones(connection)
        return StoredKnown(database, reader).current(), tombstones


def _evaluated(
    rows: Iterable[tuple[Interaction, Evaluation | None]],
    redactor: Redactor,
    tombstones: Tombstones,
    screen: Callable[[list[Interaction]], list[Evaluation]],
) -> Iterator[list[Evaluation]]:
    """Redacted evaluations. The screen gives a bare interaction its type and a hint of failure."""
    redacted = ((redactor.interaction(asked), evaluation) for asked, evaluation in rows)
    kept = (
        row for row in redacted if not tombstones.cover(row[0].user, row[0].tenant, row[0].time)
    )
    for batch in batched(kept, _BATCH):
        bare = [asked for asked, evaluation in batch if evaluation is None]
        screened = iter(screen(bare) if bare else ())
        yield [
            evaluation.model_copy(update={"interaction": asked}) if evaluation else next(screened)
            for asked, evaluation in batch
        ]
