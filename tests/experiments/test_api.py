import asyncio
import re
from pathlib import Path

import pytest

import ragmeter
from tests.experiments.library import saved

FACT = "A refund takes 5 business days."
ROWS = [
    {"question": "How long is a refund?", "answer": FACT, "contexts": [FACT, "Shipping is free."]},
    {"question": "How long is a refund?", "answer": "A refund takes 90 days.", "contexts": [FACT]},
    {"question": "Is kim@example.org yours?", "answer": "I don't know.", "contexts": []},
]

pytestmark = pytest.mark.usefixtures("settings")


def test_it_agrees_with_the_command(cli, tmp_path):
    result = ragmeter.evaluate(ROWS)
    printed = cli("evaluate", saved(tmp_path / "rows.jsonl", ROWS), "--format", "jsonl").rows
    assert [(each.id, each.scores) for each in result] == [
        (row["id"], row.get("scores", {})) for row in printed
    ]
    assert (result.means["faithfulness"], result.statuses) == (0.5, {"scored": 2, "abstained": 1})


def test_every_kind_of_rows_gives_the_same_inside_an_event_loop():
    import datasets
    import pandas

    async def verdicts(rows, **options):
        return [each.faithful for each in ragmeter.evaluate(rows, tier="screen", **options)]

    frame = pandas.DataFrame(ROWS).assign(time=pandas.NaT, tenant=pandas.NA)
    ragas = datasets.Dataset.from_list(ROWS).rename_columns(
        {"question": "user_input", "answer": "response", "contexts": "retrieved_contexts"}
    )
    for rows in (iter(ROWS), frame, ragas, ragas.to_pandas()):
        assert asyncio.run(verdicts(rows)) == [True, False, None]
    renamed = frame.rename(columns={"question": "prompt"})
    assert asyncio.run(verdicts(renamed, columns={"question": "prompt"})) == [True, False, None]


def test_the_frame_keeps_the_index_and_no_score_is_not_a_number():
    import pandas

    frame = ragmeter.evaluate(pandas.DataFrame(ROWS, [7, 3, 5]), tier="screen").to_pandas()
    assert frame.loc[3, "unsupported_claims"] == ["A refund takes 90 days."]
    assert frame.loc[5, "faithfulness"] is pandas.NA
    assert "kim@" not in frame.loc[5, "question"]
    assert ragmeter.evaluate([]).to_pandas().empty


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([*ROWS, {"answer": "Yes."}], {}, "position 3: question: Field required"),
        (ROWS[0], {}, "list of dicts"),
        (["Why?"], {}, "not a dict"),
        (ROWS, {"tier": "deep"}, "screen, full"),
        (ROWS, {"metrics": ["truth"]}, "truth"),
        (ROWS, {"columns": {"question": "prompt"}}, "no column 'prompt'"),
    ],
)
def test_bad_input_is_named(rows, options, message):
    with pytest.raises(ValueError, match=message):
        ragmeter.evaluate(rows, **options)


def test_the_examples_in_the_docs_run():
    page = (Path(__file__).parents[2] / "docs/python.md").read_text()
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    names["test_answers_are_faithful"]()
    assert list(names["result"].to_pandas()["faithful"]) == [True, False]
