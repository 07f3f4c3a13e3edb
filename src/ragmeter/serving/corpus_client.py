"""The corpus for a command or the console: the evaluator's if it has one loaded, else its own."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from ragmeter.inference import shared_models
from ragmeter.models.finding import Finding
from ragmeter.models.replay import Chunk
from ragmeter.retrieval.corpus import Corpus, Found, Origin, Query, Served
from ragmeter.retrieval.direct import DirectCorpus
from ragmeter.retrieval.location import shared_marker
from ragmeter.settings import Settings

if TYPE_CHECKING:
    from ragmeter.serving.remote_corpus import RemoteCorpus


@contextmanager
def open_corpus(settings: Settings) -> Iterator[Corpus]:
    """Loads nothing until it is used, and may stay open while the evaluator comes and goes."""
    with closing(_NearestCorpus(settings)) as corpus:
        yield corpus


class _NearestCorpus(Corpus):
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._direct = DirectCorpus(settings, shared_models(settings.models))
        self._marker = shared_marker(settings)
        self._remote: RemoteCorpus | None = None

    def exists(self) -> bool:
        return self._choose().exists()

    def explore(self, queries: Sequence[Query], limit: int) -> list[Found]:
        return self._choose().explore(queries, limit)

    def trace(self, served: Sequence[Served]) -> list[list[Origin]]:
        return self._choose().trace(served)

    def chunks(self, tenant: str | None = None) -> Iterator[Chunk]:
        return self._choose().chunks(tenant)

    def version(self) -> str:
        return self._choose().version()

    def check(self) -> list[Finding]:
        return self._choose().check()

    def close(self) -> None:
        self._direct.close()
        if self._remote:
            self._remote.close()

    def _choose(self) -> Corpus:
        if not self._evaluator_has_it():
            return self._direct
        if self._remote is None:
            from ragmeter.serving.remote_corpus import RemoteCorpus

            self._remote = RemoteCorpus(self._settings)
        return self._remote

    def _evaluator_has_it(self) -> bool:
        if not self._direct.exists():
            return self._settings.evaluator.address is not None
        if not self._marker.exists():
            return False
        try:
            with FileLock(self._marker, timeout=0):
                return False
        except Timeout:
            return True
