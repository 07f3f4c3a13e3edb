"""Reads an HTTP request's body within its limit."""

import gzip
import io
import json
import zlib
from typing import Any

from starlette.requests import ClientDisconnect, Request

from ragmeter.errors import BadInput
from ragmeter_logger.admission import require_few

MAX_JSON_BYTES = 16 << 20
# An exporter sends hundreds of spans at once, each of which may repeat the whole prompt.
MAX_TRACE_BYTES = 64 << 20


class Refused(BadInput):
    """Bad input that has an HTTP status of its own."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


async def read_body(request: Request, limit: int) -> bytes:
    too_large = Refused(413, f"the body is larger than the limit of {limit >> 20} MiB")
    encoding = request.headers.get("content-encoding", "identity").lower()
    if encoding not in ("identity", "gzip", "deflate"):
        raise Refused(415, "the Content-Encoding must be gzip or deflate, or absent")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    received = io.BytesIO()
    try:
        async for chunk in request.stream():
            if received.tell() + len(chunk) > limit:
                raise too_large
            received.write(chunk)
    except ClientDisconnect:
        raise BadInput("the sender left before the end of the body") from None
    body = _decompressed(received.getvalue(), encoding, limit + 1)
    if len(body) > limit:
        raise too_large
    return body


def _decompressed(body: bytes, encoding: str, most: int) -> bytes:
    try:
        if encoding == "gzip":
            return gzip.GzipFile(fileobj=io.BytesIO(body)).read(most)
        return zlib.decompressobj().decompress(body, most) if encoding == "deflate" else body
    except (OSError, EOFError, zlib.error):
        raise BadInput(f"the body is not valid {encoding}") from None


def json_items(body: bytes, list_name: str) -> list[Any]:
    """The body is one object, a list of them, or an object that has the list under its name."""
    # Unlike orjson, this parser takes NaN and lone surrogates, so only their item is refused.
    try:
        parsed = json.loads(body)
    except RecursionError:
        raise BadInput("the body is nested too deeply") from None
    except UnicodeDecodeError:
        raise BadInput("the body is not UTF-8") from None
    except ValueError as error:
        raise BadInput(f"the body is not JSON: {error}") from None
    if isinstance(parsed, dict):
        parsed = parsed.get(list_name, [parsed])
    if not isinstance(parsed, list):
        raise BadInput(f'the body must be an object, a list, or {{"{list_name}": [...]}}')
    require_few(len(parsed))
    return parsed
