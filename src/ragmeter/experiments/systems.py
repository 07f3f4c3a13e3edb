"""The systems that a run can question: an endpoint, a Python function, or the corpus alone."""

import asyncio
import inspect
import pkgutil
import secrets
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, Protocol

import httpx
import orjson

from ragmeter.batching import batched
from ragmeter.errors import BadInput
from ragmeter.experiments.replies import (
    Attempt,
    FailedCall,
    asked,
    fill,
    placeholders,
    read_reply,
    request_values,
)
from ragmeter.llm.posting import (
    LONGEST_PAUSE_SECONDS,
    describe_failure,
    open_client,
    pause_seconds,
    post_json,
)
from ragmeter.models.interaction import Context
from ragmeter.models.replay import Hit
from ragmeter.models.sample import Sample
from ragmeter.retrieval.corpus import Corpus, Found, Query, SearchMode
from ragmeter.scoring.usefulness import standalone_question
from ragmeter.sdk.traffic import HEADER, RUN, run_traffic
from ragmeter.settings.experiments import RunSettings

Attempts = Generator[Attempt, None, None]

CIRCUMSTANCES = ("tenant", "scope", "history")
_RATE_LIMIT_RETRIES = 4
_QUERIES_A_BATCH = 32


class System(Protocol):
    name: str
    # The sample's fields that reach the system.
    takes: set[str]

    def attempts(self, samples: Sequence[Sample]) -> Attempts:
        """One for each sample, as each ends. To close the generator cancels the calls not begun."""


class CorpusSystem:
    """Raises what the corpus raises: Qdrant being down says nothing about a retriever."""

    def __init__(self, corpus: Corpus, depth: int, mode: SearchMode = SearchMode.HYBRID) -> None:
        self.name = f"Qdrant ({mode})"
        self.takes = set(CIRCUMSTANCES)
        self._corpus = corpus
        self._depth = depth
        self._mode = mode

    def attempts(self, samples: Sequence[Sample]) -> Attempts:
        for number, batch in enumerate(batched(samples, _QUERIES_A_BATCH)):
            questions = [asked(sample) for sample in batch]
            queries = [
                Query(standalone_question(each), each.tenant, each.scope, mode=self._mode)
                for each in questions
            ]
            if not number:  # Loading the embedder and the index is no query's latency.
                self._corpus.search(queries[:1], 1)
            started = time.perf_counter()
            results = [self._hits(found) for found in self._corpus.explore(queries, self._depth)]
            seconds = (time.perf_counter() - started) / len(batch)
            for sample, question, hits in zip(batch, questions, results, strict=True):
                contexts = [
                    Context.model_construct(
                        id=hit.chunk.id,
                        document_id=hit.chunk.document_id,
                        text=hit.chunk.text,
                        score=hit.score,
                    )
                    for hit in hits
                ]
                found = {"contexts": contexts, "latency_seconds": seconds}
                yield Attempt(sample, question.model_copy(update=found))

    def _hits(self, found: Found) -> list[Hit]:
        """With the search's own scores, where there is nothing to fuse."""
        fused = found.complete_hits()
        alone = {SearchMode.DENSE: found.dense, SearchMode.LEXICAL: found.lexical}
        return alone.get(self._mode, fused)


class _CalledSystem(ABC):
    def __init__(self, settings: RunSettings) -> None:
        self._settings = settings

    def attempts(self, samples: Sequence[Sample]) -> Attempts:
        pool = ThreadPoolExecutor(self._settings.concurrency)
        try:
            for call in as_completed([pool.submit(self._attempt, sample) for sample in samples]):
                yield call.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _attempt(self, sample: Sample) -> Attempt:
        question = asked(sample)
        try:
            reply, seconds = self._call(request_values(sample))
            return Attempt(sample, read_reply(question, reply, self._settings.reply, seconds))
        except FailedCall as failure:
            return Attempt(sample, question, str(failure))

    @abstractmethod
    def _call(self, values: dict[str, Any]) -> tuple[Any, float]:
        """The reply and the seconds that it took. Raises FailedCall."""


class Endpoint(_CalledSystem):
    def __init__(self, url: str, settings: RunSettings) -> None:
        super().__init__(settings)
        headers = {name: value.get_secret_value() for name, value in settings.headers.items()}
        self._client = open_client(url, {**headers, HEADER: RUN})
        self._url = url
        self.name = str(httpx.URL(url).copy_with(userinfo=b"", query=None, fragment=None))
        self.takes = placeholders(settings.request)
        if "messages" in self.takes:
            self.takes |= {"question", "history"}
        if "question" not in self.takes:
            raise BadInput("run.request must hold {question} or {messages}")

    def _call(self, values: dict[str, Any]) -> tuple[Any, float]:
        body = fill(self._settings.request, values)
        for attempt in range(_RATE_LIMIT_RETRIES + 1):
            # OpenTelemetry copies the trace state onto the app's spans, which marks those too.
            trace = {
                "traceparent": f"00-{secrets.token_hex(16)}-{secrets.token_hex(8)}-01",
                "tracestate": f"ragmeter={RUN}",
            }
            started = time.perf_counter()
            try:
                reply = post_json(
                    self._client, self._url, body, self._settings.timeout_seconds, trace
                )
            except httpx.HTTPError as error:
                raise FailedCall(describe_failure(error)) from None
            seconds = time.perf_counter() - started
            # Only a rate limit is the run's own doing. Any other failure would reach a user too.
            if reply.status != httpx.codes.TOO_MANY_REQUESTS or attempt == _RATE_LIMIT_RETRIES:
                break
            time.sleep(min(pause_seconds(attempt, reply.retry_after), LONGEST_PAUSE_SECONDS))
        if not httpx.codes.is_success(reply.status):
            raise FailedCall(f"HTTP {reply.status}")
        try:
            return orjson.loads(reply.body), seconds
        except orjson.JSONDecodeError:
            raise FailedCall("the reply is not JSON") from None


class Function(_CalledSystem):
    """Called with the question, and with each other value that it has a parameter for."""

    def __init__(self, name: str, settings: RunSettings) -> None:
        super().__init__(settings)
        self.name = name
        self._function = _import(name)
        parameters = list(inspect.signature(self._function).parameters.values())
        self.takes = {parameter.name for parameter in parameters[1:]}
        if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
            self.takes |= set(CIRCUMSTANCES)
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def attempts(self, samples: Sequence[Sample]) -> Attempts:
        with redirect_stdout(sys.stderr):  # The function's prints must not mix with the rows.
            yield from super().attempts(samples)

    def _call(self, values: dict[str, Any]) -> tuple[Any, float]:
        keywords = {name: value for name, value in values.items() if name in self.takes}
        outcome: Future[Any] = Future()

        def call() -> None:
            try:
                with run_traffic():
                    reply = self._function(values["question"], **keywords)
                    if inspect.isawaitable(reply):
                        reply = asyncio.run_coroutine_threadsafe(_wait(reply), self._loop).result()
                outcome.set_result(reply)
            except BaseException as error:
                outcome.set_exception(FailedCall(f"{type(error).__name__}: {error}"))

        started = time.perf_counter()
        # A call that hangs cannot be stopped, only left behind.
        threading.Thread(target=call, daemon=True).start()
        try:
            return outcome.result(self._settings.timeout_seconds), time.perf_counter() - started
        except TimeoutError:
            raise FailedCall("no reply in time") from None


async def _wait(reply: Awaitable[Any]) -> Any:
    return await reply


def _import(name: str) -> Callable[..., Any]:
    sys.path.insert(0, str(Path.cwd()))
    try:
        with redirect_stdout(sys.stderr):
            function: Callable[..., Any] = pkgutil.resolve_name(name)
    except Exception as error:
        raise BadInput(
            f"cannot import {name} (write it as package.module:function): "
            f"{type(error).__name__}: {error}"
        ) from None
    if not callable(function):
        raise BadInput(f"{name} is not a function: write it as package.module:function")
    return function
