import json
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from ragmeter.models.evaluation import QuestionType
from ragmeter.models.interaction import Interaction
from ragmeter.scoring.question_type import QuestionTyper
from ragmeter.scoring.usefulness import standalone_question
from ragmeter.settings.scoring import ScoringSettings

LINES = Path(__file__).with_name("question_types.jsonl").read_text(encoding="utf-8").splitlines()
CASES = [json.loads(line) for line in LINES]
OWN = {
    "billing": [
        "Where is my invoice?",
        "Why was my card charged twice?",
        "청구서는 어디서 보나요?",
    ],
    "login": ["I forgot my password", "My account is locked"],
}


def assign(question, types=None, **fields):
    typer = QuestionTyper(ScoringSettings(question_types=types or {}))
    return typer.assign(Interaction(question=question, **fields))


def turns(*questions):
    return [
        turn
        for question in questions
        for turn in ({"role": "user", "content": question}, {"role": "assistant", "content": "…"})
    ]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_each_type_in_both_languages(case):
    for form in ("NFC", "NFD"):
        question = unicodedata.normalize(form, case["question"])
        assert assign(question, history=case.get("history")) == case["expect"]["question_type"]


@pytest.mark.parametrize(
    "history", [[], [{"role": "system", "content": "Be brief."}], turns("And after that?")[:1]]
)
def test_a_follow_up_needs_an_earlier_turn(history):
    assert assign("And after that?", history=history) != "follow_up"


def test_the_callers_type_wins():
    assert assign("Where is my invoice?", OWN, question_type="vip") == "vip"


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("How do I download invoices?", "billing"),
        ("청구서를 어디서 받나요", "billing"),
        ("forgot the password, account locked", "login"),
        ("Where is the head office?", "single_hop_fact"),
    ],
)
def test_types_defined_by_examples(question, expected):
    assert assign(question, OWN) == expected


@pytest.mark.parametrize("types", [{"all": ["why"]}, {"": ["why"]}, {"a": []}, {"a": ["?"]}])
def test_unusable_own_types_are_refused(types):
    with pytest.raises(ValidationError):
        ScoringSettings(question_types=types)


@given(st.text(min_size=1).filter(str.strip), st.integers(1, 300))
def test_any_text_gets_a_type(text, repeats):
    assert assign(text * repeats, history=turns("Hello")) in set(QuestionType)


def test_a_follow_up_is_read_after_the_questions_it_leans_on():
    def standalone(question, *earlier):
        return standalone_question(Interaction(question=question, history=turns(*earlier)))

    earlier = ("Is parking free?", "How long is probation?", "And after that?")
    assert standalone("Why is that?", *earlier) == " ".join([*earlier[1:], "Why is that?"])
    assert standalone("Where is the head office?", *earlier) == "Where is the head office?"
    assert standalone("Why is that?") == "Why is that?"
