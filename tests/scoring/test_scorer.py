import pytest
from hypothesis import given
from hypothesis import strategies as st

from ragmeter.errors import BadInput
from ragmeter.inference import Models
from ragmeter.models.evaluation import Metric, Status, Tier
from ragmeter.models.interaction import Interaction
from ragmeter.scoring import scorer as scorer_module
from ragmeter.scoring.scorer import Scorer
from ragmeter.scoring.usefulness import average_precision, judge_passages
from ragmeter.settings.models import ModelSettings
from tests.support import make_settings

QUESTION = "How long do refunds take?"
REFUNDS = "Refunds reach your card within 5 business days of the return."
GARDEN = "Our office has a rooftop garden with olive trees."
PARKING = "Parking for visitors is behind the north gate."
KO_QUESTION = "환불은 얼마나 걸리나요?"
KO_REFUNDS = "환불은 반품 후 영업일 기준 5일 안에 처리됩니다."
KO_GARDEN = "사무실 옥상에는 올리브 나무 정원이 있습니다."


def interaction(**fields):
    return Interaction(**{"question": QUESTION, "answer": REFUNDS, "contexts": [REFUNDS]} | fields)


@pytest.fixture(scope="module")
def scorer(models):
    return Scorer(make_settings("unused"), models)


@pytest.fixture(scope="module")
def score(scorer):
    def score(metric, **fields):
        (evaluation,) = scorer.score([interaction(**fields)], Tier.FULL, [metric])
        assert evaluation.status is not Status.ERROR
        assert set(evaluation.scores) <= {metric}
        return evaluation.scores.get(metric)

    return score


def test_a_good_answer_gets_every_score(scorer):
    asked = interaction(id="q-1", app="desk", release="v2", user="u", reference_answer=REFUNDS)
    (evaluation,) = scorer.score([asked], Tier.FULL)
    assert evaluation.scores == pytest.approx(dict.fromkeys(Metric, 1), abs=0.05)
    assert (evaluation.id, evaluation.app, evaluation.release) == ("q-1", "desk", "v2")
    assert (evaluation.faithful, evaluation.language) == (True, "en")
    assert (evaluation.interaction, evaluation.scorer_version) == (asked, scorer.version)


def test_the_screen_needs_no_model_and_gives_the_same_type(scorer):
    absent = dict.fromkeys(["entailment", "relevance", "embedding"], "/no/such/folder")
    without_models = Scorer(make_settings("unused"), Models(ModelSettings(**absent)))
    asked = [interaction(question="Which is faster, a refund or an exchange?")]
    (screened,) = without_models.score(asked, Tier.SCREEN)
    assert list(screened.scores) == ["faithfulness"]
    assert screened.question_type == scorer.score(asked, Tier.FULL)[0].question_type == "comparison"
    with pytest.raises(BadInput, match="/no/such/folder"):
        without_models.score(asked, Tier.FULL)


def test_the_version_follows_what_changes_a_score(models):
    settings = [make_settings("unused") for _ in range(4)]
    settings[1].faithfulness = settings[1].faithfulness.model_copy(update={"threshold": 0.9})
    settings[2].scoring = settings[2].scoring.model_copy(update={"question_types": {"a": ["b"]}})
    settings[3].models = models.settings.model_copy(update={"relevance": "some/other"})
    versions = [Scorer(each, Models(each.models)).version for each in settings]
    assert len(set(versions)) == 4
    more_threads = Models(models.settings.model_copy(update={"threads": 7}))
    assert Scorer(settings[0], more_threads).version == versions[0]


def test_an_unknown_metric_is_refused(scorer):
    with pytest.raises(BadInput, match="unknown metric bleu"):
        scorer.score([interaction()], Tier.FULL, ["bleu"])


def test_a_failure_spoils_its_own_row_alone(scorer, monkeypatch, caplog):
    def failing(asked):
        if asked.id == "2":
            raise ValueError(asked.question)
        return asked.question

    monkeypatch.setattr(scorer_module, "standalone_question", failing)
    evaluations = scorer.score([interaction(id=str(at)) for at in range(5)], Tier.FULL)
    assert [each.id for each in evaluations if each.status is Status.SCORED] == list("0134")
    assert (evaluations[2].status, evaluations[2].scores) == (Status.ERROR, {})
    assert QUESTION not in evaluations[2].error + caplog.text


def test_an_evaluation_does_not_depend_on_the_other_rows(scorer):
    rows = [
        interaction(answer="Refunds take a week or two.", reference_answer="5 business days"),
        interaction(question=KO_QUESTION, answer=KO_REFUNDS, contexts=[KO_GARDEN, KO_REFUNDS]),
        interaction(answer="", contexts=[]),
        interaction(answer=f"{REFUNDS} {GARDEN}", contexts=[PARKING], reference_answer=REFUNDS),
    ]
    for row, among_others in zip(rows, scorer.score(rows, Tier.FULL), strict=True):
        (alone,) = scorer.score([row], Tier.FULL)
        assert alone.scores == pytest.approx(among_others.scores, abs=1e-3)


def test_a_refusal_and_a_greeting_never_become_zero(scorer):
    refusal = interaction(answer="I don't know.", reference_answer=REFUNDS)
    greeting = interaction(question="Hello!", answer="Hi! How can I help?")
    refused, greeted = scorer.score([refusal, greeting], Tier.FULL)
    assert refused.scores == {"context_precision": 1, "context_recall": 1}
    assert greeted.scores == {}


@pytest.mark.parametrize("answer", [REFUNDS, "I don't know.", ""])
@pytest.mark.parametrize("question", ["Summarize the following news.", "환불 기간 알려주세요"])
def test_a_short_request_is_no_greeting(score, question, answer):
    assert score(Metric.CONTEXT_PRECISION, question=question, answer=answer) is not None


@pytest.mark.parametrize(
    ("question", "good", "bad"),
    [
        (QUESTION, REFUNDS, GARDEN),
        (KO_QUESTION, KO_REFUNDS, KO_GARDEN),
        (KO_QUESTION, REFUNDS, GARDEN),
        (QUESTION, "5 business days.", "Blue."),
        ("Can I bring my dog?", "No.", PARKING),
        ("Can I bring my dog?", "No, only service animals are allowed.", GARDEN),
        (QUESTION, "Five days.", "Yes."),
    ],
)
def test_answer_relevance_tells_an_answer_from_none(score, question, good, bad):
    assert score("answer_relevance", question=question, answer=good) > 0.7
    assert score("answer_relevance", question=question, answer=bad) < 0.4


@pytest.mark.parametrize("padding", [f"{GARDEN} {PARKING}", f"{REFUNDS} {REFUNDS}"])
def test_padding_lowers_answer_relevance(score, padding):
    padded = score("answer_relevance", answer=f"{REFUNDS} {padding}")
    assert 0.5 < padded < score("answer_relevance") - 0.15


def test_the_steps_of_an_answer_are_not_padding(score):
    steps = "1. Open the settings page.\n2. Choose Reset password.\n3. Enter the code we email you."
    assert score("answer_relevance", question="How do I reset my password?", answer=steps) > 0.85


def test_a_follow_up_is_read_with_its_history(score):
    def relevance(earlier):
        history = [{"role": "user", "content": earlier}, {"role": "assistant", "content": "Yes."}]
        return score("answer_relevance", question="How long does that take?", history=history)

    assert relevance("Can I get a refund?") > relevance("Can I grow olives on a roof?") + 0.2


def test_context_precision_has_a_verdict_for_each_retrieved_chunk(scorer):
    instruction = {"text": "Be brief.", "kind": "instruction"}
    contexts = [instruction, GARDEN, {"id": "r", "text": REFUNDS}, {"id": "no text"}, PARKING]
    (evaluation,) = scorer.score([interaction(contexts=contexts)], Tier.FULL, ["context_precision"])
    verdicts = [(chunk.context_id, chunk.useful) for chunk in evaluation.chunks]
    assert verdicts == [("#2", False), ("r", True), ("#5", False)]
    assert evaluation.scores == {"context_precision": 0.5}
    assert evaluation.faithful is None


def test_a_chunk_that_supports_the_reference_is_useful(score):
    assert score("context_precision", contexts=[GARDEN]) == 0
    assert score("context_precision", contexts=[GARDEN], reference_answer=GARDEN) == 1


@pytest.mark.parametrize(
    ("question", "ending"),
    [(QUESTION, REFUNDS), (KO_QUESTION, KO_REFUNDS), (QUESTION, f"{KO_REFUNDS} " * 20)],
    ids=["English", "Korean", "across languages"],
)
def test_the_end_of_a_long_passage_is_read(models, question, ending):
    filler = " ".join(f"Room {number} has a window on the garden." for number in range(110))
    with_answer, without = judge_passages(
        models, [(question, f"{filler} {ending}"), (question, filler)]
    )
    assert with_answer > 0.5 > without


@pytest.mark.parametrize(
    ("useful", "expected"),
    [([], 0), ([0, 0], 0), ([1, 0], 1), ([0, 1], 1 / 2), ([1, 0, 1], (1 + 2 / 3) / 2)],
)
def test_average_precision(useful, expected):
    assert average_precision(useful) == pytest.approx(expected)


@given(st.lists(st.booleans(), max_size=30))
def test_useful_chunks_first_is_the_best_order(useful):
    assert average_precision(useful) <= average_precision(sorted(useful)[::-1]) == any(useful)


def test_context_recall_counts_retrieved_contexts_alone(score):
    reference = f"{REFUNDS} {PARKING}"
    tool = {"text": PARKING, "kind": "tool"}
    assert score("context_recall", reference_answer=reference, contexts=[REFUNDS, PARKING]) == 1
    assert score("context_recall", reference_answer=reference, contexts=[REFUNDS, tool]) == 0.5
    assert score("context_recall") is None


@pytest.mark.parametrize(
    ("answer", "contexts", "expected"),
    [
        (REFUNDS, [GARDEN, REFUNDS], 1),
        ("Refunds reach your card within 9 business days of the return.", [REFUNDS], 1),
        (KO_REFUNDS, [REFUNDS], 1),
        (GARDEN, [GARDEN, REFUNDS], 0),
        ("Refunds usually take a whole month.", [REFUNDS], 0),
        (GARDEN, [GARDEN], None),
    ],
)
def test_context_use(score, answer, contexts, expected):
    assert score("context_use", answer=answer, contexts=contexts) == expected


@pytest.mark.parametrize(
    ("question", "reference", "right", "wrong"),
    [
        (QUESTION, "5 business days", "They take five business days.", "10 business days"),
        (QUESTION, REFUNDS, f"{REFUNDS} {GARDEN}", REFUNDS.replace("5", "9")),
        ("Who approves travel?", "The line manager", "Your line manager does.", "The CFO"),
        ("Can I bring my dog?", "No.", "Dogs are not allowed.", "Yes, dogs are welcome."),
        ("Can I bring my dog?", "Dogs are not allowed.", "No.", "Yes."),
        ("본사는 어디에 있나요?", "본사는 부산에 있습니다.", "부산입니다.", "서울입니다."),
    ],
)
def test_answer_correctness(score, question, reference, right, wrong):
    asked = {"question": question, "reference_answer": reference, "contexts": []}
    assert score("answer_correctness", answer=right, **asked) == 1
    assert score("answer_correctness", answer=wrong, **asked) == 0


def test_half_of_the_reference_is_half_correct(score):
    assert score("answer_correctness", reference_answer=f"{REFUNDS} {PARKING}") == 0.5
    assert score("answer_correctness") is None


def test_a_refusal_that_gives_a_phone_number_has_no_answer_relevance(score):
    refusal = "I couldn't find that. Please call 555-0177."
    assert score(Metric.ANSWER_RELEVANCE, answer=refusal, contexts=["Phone: 555-0177"]) is None
