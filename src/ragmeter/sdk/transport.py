"""Blocking calls to the logger over HTTP."""

# Sockets would import it on the sending thread, and a fork at that moment leaves it locked.
import encodings.idna  # noqa: F401
import http.client
import json
import os
import ssl
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from ragmeter.errors import BadInput, Unavailable
from ragmeter.sdk.encoding import encode

INTERACTIONS = "/v1/interactions"
FEEDBACK = "/v1/feedback"
# Under the 1 MB that common proxies allow by default. A larger item goes alone.
BATCH_BYTES = 512 << 10
BATCH_ITEMS = 1000
# The logger's limit is 1 MiB of protobuf, and JSON can take a few times that.
MAX_ITEM_BYTES = 8 << 20
TOO_LARGE = "it is larger than the limit of 1 MiB"

_TIMEOUT_SECONDS = 40


class Refusal(NamedTuple):
    position: int
    reason: str


class Receipt(NamedTuple):
    """The ids that Kafka now has, in order, and the items that were refused."""

    ids: list[str]
    refusals: list[Refusal]


class Transport:
    """Keeps no connection, so threads and forks may share it. Follows no proxy or redirect.

    What is not given comes from `RAGMETER_URL`, `RAGMETER_ACCESS__SEND_TOKEN` and
    `RAGMETER_ACCESS__CA_FILE`. Raises BadInput if the URL or the token is malformed.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        ca_file: str | os.PathLike[str] | None = None,
    ) -> None:
        variable = os.environ.get
        local = f"http://127.0.0.1:{variable('RAGMETER_PORTS__LOGGER') or 7410}"
        try:
            self._url = urlsplit(url or variable("RAGMETER_URL") or local)
            self._host, self._port = self._url.hostname or "", self._url.port
        except ValueError:
            self._host = ""
        if not self._host or self._url.scheme not in ("http", "https"):
            raise BadInput("the logger's URL must look like http://host:7410")
        self._ca_file = os.fspath(ca_file or variable("RAGMETER_ACCESS__CA_FILE") or "") or None
        self._headers = {"Content-Type": "application/json"}
        if token := (token or variable("RAGMETER_ACCESS__SEND_TOKEN") or "").strip():
            if not (token.isascii() and token.isprintable()):
                raise BadInput("the logger's token must be printable ASCII")
            self._headers["Authorization"] = f"Bearer {token}"

    def send(self, interactions: Iterable[Mapping[str, Any]]) -> Receipt:
        """Posts interactions, in as many requests as their size needs. Raises as `post` does."""
        receipt = Receipt([], [])
        batch: dict[int, bytes] = {}
        size = 0

        def post_batch() -> None:
            positions = list(batch)
            ids, refusals = self.post(INTERACTIONS, list(batch.values()))
            receipt.ids.extend(ids)
            receipt.refusals.extend(Refusal(positions[at], reason) for at, reason in refusals)
            batch.clear()

        for position, item in enumerate(map(encode, interactions)):
            if len(item) > MAX_ITEM_BYTES:
                receipt.refusals.append(Refusal(position, TOO_LARGE))
                continue
            if not fits(len(batch), size + len(item)):
                post_batch()
                size = 0
            batch[position] = item
            size += len(item)
        if batch:
            post_batch()
        receipt.refusals.sort()
        return receipt

    def post(self, path: str, items: Sequence[bytes]) -> Receipt:
        """One request. Raises Unavailable if it may work later, and BadInput if it never will."""
        logger = f"the logger at {self._url.scheme}://{self._url.netloc.rpartition('@')[2]}"
        try:
            status, body = self._request(path, b"[" + b",".join(items) + b"]")
        except ssl.SSLCertVerificationError as error:
            raise BadInput(
                f"{logger} has a certificate that is not trusted ({error.verify_message}): "
                "see RAGMETER_ACCESS__CA_FILE"
            ) from None
        except (OSError, http.client.HTTPException) as error:
            # This error holds the reply's raw bytes. Its subclass is a closed connection.
            is_garbled = type(error) is http.client.BadStatusLine
            cause = "the reply is not HTTP/1, as from a gRPC port" if is_garbled else error
            raise Unavailable(f"cannot reach {logger}: {cause}") from None
        try:
            reply = json.loads(body)
            if "refusals" in reply:
                refusals = [Refusal(each["index"], each["reason"]) for each in reply["refusals"]]
                return Receipt(reply.get("ids", []), refusals)
            reason = reply["error"]
        except (ValueError, LookupError, TypeError):
            reason = "the reply is not from ragmeter's logger"
        failure = Unavailable if status >= 500 or status in (408, 429) else BadInput
        raise failure(f"{logger} answered {status}: {reason}")

    def _request(self, path: str, body: bytes) -> tuple[int, bytes]:
        connection = (
            http.client.HTTPSConnection(
                self._host, self._port or 443, timeout=_TIMEOUT_SECONDS, context=_tls(self._ca_file)
            )
            if self._url.scheme == "https"
            else http.client.HTTPConnection(self._host, self._port or 80, _TIMEOUT_SECONDS)
        )
        try:
            connection.request("POST", self._url.path.rstrip("/") + path, body, self._headers)
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()


@cache
def _tls(ca_file: str | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise BadInput(f"cannot read the certificates in {ca_file}: {error}") from None


def fits(items_so_far: int, bytes_with_next: int) -> bool:
    """Whether one more item may join a batch."""
    return items_so_far == 0 or (items_so_far < BATCH_ITEMS and bytes_with_next <= BATCH_BYTES)
