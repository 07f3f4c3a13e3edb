import os

import pytest

from tests.retrieval.backends import SERVER_VARIABLE, Backend

# `queries` runs the code for a server against local mode, which answers the same requests.
KINDS = ["local", "queries", *(["server"] if os.environ.get(SERVER_VARIABLE) else [])]


@pytest.fixture(params=KINDS)
def backend(request, tmp_path, monkeypatch):
    backend = Backend(request.param, tmp_path, monkeypatch)
    yield backend
    backend.clear()
