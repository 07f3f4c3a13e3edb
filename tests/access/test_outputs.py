"""What ragmeter sends to Qdrant, and what it lets users' text do to a terminal."""

import pytest

from ragmeter.errors import BadInput
from ragmeter.retrieval.direct import DirectCorpus
from ragmeter.settings.retrieval import CorpusSettings
from tests.retrieval.test_connections import http_server
from tests.support.samples import write_rows


@pytest.mark.filterwarnings("ignore:Api key is used with an insecure connection")
def test_qdrant_gets_its_key_and_a_refusal_names_the_setting(settings):
    keys = []

    def refuse(headers, body):
        keys.append(headers["api-key"])
        return 401, {}

    with http_server(refuse) as url:
        settings.corpus = CorpusSettings(url=url, collection="docs", api_key="hunter2")
        with pytest.raises(BadInput, match=r"^Qdrant refused corpus.api_key \(HTTP 401\)$"):
            DirectCorpus(settings, None).version()
    assert keys == ["hunter2"]


def test_escape_codes_and_markup_reach_a_terminal_as_text(cli, tmp_path):
    row = {"id": "[red]a\x1b[2J\u202e", "question": "Why?", "answer": "So.", "contexts": ["So."]}
    outcome = cli("evaluate", write_rows(tmp_path / "\x1b[2J.jsonl", [row, {}]), "--tier", "screen")
    assert "[red]a" in outcome.stdout
    assert "[2J.jsonl, line 2" in outcome.stderr
    assert not {"\x1b", "\u202e"} & set(outcome.stdout + outcome.stderr)
