"""Who may reach the console: the Host check, cross-site refusals and reviewers' credentials."""

import base64
import getpass
import hmac
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ragmeter.errors import BadInput
from ragmeter.serving.access import is_loopback, require_credentials
from ragmeter.settings import Settings

PROBES = ("/healthz", "/metrics")
READING_METHODS = ("GET", "HEAD")
SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Refuses what must not reach the routes, and tells them who asks, as `state.reviewer`."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._passwords = {
            name: password.get_secret_value().encode()
            for name, password in settings.access.reviewers.items()
        }
        self._public = urlsplit(settings.console_url)
        self._is_exposed = not is_loopback(settings.host)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(SECURITY_HEADERS)
                headers.setdefault("Cache-Control", "no-store")
            await send(message)

        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send_guarded)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        is_probe = scope["path"] in PROBES
        # Probes come under any name of the cluster's, and exposed metrics have their own token.
        if not (self._is_own_host(headers.get("host", "")) or (is_probe and self._is_exposed)):
            return PlainTextResponse(
                "Unknown Host header. To reach the console by this name, set access.console_url.",
                421,
            )
        if self._is_cross_site(scope["method"], headers):
            return PlainTextResponse("Cross-site requests are refused.", 403)
        if is_probe:
            return None
        reviewer = self._reviewer(headers.get("authorization", ""))
        if reviewer is None:
            challenge = {"WWW-Authenticate": 'Basic realm="ragmeter", charset="UTF-8"'}
            return PlainTextResponse("Sign in as one of access.reviewers.", 401, challenge)
        scope.setdefault("state", {})["reviewer"] = reviewer
        return None

    def _is_own_host(self, header: str) -> bool:
        try:
            host = urlsplit(f"//{header}").hostname or ""
            # DNS rebinding needs a name, so an exposed console answers on any of its addresses.
            return (
                is_loopback(host)
                or host == self._public.hostname
                or (self._is_exposed and bool(ip_address(host)))
            )
        except ValueError:
            return False

    def _is_cross_site(self, method: str, headers: Headers) -> bool:
        if method in READING_METHODS and headers.get("sec-fetch-mode") == "navigate":
            return False  # A link in an alert.
        if headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
            return True
        origin = headers.get("origin")
        own = (headers.get("host"), self._public.netloc)
        return origin is not None and origin.partition("://")[2] not in own

    def _reviewer(self, authorization: str) -> str | None:
        if not self._passwords:
            return getpass.getuser()
        scheme, _, encoded = authorization.partition(" ")
        try:
            name, _, password = base64.b64decode(encoded, validate=True).decode().partition(":")
        except ValueError:
            return None
        matches = hmac.compare_digest(password.encode(), self._passwords.get(name, b""))
        return name if matches and name in self._passwords and scheme.lower() == "basic" else None


def require_reviewers(settings: Settings) -> None:
    """Refuses settings under which someone on another machine could get in without a password."""
    reviewers = settings.access.reviewers
    if any(":" in name or not secret.get_secret_value() for name, secret in reviewers.items()):
        raise BadInput("each of access.reviewers needs a name without a colon, and a password")
    require_credentials(settings, reviewers, "access.reviewers")
    if not reviewers and not is_loopback(urlsplit(settings.console_url).hostname or ""):
        raise BadInput(
            "access.console_url says that people reach the console from other machines: "
            "set `access.reviewers`"
        )
