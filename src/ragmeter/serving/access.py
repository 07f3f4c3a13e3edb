"""Who may call a service."""

import hmac
import socket
import ssl
from collections.abc import Iterator, Mapping
from ipaddress import ip_address

from pydantic import SecretStr

from ragmeter.errors import BadInput
from ragmeter.settings import Settings


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def require_credentials(
    settings: Settings, secret: SecretStr | Mapping[str, SecretStr] | None, setting_name: str
) -> None:
    """Refuses to listen beyond loopback without the secret."""
    if not secret and not is_loopback(settings.host):
        raise BadInput(
            f"to listen on {settings.host}, set `{setting_name}`: without it anyone who can reach "
            "this machine could use the service"
        )


def certificate_problems(settings: Settings) -> Iterator[str]:
    """gRPC and uvicorn would fail on these files without naming them."""
    access, context = settings.access, ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        if access.certificate_file:
            context.load_cert_chain(access.certificate_file, access.key_file, password="")
    except OSError as cause:
        yield f"access.certificate_file and key_file: {cause.strerror}"
    try:
        if access.ca_file:
            context.load_verify_locations(access.ca_file)
    except OSError as cause:
        yield f"access.ca_file: {cause.strerror}"


def require_certificates(settings: Settings) -> None:
    for problem in certificate_problems(settings):
        raise BadInput(f"cannot use {problem}")


def bearer(token: SecretStr) -> str:
    return f"Bearer {token.get_secret_value()}"


def token_matches(header: str | None, token: SecretStr | None) -> bool:
    """Whether an Authorization header holds the token. With no token set, any does."""
    return not token or hmac.compare_digest((header or "").encode(), bearer(token).encode())


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise BadInput(
            f"cannot listen on port {port} of {host}: {cause}. Stop the program that has it, "
            "or choose another port under [ports] in ragmeter.toml"
        ) from None


def is_listening(host: str, port: int) -> bool:
    try:
        socket.create_connection((host, port), timeout=5).close()
    except OSError:
        return False
    return True
