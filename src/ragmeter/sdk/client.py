"""The calls that an app makes."""

import os
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any, Literal, TypedDict, Unpack

from ragmeter.sdk.encoding import as_contexts, as_history, encode
from ragmeter.sdk.outbox import Outbox, Stats, warn
from ragmeter.sdk.traffic import RUN, is_run
from ragmeter.sdk.transport import FEEDBACK, INTERACTIONS, Transport

FeedbackKind = Literal["thumbs_up", "thumbs_down", "handoff"]


class Fields(TypedDict, total=False):
    """An interaction's optional fields, as docs/connecting.md describes them."""

    id: str | None
    time: datetime | str | None
    app: str | None
    release: str | None
    tenant: str | None
    user: str | None
    scope: Mapping[str, Any] | None
    history: Iterable[Any] | None
    reference_answer: str | None
    question_type: str | None
    retrieval_query: str | None
    query_vector: Iterable[float] | None
    latency_seconds: float | None
    input_tokens: int | None
    output_tokens: int | None
    metadata: Mapping[str, Any] | None
    traffic: str | None
    # Those of the request being answered, which say whether `ragmeter run` sent it.
    request_headers: Mapping[str, str] | None


class Client:
    """Sends in the background. Safe in threads, in coroutines and across a fork.

    `url`, `token` and `ca_file` are those of `Transport`. `app` and `release` are defaults for
    every interaction, and themselves default to `RAGMETER_APP` and `RAGMETER_RELEASE`.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        ca_file: str | os.PathLike[str] | None = None,
        app: str | None = None,
        release: str | None = None,
        buffer_bytes: int = 64 << 20,
    ) -> None:
        self._outbox = Outbox(Transport(url, token, ca_file), buffer_bytes)
        self._app = app or os.environ.get("RAGMETER_APP")
        self._release = release or os.environ.get("RAGMETER_RELEASE")

    def log(
        self,
        question: str,
        answer: str | None = None,
        contexts: Iterable[Any] | None = None,
        **fields: Unpack[Fields],
    ) -> str:
        """Queues an interaction and returns its id. Never waits for the logger, never raises."""
        interaction_id = new_id() if fields.get("id") in (None, "") else str(fields["id"])
        try:
            if unknown := fields.keys() - Fields.__optional_keys__:
                warn("unknown", f"log() has no field {min(unknown)}: put your own under metadata")
            record: dict[str, Any] = {key: fields.get(key) for key in fields.keys() - unknown}
            if is_run(record.pop("request_headers", None)):
                record["traffic"] = RUN
            if history := fields.get("history"):
                record["history"] = as_history(history)
            record.update(
                id=interaction_id,
                time=fields.get("time") or datetime.now(UTC).isoformat(),
                app=fields.get("app") or self._app,
                release=fields.get("release") or self._release,
                question=question,
                answer=answer,
                contexts=None if contexts is None else as_contexts(contexts),
            )
            self._outbox.put(INTERACTIONS, encode(record))
        except Exception as error:
            self._drop(error)
        return interaction_id

    def feedback(
        self,
        interaction_id: str,
        kind: FeedbackKind,
        comment: str | None = None,
        *,
        app: str | None = None,
    ) -> None:
        """Queues what happened after an answer. Give `app` if the call to `log` did."""
        record = {
            "interaction_id": interaction_id,
            "app": app or self._app,
            "kind": kind,
            "comment": comment,
            "time": datetime.now(UTC),
        }
        try:
            self._outbox.put(FEEDBACK, encode(record))
        except Exception as error:
            self._drop(error)

    def flush(self, timeout: float = 10) -> bool:
        """Waits until all that was queued is sent or refused. False if the time ran out first."""
        return self._outbox.flush(timeout)

    def stats(self) -> Stats:
        return self._outbox.stats()

    def _drop(self, error: Exception) -> None:
        # The error's own message could quote a user's text.
        self._outbox.drop("invalid", f"it could not be queued as JSON ({type(error).__name__})")


def new_id() -> str:
    return os.urandom(16).hex()
