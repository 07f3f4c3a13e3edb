import json

import pytest
from filelock import FileLock
from hypothesis import given
from hypothesis import strategies as st

from ragmeter import inference
from ragmeter.retrieval.chunking import split_document
from ragmeter.retrieval.corpus import Query
from ragmeter.retrieval.direct import DirectCorpus
from tests.retrieval.backends import LetterModels, ids_of


@pytest.fixture
def corpus(settings, monkeypatch):
    monkeypatch.setattr(inference, "shared_models", lambda settings: LetterModels())
    return DirectCorpus(settings, LetterModels())


def write(path, *rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(row if isinstance(row, str) else json.dumps(row) for row in rows))
    return path


def row(id_, **fields):
    return {"id": id_, "text": f"About {id_}", **fields}


def stored(corpus):
    return sorted(chunk.id for chunk in corpus.chunks())


def test_a_file_is_mirrored_and_other_files_are_left_alone(cli, corpus, tmp_path):
    first = write(tmp_path / "first.jsonl", row("a"), row("b"))
    assert cli("index", first, write(tmp_path / "second.jsonl", row("c"))).exit_code == 0
    cli("index", write(first, row("d")), "--append")
    assert stored(corpus) == ["a", "b", "c", "d"]
    (counts,) = cli("index", write(first, row("a")), "--format", "jsonl").rows
    assert (counts["unchanged"], counts["deleted"], counts["embedded"]) == (1, 2, 0)
    assert stored(corpus) == ["a", "c"]
    cli("index", first, "--prune")
    assert stored(corpus) == ["a"]


def test_bad_input_deletes_nothing(cli, corpus, tmp_path):
    path = write(tmp_path / "corpus.jsonl", row("a"), row("b"))
    cli("index", path)
    result = cli("index", write(path, row("c"), row("c"), "{oops", {"id": "b"}, {"text": "x"}))
    assert result.exit_code == 2
    for cause in ("used by an earlier row", "line 3", "no `text`", "no `id`"):
        assert cause in result.stderr
    assert cli("index", write(path), "--rebuild").exit_code == 2
    assert cli("index", write(path, row("d"), "{oops"), "--rebuild").exit_code == 2
    assert cli("index", write(path, row("d")), write(tmp_path / "a.pdf", "")).exit_code == 2
    assert cli("index", "--delete", "unknown").exit_code == 2
    assert stored(corpus) == ["a", "b", "c"]


def test_columns_become_a_scope_and_tenants_stay_apart(cli, corpus, tmp_path):
    rows = (
        row("a", project="p1"),
        {"_id": "b", "page_content": "About b", "metadata": {"project": 2}},
    )
    path = write(tmp_path / "corpus.jsonl", *rows)
    for tenant in ("acme", "globex"):
        cli("index", path, "--tenant", tenant)
    cli("index", "--delete", "a", "--tenant", "globex")
    askers = [("acme", {"project": "p1"}), ("acme", {"project": "2"}), ("globex", {})]
    found = corpus.search([Query("about", *asker) for asker in askers], 5)
    assert list(map(ids_of, found)) == [["a"], ["b"], ["b"]]


def test_a_folder_of_documents(cli, corpus, tmp_path):
    docs = tmp_path / "docs"
    page = [
        "---",
        "layout: page",
        "---",
        "# Returns",
        "## Fees",
        "It is free.",
        "```",
        "# code",
        "```",
    ]
    write(docs / "help/returns.md", *page, "## C#", "No SDK.")
    write(docs / "배송.txt", "배송은 이틀 걸립니다.")
    write(docs / ".git/notes.md", "Hidden")
    write(docs / "scan.pdf", "")
    assert "scan.pdf" in cli("index", docs).stderr
    assert sorted((c.id, c.title, c.text) for c in corpus.chunks()) == [
        ("help/returns.md#1", "Returns > Fees", "It is free.\n```\n# code\n```"),
        ("help/returns.md#2", "Returns > C#", "No SDK."),
        ("배송.txt#1", None, "배송은 이틀 걸립니다."),
    ]
    clash = cli("index", write(tmp_path / "more/배송.txt", "다른 문서"))
    assert (clash.exit_code, "would both be" in clash.stderr) == (2, True)
    (docs / "배송.txt").write_bytes("배송".encode("cp949"))
    assert "--encoding" in cli("index", docs).stderr
    (docs / "배송.txt").unlink()
    write(docs / "help/returns.md", "Returns are free.")
    cli("index", docs)
    assert stored(corpus) == ["help/returns.md#1"]


def test_one_writer_at_a_time(cli, corpus, settings, tmp_path):
    with FileLock(settings.make_home() / "index.lock"):
        result = cli("index", write(tmp_path / "corpus.jsonl", row("a")))
    assert (result.exit_code, "another `ragmeter index`" in result.stderr) == (1, True)


@given(st.text("ab가. \n?", max_size=400), st.integers(10, 80))
def test_chunks_keep_every_character_and_fit_their_size(text, size):
    chunks = [chunk for _, chunk in split_document(text, size, is_markdown=False)]
    assert "".join("".join(chunks).split()) == "".join(text.split())
    assert all(chunk.strip() and len(chunk) <= size for chunk in chunks)


def test_a_misnamed_text_column_is_no_title_only_corpus(cli, corpus, tmp_path):
    path = write(tmp_path / "chunks.csv", "id,title,body,tenant", "a,Refunds,Within 30 days,acme ")
    refused = cli("index", path)
    assert (refused.exit_code, "--map text=COLUMN" in refused.stderr) == (2, True)
    assert cli("index", path, "--map", "text=body").exit_code == 0
    assert [(each.text, each.tenant) for each in corpus.chunks()] == [("Within 30 days", "acme")]


@pytest.mark.parametrize(
    ("pair", "fault"), [("tenant=orgg", "the column `orgg`"), ("tennant=org", "mean `tenant`")]
)
def test_a_misspelt_map_is_refused_before_a_chunk_is_written(
    cli, settings, monkeypatch, tmp_path, pair, fault
):
    models = LetterModels()
    monkeypatch.setattr(inference, "shared_models", lambda settings: models)
    path = write(tmp_path / "chunks.jsonl", *(row(f"c{n}", org="acme") for n in range(300)))
    refused = cli("index", path, "--map", pair)
    assert (refused.exit_code, fault in refused.stderr, models.embedded) == (2, True, [])


def test_map_may_name_a_key_for_scopes(cli, corpus, tmp_path):
    path = write(tmp_path / "chunks.jsonl", row("a", org="acme"))
    assert cli("index", path, "--map", "document_type=org").exit_code == 0


def test_a_chunk_may_be_a_title_alone(cli, corpus, tmp_path):
    path = write(tmp_path / "corpus.jsonl", row("a", title="Fees", text=""), row("b"))
    assert cli("index", path).exit_code == 0
    assert {each.title for each in corpus.chunks()} == {"Fees", None}
