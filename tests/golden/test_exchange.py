"""Exports are read back by each project's own reader, and by `import`."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ragmeter.golden.export import Target, export
from ragmeter.golden.files import read_sample_file
from ragmeter.golden.trec import read_trec
from tests.support.evaluations import POLICY
from tests.support.samples import make_sample, write_rows

SAMPLES = [
    make_sample(
        "refund 1",
        '=1+1, "환불"은\n언제까지?',
        "refunds",
        relevance_scores={"refunds-1": 3, "old 1": 1},
        hard_negatives=["old 1"],
        evidence=[{"chunk_id": "refunds-1", "text": POLICY}, {"chunk_id": "old 1", "text": "Old."}],
        history=[{"role": "user", "content": "Hello"}],
        split="test",
    ),
    make_sample("b", split="validation"),
]
GRADES = {"refunds-1": 3, "old 1": 1}


@pytest.fixture
def exported(cli, tmp_path):
    def exported(target, name):
        source = write_rows(tmp_path / "golden.jsonl", SAMPLES)
        assert (
            cli("dataset", "export", source, "--to", target, "-o", tmp_path / name).exit_code == 0
        )
        return tmp_path / name

    return exported


@pytest.fixture
def imported(cli):
    return lambda *arguments: cli("dataset", "import", *arguments, "--format", "jsonl").rows


@pytest.mark.parametrize(
    ("target", "name"),
    [("jsonl", "a.jsonl"), ("csv", "a.csv"), ("ragas", "a.jsonl"), ("deepeval", "a.json")],
)
def test_an_export_loses_nothing(exported, target, name):
    assert read_sample_file(exported(target, name)) == SAMPLES


def test_ragas_reads_its_export_and_its_own_file_is_imported(exported, imported, tmp_path):
    from ragas import EvaluationDataset

    dataset = EvaluationDataset.from_jsonl(exported("ragas", "ragas.jsonl"))
    assert (dataset[0].user_input, dataset[0].reference) == (SAMPLES[0].question, "Thirty days.")
    assert dataset[0].reference_contexts == [POLICY]
    dataset.to_jsonl(tmp_path / "theirs.jsonl")
    first, _ = imported(tmp_path / "theirs.jsonl")
    assert (first["question"], first["evidence"][0]["text"]) == (SAMPLES[0].question, POLICY)
    assert first["review_status"] == "candidate"
    assert first["relevant_chunks"] == [first["evidence"][0]["chunk_id"]]


def test_deepeval_reads_its_export_and_its_own_file_is_imported(
    exported, imported, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)  # It keeps a folder where it runs.
    from deepeval.dataset import EvaluationDataset

    dataset = EvaluationDataset()
    dataset.add_goldens_from_json_file(str(exported("deepeval", "deepeval.json")))
    golden = dataset.goldens[0]
    assert (golden.input, golden.context) == (SAMPLES[0].question, [POLICY])
    first, _ = imported(dataset.save_as("json", str(tmp_path / "theirs")))
    assert (first["id"], first["reference_answer"]) == ("refund 1", "Thirty days.")


def test_beir_reads_its_export(exported, imported):
    from beir.datasets.data_loader import GenericDataLoader

    folder = exported("beir", "beir")
    corpus, queries, qrels = GenericDataLoader(str(folder)).load("test")
    assert (queries, qrels) == ({"refund 1": SAMPLES[0].question}, {"refund 1": GRADES})
    assert corpus["refunds-1"]["text"] == POLICY
    back = {row["id"]: row for row in imported(folder)}
    assert (back["refund 1"]["relevant_chunks"], back["b"]["split"]) == (
        ["refunds-1"],
        "validation",
    )
    assert back["refund 1"]["evidence"][0]["text"] == POLICY


def test_trec_eval_reads_its_export(exported, imported):
    import pytrec_eval

    folder = exported("trec", "trec")
    with (folder / "qrels.txt").open() as lines:
        assert pytrec_eval.parse_qrel(lines)["refund%201"] == {"refunds-1": 3, "old%201": 1}
    assert imported(folder)[0]["relevance_scores"] == GRADES


def test_binary_qrels_hold_the_answer_and_a_bad_line_is_named(cli, imported, tmp_path):
    qrels, topics = tmp_path / "qrels", tmp_path / "topics"
    topics.write_text("\ufeff7\tWhy is it so?\r\n\r\n")
    qrels.write_text("7 Q0 d1 1\n7\t0\td2\t0\n")
    (row,) = imported(qrels, "--topics", topics)
    assert (row["question"], row["relevance_scores"]) == ("Why is it so?", {"d1": 3, "d2": 0})
    qrels.write_text("7 0 d1 1\n7 0 d2 yes\n")
    assert "qrels, line 2" in cli("dataset", "import", qrels, "--topics", topics).stderr


def test_evidence_may_be_plain_quotes(tmp_path):
    rows = [{"question": "Why?", "evidence": each} for each in ("So.", ["So."], {"c1": "So."})]
    samples = read_sample_file(write_rows(tmp_path / "golden.jsonl", rows))
    assert [[each.text for each in sample.evidence] for sample in samples] == [["So."]] * 3
    assert len({sample.id for sample in samples}) == 3


names = st.text(st.characters(codec="utf-8"), min_size=1, max_size=8)


@given(id=names, grades=st.dictionaries(names, st.integers(0, 3), min_size=1, max_size=3))
def test_any_id_survives_trec(tmp_path, id, grades):
    sample = make_sample("a", "Why?", relevant_chunks=[], relevance_scores=grades)
    export([sample.model_copy(update={"id": id})], Target.TREC, tmp_path)
    (back,) = read_trec(tmp_path / "qrels.txt", tmp_path / "topics.tsv")
    assert (back.id, back.relevance_scores) == (id, grades)


def test_a_spreadsheet_is_read_as_people_type_it(cli, tmp_path):
    path = tmp_path / "golden.csv"
    path.write_text(
        "ID,Question,Question Type,Relevant Chunks,Split,Difficulty,Tenant\n"
        "1,Can I?,Single Hop Fact,a; b,Test,Easy ,acme \n"
        '2,Can you?,Billing,"[""a, b""]",dev,,Acme\n'
        '3,Can we?,Unanswerable,"a, b",train,,\n'
    )
    result = cli("dataset", "export", path)
    names = ("question_type", "relevant_chunks", "split", "difficulty", "tenant")
    assert [[row.get(name) for name in names] for row in result.rows] == [
        ["single_hop_fact", ["a", "b"], "test", "easy", "acme"],
        ["Billing", ["a, b"], "validation", None, "Acme"],
    ]
    assert result.exit_code == 2
    assert "relevant_chunks: a comma" in result.stderr
