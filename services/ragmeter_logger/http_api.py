"""The logger over HTTP: JSON and OTLP."""

import asyncio
from collections.abc import Awaitable, Callable

from google.protobuf.json_format import MessageToJson
from pydantic import SecretStr
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from ragmeter.errors import BadInput, Unavailable
from ragmeter.otlp import requests
from ragmeter.sdk.transport import FEEDBACK, INTERACTIONS
from ragmeter.serving.access import token_matches
from ragmeter_logger.admission import Batch
from ragmeter_logger.bodies import MAX_JSON_BYTES, MAX_TRACE_BYTES, Refused, json_items, read_body
from ragmeter_logger.intake import Intake

Endpoint = Callable[[Request], Awaitable[Response]]

_PROTOBUF, _JSON = "application/x-protobuf", "application/json"


def build_app(intake: Intake, token: SecretStr | None) -> Starlette:
    async def interactions(request: Request) -> Response:
        items = json_items(await read_body(request, MAX_JSON_BYTES), "interactions")
        return _reply(await intake.interactions(items))

    async def feedback(request: Request) -> Response:
        items = json_items(await read_body(request, MAX_JSON_BYTES), "feedback")
        return _reply(await intake.feedback(items))

    async def traces(request: Request) -> Response:
        media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        if media_type not in (_PROTOBUF, _JSON):
            raise Refused(415, f"the Content-Type must be {_PROTOBUF} or {_JSON}")
        decode = requests.from_json if media_type == _JSON else requests.from_protobuf
        export = await asyncio.to_thread(decode, await read_body(request, MAX_TRACE_BYTES))
        result = await intake.traces(export)
        body = MessageToJson(result) if media_type == _JSON else result.SerializeToString()
        return Response(body, media_type=media_type)

    def guarded(endpoint: Endpoint) -> Endpoint:
        async def call(request: Request) -> Response:
            try:
                _authorise(request, token)
                return await endpoint(request)
            except Exception as error:
                return JSONResponse({"error": intake.report(error)}, _status(error))

        return call

    routes = {INTERACTIONS: interactions, FEEDBACK: feedback, "/v1/traces": traces}
    return Starlette(
        routes=[Route(path, guarded(call), methods=["POST"]) for path, call in routes.items()]
    )


def _authorise(request: Request, token: SecretStr | None) -> None:
    if not token_matches(request.headers.get("authorization"), token):
        raise Refused(401, "the bearer token is missing or wrong: send access.send_token")
    # A browser adds Origin to every POST, and any page that it shows can reach loopback.
    if not token and "origin" in request.headers:
        raise Refused(403, "web pages may not send to a logger that has no access.send_token")


def _status(error: Exception) -> int:
    if isinstance(error, Refused):
        return error.status
    return 400 if isinstance(error, BadInput) else 503 if isinstance(error, Unavailable) else 500


def _reply(batch: Batch) -> Response:
    """422 if nothing was accepted, so that a sender of single items need not read the body."""
    refusals = [{"index": position, "reason": reason} for position, reason in batch.refusals]
    status = 422 if refusals and not batch.ids else 200
    return JSONResponse({"ids": batch.ids, "refusals": refusals}, status)
