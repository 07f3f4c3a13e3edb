"""The options with which `run` and `calibrate` name their samples and the system under test."""

from collections.abc import Sequence
from typing import Annotated

import typer

from ragmeter.cli.output import say
from ragmeter.errors import BadInput
from ragmeter.experiments.selection import note_test_use
from ragmeter.experiments.systems import CIRCUMSTANCES, CorpusSystem, Endpoint, Function, System
from ragmeter.models.sample import Sample
from ragmeter.retrieval.corpus import Corpus, SearchMode
from ragmeter.settings import Settings

_USES_SHOWN = 5

DatasetArgument = Annotated[
    str,
    typer.Argument(help="A golden file, a BEIR folder, a released version, `latest` or `store`."),
]
UrlOption = Annotated[
    str | None, typer.Option("--url", help="Post each sample to this endpoint. Default: run.url.")
]
CallOption = Annotated[
    str | None,
    typer.Option("--call", metavar="MODULE:FUNCTION", help="Call this function with each sample."),
]
SearchOption = Annotated[
    SearchMode | None, typer.Option("--search", help="Ask Qdrant alone, with this kind of search.")
]


def open_system(
    settings: Settings,
    corpus: Corpus,
    url: str | None,
    call: str | None,
    search: SearchMode | None,
    usual_search: SearchMode,
) -> System:
    if sum(choice is not None for choice in (url, call, search)) > 1:
        raise BadInput("give only one of --url, --call and --search")
    if call is not None:
        return Function(call, settings.run)
    url = settings.run.url if url is None else url
    if url is not None and search is None:
        return Endpoint(url, settings.run)
    if not corpus.exists():
        raise BadInput(
            "there is nothing to ask: name your system with --url or --call, or give ragmeter a "
            "corpus with `ragmeter index` or corpus.collection"
        )
    return CorpusSystem(corpus, max(settings.run.cutoffs), search or usual_search)


def warn_of_unsent(system: System, samples: Sequence[Sample]) -> None:
    for field in CIRCUMSTANCES:
        count = sum(bool(getattr(sample, field)) for sample in samples)
        if count and field not in system.takes:
            say(f"warning: {count} samples have a {field}, which {system.name} does not take")


def announce_test_use(settings: Settings, samples: Sequence[Sample], system: System) -> int | None:
    """Records and shows it if the samples are of the test split. Returns which use this is."""
    uses = note_test_use(settings, samples, system.name)
    if uses:
        say(f"This is use {len(uses)} of the test split. Each one makes it a less fair test.")
    for use in uses[-_USES_SHOWN - 1 : -1]:
        say(f"  used on {use.time:%Y-%m-%d %H:%M} UTC for {use.system}")
    return len(uses) or None
