import unicodedata

import pytest
from pydantic import ValidationError

from ragmeter.experiments.extras import Extras
from ragmeter.models.evaluation import Tier
from ragmeter.settings.experiments import ChecksSettings, PhraseCheck
from tests.experiments.scripts import evaluation_of


@pytest.fixture
def passes(settings, models):
    def check(answer, question="How do refunds work?", **rule):
        settings.checks = ChecksSettings(phrases={"rule": rule})
        evaluation = evaluation_of(question=question, answer=answer)
        Extras(settings, models).apply([evaluation], Tier.SCREEN)
        return evaluation.checks.get("rule")

    return check


@pytest.mark.parametrize(
    ("phrase", "answer", "is_there"),
    [
        ("retrieved chunk", "Per the **Retrieved**\n chunks, yes.", True),
        ("RAG", "Cloud storage is ragged.", False),
        ("RAG", "RAG는 내부 용어입니다.", True),
        ("30 days", "Within 130 days.", False),
        ("30", "It costs 30.50.", False),
        ("30", "It costs 30.", True),
        ("can't advise", "We can’t advise you.", True),
        ("검색된 문서", "검색된문서에 따르면 가능합니다.", True),
        ("고객센터", unicodedata.normalize("NFD", "고객 센터로 문의하세요."), True),
        ("a.b (c)", "axb c", False),
        ("**", "This is **bold**.", True),
        ("```", "Plain.", False),
    ],
)
def test_a_phrase_is_found_as_a_reader_would_find_it(passes, phrase, answer, is_there):
    assert passes(answer, required=[phrase]) is is_there
    assert passes(answer, forbidden=[phrase]) is not is_there


def test_all_of_required_and_one_of_the_alternatives(passes):
    assert passes("Call support.", required=["call", "email"]) is False
    assert passes("Call support.", one_of=["고객센터", "support"]) is True
    assert passes("Call us.", one_of=["고객센터", "support"]) is False


@pytest.mark.parametrize(
    ("limit", "result"),
    [
        ({"question_has": ["refund"], "apps": ["default"]}, False),
        ({"question_has": ["shipping"]}, None),
        ({"apps": ["other"]}, None),
        ({"question_types": ["comparison"]}, None),
    ],
)
def test_a_check_that_does_not_apply_has_no_result(passes, limit, result):
    assert passes("Yes.", required=["30 days"], **limit) is result


def test_a_check_needs_a_phrase():
    with pytest.raises(ValidationError, match="needs `required`"):
        PhraseCheck(apps=["a"])


def test_nothing_configured_leaves_no_state(settings, models):
    Extras(settings, models).apply([evaluation_of(question="Why?", answer="So.")], Tier.FULL)
    assert not settings.home.exists()
