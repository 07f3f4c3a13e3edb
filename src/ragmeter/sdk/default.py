"""The process's own client, behind `ragmeter.log`."""

from collections.abc import Iterable
from typing import Any, Unpack

from ragmeter.errors import BadInput
from ragmeter.sdk.client import Client, FeedbackKind, Fields, new_id
from ragmeter.sdk.outbox import Stats, warn

# The last is current. Earlier ones stay so that `flush` also waits for what they hold.
_clients: list[Client] = []


def configure(url: str | None = None, token: str | None = None, **options: Any) -> None:
    """Sets up the client, with the arguments of `Client`. Without it, the environment does."""
    client = Client(url, token, **options)
    _clients[:] = [*(earlier for earlier in _clients if earlier.stats().pending), client]


def _current() -> Client | None:
    if not _clients:
        try:
            _clients.append(Client())
        except BadInput as error:
            warn("settings", f"nothing is logged: {error}")
            return None
    return _clients[-1]


def log(
    question: str,
    answer: str | None = None,
    contexts: Iterable[Any] | None = None,
    **fields: Unpack[Fields],
) -> str:
    """Queues an interaction and returns its id. Never waits for the logger, never raises."""
    client = _current()
    return client.log(question, answer, contexts, **fields) if client else new_id()


def feedback(
    interaction_id: str, kind: FeedbackKind, comment: str | None = None, *, app: str | None = None
) -> None:
    """Queues what happened after an answer. Give `app` if the call to `log` did."""
    if client := _current():
        client.feedback(interaction_id, kind, comment, app=app)


def flush(timeout: float = 10) -> bool:
    """Waits until all that was queued is sent or refused. False if the time ran out first."""
    return all(client.flush(timeout) for client in list(_clients))


def stats() -> Stats:
    """How many items were sent, are waiting, and were dropped."""
    return _clients[-1].stats() if _clients else Stats(0, 0, {})
