"""Puts the pages and the API together, and turns errors into answers."""

import logging
from collections.abc import Awaitable, Callable

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CollectorRegistry
from starlette.exceptions import HTTPException

from ragmeter.errors import BadInput, RagmeterError, Unavailable, where_raised
from ragmeter.privacy import open_redactor, require_same_key
from ragmeter.retrieval.corpus import Corpus
from ragmeter.serving.http import add_probes
from ragmeter.settings import Settings
from ragmeter.store.database import Database
from ragmeter.store.samples import InvalidSample, StaleRevision, UnknownSample
from ragmeter_console import monitoring_api, monitoring_pages, review_api, review_pages
from ragmeter_console.context import NotFound
from ragmeter_console.guard import Guard, require_reviewers
from ragmeter_console.pages import error_page

log = logging.getLogger(__name__)

MAX_BODY_BYTES = 2 << 20
API = "/api/v1"
_STATUSES = (
    ((NotFound, UnknownSample), 404),
    (StaleRevision, 409),
    (BadInput, 422),
    (Unavailable, 503),
)


def create_app(
    settings: Settings, database: Database, corpus: Corpus, registry: CollectorRegistry
) -> FastAPI:
    require_reviewers(settings)
    redactor = open_redactor(settings)
    require_same_key(settings, redactor)
    # FastAPI's own documentation pages load their scripts from another site.
    app = FastAPI(
        title="ragmeter console",
        version="1",
        openapi_url=f"{API}/openapi.json",
        docs_url=None,
        redoc_url=None,
        max_body_size=MAX_BODY_BYTES,
    )
    app.state.shared = {
        "settings": settings,
        "database": database,
        "corpus": corpus,
        "redactor": redactor,
    }
    add_probes(app, settings, registry)
    for pages in (monitoring_pages, review_pages):
        app.include_router(pages.router, include_in_schema=False)
    for api in (monitoring_api, review_api):
        app.include_router(api.router, prefix=API)
    app.mount(
        "/static", StaticFiles(packages=[(__package__, "static"), ("ragmeter.reports", "static")])
    )
    for kind in (RagmeterError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _refuse)
    app.middleware("http")(_log_failures)
    app.add_middleware(Guard, settings=settings)
    return app


async def _log_failures(
    request: Request, call_next: Callable[[Request], Awaitable[Response]]
) -> Response:
    """The server's own traceback could quote a user's text."""
    try:
        return await call_next(request)
    except Exception as error:
        log.error("a request failed: %s", where_raised(error))
        return _refuse(request, HTTPException(500, "ragmeter failed: the console's log says where"))


def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    elif isinstance(error, RequestValidationError):
        problems = (
            f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:5]
        )
        status, message = 422, "; ".join(problems)
    else:
        status = next((code for kinds, code in _STATUSES if isinstance(error, kinds)), 500)
        message = str(error)
    if not request.url.path.startswith(API):
        return error_page(request, status, message)
    findings = error.findings if isinstance(error, InvalidSample) else []
    return JSONResponse({"error": message, "findings": [f.to_json() for f in findings]}, status)
