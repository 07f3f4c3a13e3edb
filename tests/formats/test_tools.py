"""Files as pandas, Hugging Face, Ragas and DeepEval really save them."""

from datetime import UTC, datetime

import pandas as pd
import pyarrow
import pytest

from ragmeter.errors import BadInput
from ragmeter.formats import read_records, read_rows, to_record
from ragmeter.models.interaction import Interaction

ROWS = [
    {
        "question": 'Is it "free", or $5?',
        "answer": "It's $5.\nPay by card.",
        "contexts": ['Shipping costs $5; it\'s "flat".', "Cards:\n- Visa\n- C:\\cash"],
        "reference_answer": "$5",
    },
    {
        "question": "환불은 언제 되나요?",
        "answer": "7일 걸립니다.",
        "contexts": ["환불은 7일 걸립니다."],
        "reference_answer": "7일",
    },
]
DETAILED = [
    ROWS[0]
    | {
        "id": "q-1",
        "time": datetime(2027, 1, 2, 9, 30, tzinfo=UTC),
        "user": 17,
        "contexts": [{"id": "a", "text": "It's 5.", "score": 0.5}, {"id": "b", "text": "B"}],
        "history": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yes?"}],
        "input_tokens": 800,
        "query_vector": [0.5, -1.0, 0.0],
    },
    ROWS[1] | {"id": "q-2", "contexts": []},
]


def read(path):
    return list(read_records(path, Interaction))


def records(rows):
    return [Interaction(**row) for row in rows]


@pytest.mark.parametrize("rows", [ROWS, DETAILED], ids=["plain", "detailed"])
def test_pandas(tmp_path, rows):
    frame = pd.DataFrame(rows)
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_csv(tmp_path / "a.csv")
    frame.to_csv(tmp_path / "b.csv.gz", sep=";", decimal=",", index=False, encoding="utf-8-sig")
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True, date_format="iso")
    for orient in ("columns", "records", "split", "table", "index"):
        frame.to_json(tmp_path / f"{orient}.json", orient=orient, date_format="iso")
    # Its lists are now NumPy's arrays, which print another way.
    arrays = pd.read_parquet(tmp_path / "a.parquet")
    arrays.to_csv(tmp_path / "arrays.tsv", sep="\t")
    for path in tmp_path.iterdir():
        keyed = [{"id": at} if path.stem == "index" else {} for at in range(2)]
        expected = records(key | row for key, row in zip(keyed, rows, strict=True))
        assert read(path) == expected, path.name
    for table in (arrays, frame.convert_dtypes()):
        assert [to_record(row, Interaction) for _, row in table.iterrows()] == records(rows)


def test_hugging_face(tmp_path):
    from datasets import Dataset

    # The second has the shape of `Sequence({...})`.
    passages = [{"id": ["a", "b"][: len(row["contexts"])], "text": row["contexts"]} for row in ROWS]
    columnar = [row | {"contexts": each} for row, each in zip(ROWS, passages, strict=True)]
    for rows, ids in ((ROWS, [None, None]), (columnar, ["a", "b"])):
        dataset = Dataset.from_list(rows)
        dataset.to_json(tmp_path / "lines.json")
        dataset.to_json(tmp_path / "list.json", lines=False)
        dataset.to_csv(tmp_path / "a.csv")
        dataset.to_parquet(tmp_path / "a.parquet")
        for path in tmp_path.iterdir():
            first, second = read(path)
            assert [each.id for each in first.contexts] == ids, path.name
            for context in (*first.contexts, *second.contexts):
                context.id = None
            assert [first, second] == records(ROWS), path.name


def test_ragas(tmp_path):
    from ragas import EvaluationDataset

    names = ("user_input", "response", "retrieved_contexts", "reference")
    samples = [dict(zip(names, row.values(), strict=True)) for row in ROWS]
    samples[0]["retrieved_context_ids"], samples[1]["retrieved_context_ids"] = [], [7]
    dataset = EvaluationDataset.from_list(samples)
    dataset.to_csv(tmp_path / "a.csv")
    dataset.to_jsonl(tmp_path / "a.jsonl")
    dataset.to_pandas().to_csv(tmp_path / "frame.csv")
    dataset.to_hf_dataset().to_parquet(tmp_path / "a.parquet")
    expected = records(ROWS)
    expected[1].contexts[0].id = "7"
    for path in tmp_path.iterdir():
        assert read(path) == expected, path.name


def test_old_ragas_has_a_list_of_ground_truths(tmp_path):
    pd.DataFrame({"question": ["Why?"], "ground_truths": [["So.", "Or so."]]}).to_csv(
        tmp_path / "a.csv"
    )
    assert read(tmp_path / "a.csv")[0].reference_answer == "So.\nOr so."


@pytest.mark.parametrize("form", ["json", "jsonl", "csv"])
def test_deepeval(tmp_path, monkeypatch, form):
    monkeypatch.chdir(tmp_path)
    from deepeval.dataset import EvaluationDataset, Golden
    from deepeval.test_case import RetrievedContextData

    def saved(rows):
        names = ("input", "actual_output", "retrieval_context", "expected_output")
        goldens = [Golden(**dict(zip(names, row.values(), strict=True))) for row in rows]
        EvaluationDataset(goldens).save_as(form, str(tmp_path), "saved")
        return read(tmp_path / f"saved.{form}")

    assert saved(ROWS) == records(ROWS)
    (sourced,) = saved([ROWS[0] | {"contexts": [RetrievedContextData(source="a.md", context="A")]}])
    assert [(each.document_id, each.text) for each in sourced.contexts] == [("a.md", "A")]
    table = [ROWS[0] | {"contexts": ["| plan | price |", "Prices are monthly."]}]
    if form == "json":
        assert saved(table) == records(table)
    else:
        with pytest.raises(BadInput, match=r"line \d: retrieval_context: a `\|` could divide"):
            saved(table)


def test_a_parquet_file_of_one_row_group_streams(tmp_path):
    path = tmp_path / "large.parquet"
    questions = [f"{number} " * 500 for number in range(10_000, 20_000)]
    pd.DataFrame({"question": questions}).to_parquet(path, compression=None)
    before = pyarrow.total_allocated_bytes()
    held = [pyarrow.total_allocated_bytes() - before for _ in read_rows(path)]
    assert len(held) == len(questions)
    assert max(held) < path.stat().st_size / 2
