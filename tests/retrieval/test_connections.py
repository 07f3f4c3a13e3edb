"""The corpus beside other processes and servers: absent, busy, down, or in the evaluator."""

import asyncio
import json
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from pydantic import SecretStr

from ragmeter.errors import BadInput, Unavailable
from ragmeter.models.evaluation import Evaluation
from ragmeter.models.interaction import Context, Interaction
from ragmeter.retrieval.corpus import NoCorpus, NoTenant, Query, SearchMode, Served
from ragmeter.retrieval.direct import DirectCorpus
from ragmeter.retrieval.indexing import update_index
from ragmeter.retrieval.replay import Replayer
from ragmeter.retrieval.sources import Entry
from ragmeter.serving import corpus_client
from ragmeter.serving.remote_corpus import RemoteCorpus
from ragmeter.serving.rpc import grpc_server
from ragmeter.settings.retrieval import CorpusSettings
from ragmeter_evaluator import corpus_service
from tests.retrieval.backends import Backend, LetterModels, ids_of, letter_vectors

PAYLOADS = [{"id": "refunds", "text": "Refunds take 14 days."}, {"id": "x", "text": "Other"}]
WITHOUT_A_CORPUS = """
import sys
from ragmeter.models.evaluation import Evaluation
from ragmeter.models.interaction import Interaction
from ragmeter.retrieval.replay import Replayer
from ragmeter.serving.corpus_client import open_corpus
from ragmeter.settings import load_settings

asked = Interaction(question="Why?", tenant="acme", contexts=[{"id": "a"}])
evaluation = Evaluation(question_type="t", status="no_context", interaction=asked)
with open_corpus(load_settings()) as corpus:
    replayer = Replayer(load_settings(), corpus, None)
    assert replayer.resolve([asked]) == [(asked, [])]
    replayer.replay([evaluation])
print(evaluation.replay.status, *{"qdrant_client", "grpc", "openvino"} & set(sys.modules))
"""


@pytest.fixture
def local(tmp_path, monkeypatch):
    backend = Backend("local", tmp_path, monkeypatch)
    backend.fill(PAYLOADS)
    return backend


@contextmanager
def http_server(reply):
    """`reply(headers, body)` gives a status and a JSON answer."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, answer = reply(self.headers, json.loads(body or "{}"))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

        do_GET = do_POST

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_without_a_corpus_nothing_is_made_or_loaded(settings):
    done = subprocess.run([sys.executable, "-c", WITHOUT_A_CORPUS], capture_output=True, text=True)
    assert done.stdout.split() == ["no_corpus"], done.stderr
    assert not settings.home.exists()


def test_a_folder_is_read_while_its_app_has_it_open_and_is_left_as_it_was(local):
    def files():
        return {
            p: (p.read_bytes(), p.stat().st_mtime_ns)
            for p in local.folder.rglob("*")
            if p.is_file()
        }

    corpus = local.corpus()
    with local.client() as app:
        before = files()
        assert len(list(corpus.chunks())) == 2
        assert files() == before
        app.delete("docs", [1])
        assert len(list(corpus.chunks())) == 1


def test_a_wrong_or_damaged_folder_is_named(local):
    next(local.folder.rglob("*.sqlite")).write_text("not a database" * 100)
    assert "damaged" in local.corpus().check()[0].message
    local.clear()
    assert "not the folder" in local.corpus().check()[0].message
    assert not local.folder.exists()


def test_an_outage_is_counted_and_stops_nothing(settings):
    asked = Interaction(question="Why?", contexts=[{"id": "a"}])
    evaluation = Evaluation(question_type="t", status="no_context", interaction=asked)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        settings.corpus = CorpusSettings(url=url, collection="docs")
        replayer = Replayer(settings, DirectCorpus(settings, None), None)
        assert replayer.resolve([asked]) == [(asked, [])]
        replayer.replay([evaluation])
    assert (evaluation.replay.status, evaluation.diagnosis) == ("unavailable", "undetermined")
    assert evaluation.answerable is None


@pytest.mark.parametrize(
    ("status", "error"), [(403, BadInput), (400, BadInput), (503, Unavailable)]
)
def test_a_servers_refusal_says_whether_to_try_again(settings, status, error):
    with http_server(lambda headers, body: (status, {})) as url:
        settings.corpus = CorpusSettings(url=url, collection="docs")
        with pytest.raises(error, match=f"HTTP {status}"):
            DirectCorpus(settings, None).version()


def test_an_embeddings_endpoint(local):
    inputs = []

    def reply(headers, body):
        if headers["Authorization"] != "Bearer key":
            return 401, {}
        inputs.extend(body["input"])
        vectors = letter_vectors(body["input"], size=body["dimensions"]).tolist()
        return 200, {"data": [{"index": n, "embedding": v} for n, v in enumerate(vectors)][::-1]}

    queries = [Query(text, mode=SearchMode.DENSE) for text in ("Refunds take?", "Other")]
    with http_server(reply) as url:
        values = {"embedder": "large", "embeddings_url": url, "embeddings_dimensions": 64}
        corpus = local.corpus(embeddings_key="key", query_prefix="q: ", **values)
        assert list(map(ids_of, corpus.search(queries, 1))) == [["refunds"], ["x"]]
        (refused,) = local.corpus(**values).explore([Query("refunds")], 1)
    assert inputs == ["q: Refunds take?", "q: Other"]
    assert ("HTTP 401" in refused.problem, ids_of(refused.hits)) == (True, ["refunds"])


def test_commands_use_the_evaluators_corpus_while_it_runs(settings, monkeypatch):
    settings.access.evaluator_token = token = SecretStr("a long enough token")
    monkeypatch.setattr(corpus_client, "shared_models", lambda settings: None)
    direct = DirectCorpus(settings, LetterModels())
    served = [Served([Context(id="acme"), Context(id="zeta")], "acme"), Served([], "zeta")]

    def use():
        remote = RemoteCorpus(settings)
        assert not remote.exists()
        with pytest.raises(NoCorpus):
            remote.version()
        remote.close()
        assert not settings.home.exists()
        entries = [Entry(id=t, text=f"Refunds at {t}", tenant=t) for t in ("acme", "zeta")]
        update_index(settings, LetterModels(), entries)
        version = direct.version()
        # With no models of its own, it can search only through the evaluator.
        with corpus_client.open_corpus(settings) as corpus:
            queries = [Query("refunds", "acme"), Query("", "zeta", mode=SearchMode.DENSE)]
            assert corpus.explore(queries, 5) == direct.explore(queries, 5)
            assert corpus.trace(served) == direct.trace(served)
            assert [chunk.id for chunk in corpus.chunks("zeta")] == ["zeta"]
            assert (corpus.version(), corpus.check()) == (version, direct.check())
            with pytest.raises(NoTenant):
                corpus.search([Query("refunds")], 5)
            with pytest.raises(BadInput, match="from 1 to"):
                corpus.search(queries, 0)

    async def serve():
        def register(server):
            corpus_service.register(server, direct)

        async with grpc_server(settings, settings.ports.evaluator, token, register, []):
            await asyncio.to_thread(use)

    # Playwright may keep an event loop running on the main thread.
    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, serve()).result()
