"""Serves the evaluator's corpus to commands and the console."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import grpc
from filelock import FileLock, Timeout

from ragmeter.batching import batched
from ragmeter.models.interaction import Context
from ragmeter.models.wire import from_message, message_fields, to_message
from ragmeter.proto import corpus_pb2, corpus_pb2_grpc, replay_pb2
from ragmeter.retrieval.corpus import NoCorpus, Query, Served
from ragmeter.retrieval.direct import DirectCorpus
from ragmeter.retrieval.location import shared_marker
from ragmeter.serving.rpc import errors_as_status

SERVICE_NAME: str = corpus_pb2.DESCRIPTOR.services_by_name["CorpusService"].full_name
_PAGE = 200


def register(server: Any, corpus: DirectCorpus) -> str:
    """Adds the service and returns its name."""
    corpus_pb2_grpc.add_CorpusServiceServicer_to_server(_CorpusService(corpus), server)
    marker = FileLock(shared_marker(corpus.settings), timeout=0, thread_local=False)

    def announce() -> None:
        if not marker.is_locked:
            corpus.settings.make_home()
            with suppress(Timeout):  # A client is looking at it: the next read tries again.
                marker.acquire()

    if not corpus.settings.corpus.url:
        corpus.on_read = announce
        if corpus.exists():
            announce()
    return SERVICE_NAME


@contextmanager
def _statuses(context: Any) -> Iterator[None]:
    missing = None
    with errors_as_status(context):
        try:
            yield
        except NoCorpus as error:
            missing = str(error)
    if missing:
        context.abort(grpc.StatusCode.NOT_FOUND, missing)


class _CorpusService(corpus_pb2_grpc.CorpusServiceServicer):
    def __init__(self, corpus: DirectCorpus) -> None:
        self._corpus = corpus

    def Explore(
        self, request: corpus_pb2.ExploreRequest, context: Any
    ) -> corpus_pb2.ExploreResponse:
        response = corpus_pb2.ExploreResponse()
        with _statuses(context):
            # Protobuf leaves out an empty text.
            queries = [Query(**{"text": "", **message_fields(each)}) for each in request.queries]
            found = self._corpus.explore(queries, request.limit)
            response.found.extend(to_message(each, corpus_pb2.Found) for each in found)
        return response

    def Trace(self, request: corpus_pb2.TraceRequest, context: Any) -> corpus_pb2.TraceResponse:
        response = corpus_pb2.TraceResponse()
        with _statuses(context):
            served = [
                Served(
                    [from_message(c, Context) for c in each.contexts], each.tenant, dict(each.scope)
                )
                for each in request.served
            ]
            for origins in self._corpus.trace(served):
                response.origins.extend(to_message(each, corpus_pb2.Origin) for each in origins)
        return response

    def ListChunks(
        self, request: corpus_pb2.ListChunksRequest, context: Any
    ) -> Iterator[corpus_pb2.ListChunksResponse]:
        with _statuses(context):
            chunks = self._corpus.chunks(request.tenant or None)
            for page in batched((to_message(each, replay_pb2.Chunk) for each in chunks), _PAGE):
                yield corpus_pb2.ListChunksResponse(chunks=page)

    def GetVersion(
        self, request: corpus_pb2.GetVersionRequest, context: Any
    ) -> corpus_pb2.GetVersionResponse:
        response = corpus_pb2.GetVersionResponse()
        with _statuses(context):
            response.version = self._corpus.version()
        return response

    def CheckCorpus(
        self, request: corpus_pb2.CheckCorpusRequest, context: Any
    ) -> corpus_pb2.CheckCorpusResponse:
        findings = [to_message(each, corpus_pb2.Finding) for each in self._corpus.check()]
        return corpus_pb2.CheckCorpusResponse(findings=findings)
