from collections import Counter

import pytest

from ragmeter.demo import app
from ragmeter.demo.questions import golden_samples
from ragmeter.demo.stage import DRIFT
from ragmeter.demo.story import HEALTHY_TRAFFIC, LATER_TRAFFIC


def ask(desk, sample):
    return desk.ask(sample.question, [turn.to_json() for turn in sample.history])


def test_v1_is_right_and_v2_is_wrong_on_comparisons_alone():
    for sample in [*HEALTHY_TRAFFIC, *LATER_TRAFFIC]:
        first, second = ask(app.v1, sample), ask(app.v2, sample)
        assert first.answer == sample.reference_answer
        assert first.contexts == second.contexts
        assert (first.answer != second.answer) == (sample.question_type == "comparison"), sample.id


def test_every_type_has_a_baseline_before_the_bad_release():
    types = Counter(sample.question_type for sample in HEALTHY_TRAFFIC)
    assert types.keys() == {sample.question_type for sample in LATER_TRAFFIC}
    assert len(types) == 4 and min(types.values()) > DRIFT.warmup_answers


@pytest.mark.parametrize("sample", [each for each in golden_samples() if not each.answerable])
def test_it_declines_what_the_help_centre_does_not_cover(sample):
    reply = ask(app.v1, sample)
    assert reply.contexts == []
    assert reply.answer.startswith({"en": "Sorry", "ko": "죄송"}[sample.language])


def test_the_export_overwrites_nothing(cli, tmp_path):
    (tmp_path / "golden.jsonl").write_text("mine")
    result = cli("demo", "--export", tmp_path)
    assert (result.exit_code, "golden.jsonl exists" in result.stderr) == (2, True)
    assert (tmp_path / "golden.jsonl").read_text() == "mine"
    assert not (tmp_path / "corpus.jsonl").exists()
