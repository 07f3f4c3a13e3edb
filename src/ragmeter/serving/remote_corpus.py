"""The corpus, read through the evaluator's gRPC service."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice

import grpc

from ragmeter.batching import batched
from ragmeter.errors import RagmeterError
from ragmeter.models.finding import Finding, Severity
from ragmeter.models.replay import Chunk
from ragmeter.models.wire import from_message, to_message
from ragmeter.proto import corpus_pb2, corpus_pb2_grpc, interaction_pb2
from ragmeter.retrieval.corpus import Corpus, Found, NoCorpus, Origin, Query, Served
from ragmeter.serving.rpc import open_channel, unavailable_as_error
from ragmeter.settings import Settings

_BATCH = 32
# The first call may wait for the evaluator to load the corpus and its embedder.
_TIMEOUT_SECONDS = 300


@contextmanager
def _errors() -> Iterator[None]:
    with unavailable_as_error():
        try:
            yield
        except grpc.RpcError as error:
            if error.code() == grpc.StatusCode.NOT_FOUND:
                raise NoCorpus from None
            raise


class RemoteCorpus(Corpus):
    def __init__(self, settings: Settings) -> None:
        token = settings.access.evaluator_token
        self._channel = open_channel(settings, settings.evaluator_address, token)
        self._stub = corpus_pb2_grpc.CorpusServiceStub(self._channel)

    def exists(self) -> bool:
        """True while the evaluator is down, so that the outage shows where the corpus is used."""
        try:
            with _errors():
                self._stub.Explore(corpus_pb2.ExploreRequest(limit=1), timeout=_TIMEOUT_SECONDS)
        except RagmeterError as error:
            return not isinstance(error, NoCorpus)
        return True

    def explore(self, queries: Sequence[Query], limit: int) -> list[Found]:
        found: list[Found] = []
        for batch in batched(queries, _BATCH):
            request = corpus_pb2.ExploreRequest(limit=limit)
            for query in batch:
                request.queries.add(
                    text=query.text,
                    tenant=query.tenant,
                    scope=query.scope,
                    vector=query.vector,
                    mode=f"SEARCH_MODE_{query.mode.upper()}",
                )
            with _errors():
                response = self._stub.Explore(request, timeout=_TIMEOUT_SECONDS)
            found += [from_message(each, Found) for each in response.found]
        return found

    def trace(self, served: Sequence[Served]) -> list[list[Origin]]:
        traced: list[list[Origin]] = []
        for batch in batched(served, _BATCH):
            request = corpus_pb2.TraceRequest()
            for each in batch:
                contexts = [to_message(one, interaction_pb2.Context) for one in each.contexts]
                request.served.add(contexts=contexts, tenant=each.tenant, scope=each.scope)
            with _errors():
                response = self._stub.Trace(request, timeout=_TIMEOUT_SECONDS)
            origins = (from_message(each, Origin) for each in response.origins)
            traced += [list(islice(origins, len(each.contexts))) for each in batch]
        return traced

    def chunks(self, tenant: str | None = None) -> Iterator[Chunk]:
        with _errors():
            for page in self._stub.ListChunks(corpus_pb2.ListChunksRequest(tenant=tenant)):
                yield from (from_message(chunk, Chunk) for chunk in page.chunks)

    def version(self) -> str:
        with _errors():
            request = corpus_pb2.GetVersionRequest()
            return self._stub.GetVersion(request, timeout=_TIMEOUT_SECONDS).version

    def check(self) -> list[Finding]:
        try:
            with _errors():
                request = corpus_pb2.CheckCorpusRequest()
                response = self._stub.CheckCorpus(request, timeout=_TIMEOUT_SECONDS)
        except RagmeterError as error:
            return [Finding(rule="corpus", severity=Severity.ERROR, message=str(error))]
        return [from_message(each, Finding) for each in response.findings]

    def close(self) -> None:
        self._channel.close()
