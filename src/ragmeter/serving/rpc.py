"""gRPC servers and channels, with TLS and a token."""

import json
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection
from pydantic import SecretStr

from ragmeter.errors import BadInput, RagmeterError, Unavailable, where_raised
from ragmeter.serving.access import bearer, listen, token_matches
from ragmeter.settings import Settings

MAX_CALL_BYTES = 64 << 20

_SIZES = [("grpc.max_receive_message_length", MAX_CALL_BYTES)]
_CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", -1),
    ("grpc.service_config", json.dumps({"loadBalancingConfig": [{"round_robin": {}}]})),
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 2000),
    # A proxy from the environment would see users' text.
    ("grpc.enable_http_proxy", 0),
    # Finds a server that hangs or is gone, in the middle of a long call.
    ("grpc.keepalive_time_ms", 20_000),
    ("grpc.http2.max_pings_without_data", 0),
]
_SERVER_OPTIONS = [
    *_SIZES,
    ("grpc.so_reuseport", 0),
    ("grpc.http2.min_ping_interval_without_data_ms", 10_000),
    # Clients look a name up again only when they reconnect: that is how they find new replicas.
    ("grpc.max_connection_age_ms", 300_000),
]


class _RequireToken(grpc.aio.ServerInterceptor):
    def __init__(self, token: SecretStr | None) -> None:
        self._token = token

    async def intercept_service(
        self, continuation: Callable[[Any], Awaitable[Any]], handler_call_details: Any
    ) -> Any:
        header = dict(handler_call_details.invocation_metadata or ()).get("authorization")
        is_probe = handler_call_details.method.startswith(f"/{health.SERVICE_NAME}/")
        if is_probe or token_matches(header, self._token):
            return await continuation(handler_call_details)
        return grpc.unary_unary_rpc_method_handler(_refuse)


async def _refuse(request: bytes, context: Any) -> None:
    await context.abort(grpc.StatusCode.UNAUTHENTICATED, "the bearer token is missing or wrong")


@asynccontextmanager
async def grpc_server(
    settings: Settings,
    port: int,
    token: SecretStr | None,
    register: Callable[[Any], object],
    service_names: Sequence[str],
) -> AsyncIterator[grpc.aio.Server]:
    """`register` adds the servicers. A method that is not a coroutine runs on a thread."""
    listen(settings.host, port).close()  # gRPC would not say why a port fails.
    server = grpc.aio.server(
        ThreadPoolExecutor(8), interceptors=[_RequireToken(token)], options=_SERVER_OPTIONS
    )
    register(server)
    probe = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(probe, server)
    for name in service_names:
        await probe.set(name, health_pb2.HealthCheckResponse.SERVING)
    names = [*service_names, health.SERVICE_NAME, reflection.SERVICE_NAME]
    reflection.enable_server_reflection(names, server)
    address = f"[{settings.host}]:{port}" if ":" in settings.host else f"{settings.host}:{port}"
    chain, key = settings.access.certificate_file, settings.access.key_file
    if chain:
        pair = ((key or chain).read_bytes(), chain.read_bytes())
        server.add_secure_port(address, grpc.ssl_server_credentials([pair]))
    else:
        server.add_insecure_port(address)
    await server.start()
    try:
        yield server
    finally:
        await server.stop(grace=3)


@contextmanager
def errors_as_status(context: Any) -> Iterator[None]:
    """Wraps the body of a servicer's plain method. `unavailable_as_error` undoes it."""
    try:
        yield
    except BadInput as error:
        context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))
    except Unavailable as error:
        context.abort(grpc.StatusCode.UNAVAILABLE, str(error))
    except Exception as error:
        context.abort(grpc.StatusCode.INTERNAL, where_raised(error))


class _SendToken(grpc.UnaryUnaryClientInterceptor, grpc.UnaryStreamClientInterceptor):
    def __init__(self, token: SecretStr) -> None:
        self._metadata = [("authorization", bearer(token))]

    def intercept_unary_unary(
        self, continuation: Any, client_call_details: Any, request: Any
    ) -> Any:
        return continuation(client_call_details._replace(metadata=self._metadata), request)

    intercept_unary_stream = intercept_unary_unary


def open_channel(settings: Settings, address: str, token: SecretStr | None) -> grpc.Channel:
    """Calls are spread over every address of the target. TLS is on if any certificate is set."""
    access = settings.access
    if access.certificate_file or access.ca_file:
        trusted = grpc.ssl_channel_credentials(
            access.ca_file.read_bytes() if access.ca_file else None
        )
        channel = grpc.secure_channel(address, trusted, _CHANNEL_OPTIONS)
    else:
        channel = grpc.insecure_channel(address, _CHANNEL_OPTIONS)
    return grpc.intercept_channel(channel, _SendToken(token)) if token else channel


@contextmanager
def unavailable_as_error(service: str = "the evaluator") -> Iterator[None]:
    """Turns a failed call into the error that says whether to try again."""
    try:
        yield
    except grpc.RpcError as error:
        code, details = error.code(), error.details()
        if code in (grpc.StatusCode.INVALID_ARGUMENT, grpc.StatusCode.RESOURCE_EXHAUSTED):
            raise BadInput(details) from None
        if code in (grpc.StatusCode.INTERNAL, grpc.StatusCode.UNKNOWN):
            raise RagmeterError(f"{service} failed: {details}") from None
        raise Unavailable(f"{service} is unavailable: {details}") from None


def is_serving(settings: Settings, address: str) -> bool:
    with open_channel(settings, address, None) as channel:
        stub: Any = health_pb2_grpc.HealthStub(channel)
        try:
            reply = stub.Check(health_pb2.HealthCheckRequest(), timeout=2)
        except grpc.RpcError:
            return False
    return bool(reply.status == health_pb2.HealthCheckResponse.SERVING)
