import random
from contextlib import ExitStack, closing

import pytest
from fastapi.testclient import TestClient
from prometheus_client import CollectorRegistry

from ragmeter.serving.corpus_client import open_corpus
from ragmeter.store.database import open_database
from ragmeter_console.app import create_app
from tests.support import require_program
from tests.support.evaluations import ago, make_evaluation


@pytest.fixture
def open_console():
    """Makes a client of the console's app, with the database as its `database`."""
    with ExitStack() as stack:

        def open_console(settings):
            database = stack.enter_context(closing(open_database(settings)))
            corpus = stack.enter_context(open_corpus(settings))
            app = create_app(settings, database, corpus, CollectorRegistry())
            client = TestClient(app, base_url=f"http://127.0.0.1:{settings.ports.console}")
            client.database = database
            return client

        yield open_console


@pytest.fixture
def console(open_console, settings):
    return open_console(settings)


@pytest.fixture(scope="session")
def regression():
    """Two types of traffic. From release v2 on, one tenant's comparisons are unfaithful."""
    draw = random.Random(0)
    evaluations = []
    for number in range(1500):
        kind, tenant = draw.choice(["comparison", "conditional"]), draw.choice(["acme", "globex"])
        release = "v2" if number >= 1200 else "v1"
        is_broken = (kind, tenant, release) == ("comparison", "acme", "v2")
        evaluations.append(
            make_evaluation(
                f"q{number}",
                faithful=draw.random() > (0.9 if is_broken else 0.05),
                time=ago(3000 - 2 * number),
                question_type=kind,
                release=release,
                interaction={"tenant": tenant},
            )
        )
    return evaluations


# Not for the session: while Playwright runs, no other test could start an event loop.
@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=require_program("chromium"))


@pytest.fixture
def browser_options():
    return {}


@pytest.fixture
def page(browser, browser_options):
    """A tab. The test fails on a script error, a CSP violation or a request to another host."""
    faults = []

    def check_request(request):
        if not request.url.startswith(("http://127.0.0.1:", "file:")):
            faults.append(request.url)

    def check_message(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    with browser.new_context(**browser_options) as context:
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", check_message)
        page.on("request", check_request)
        yield page
    assert faults == []
