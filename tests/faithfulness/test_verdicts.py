import random
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ragmeter.inference import Models
from ragmeter.models.evaluation import Status, Tier, Verdict
from ragmeter.models.interaction import Interaction
from ragmeter.scoring.faithfulness import FaithfulnessScorer
from ragmeter.scoring.faithfulness.combiner import PARAMETERS, Combiner, pooled
from ragmeter.scoring.faithfulness.features import FEATURES
from ragmeter.settings.faithfulness import FaithfulnessSettings
from ragmeter.settings.models import ModelSettings
from tests.support.texts import texts

POLICY = "Refunds take 5 days. Gift cards cannot be refunded. The seller pays for shipping."
KO_POLICY = "환불은 5일이 걸립니다. 상품권은 환불할 수 없습니다."
TABLE = "| name | team | office |\n|-|-|-|\n| Ines | Billing | Lisbon |\n| Karl | Audit | Bremen |"


def asked(answer, *contexts, question="What is the policy?"):
    return Interaction(question=question, answer=answer, contexts=list(contexts or [POLICY]))


@pytest.fixture(scope="module")
def scorer(models):
    return FaithfulnessScorer(FaithfulnessSettings(), models)


@pytest.fixture(scope="module")
def full(scorer):
    return lambda *texts, **fields: scorer.check([asked(*texts, **fields)], Tier.FULL)[0]


@pytest.fixture(scope="module")
def screen():
    absent = dict.fromkeys(["entailment", "relevance", "embedding"], "/no/such/folder")
    scorer = FaithfulnessScorer(FaithfulnessSettings(), Models(ModelSettings(**absent)))
    return lambda *texts, **fields: scorer.check([asked(*texts, **fields)], Tier.SCREEN)[0]


def test_each_claim_has_its_offsets_verdict_and_evidence(full):
    answer = "Hi! 🙂\n- Gift cards cannot be refunded.\n- Refunds take 9 days.\n- Coffee is free."
    result = full(answer, "We sell lamps.", {"id": "refunds", "text": POLICY})
    assert [(answer[each.start : each.end], each.verdict) for each in result.claims] == [
        ("Gift cards cannot be refunded.", Verdict.SUPPORTED),
        ("Refunds take 9 days.", Verdict.CONTRADICTED),
        ("Coffee is free.", Verdict.UNSUPPORTED),
    ]
    assert [
        (each.context_id, POLICY[each.evidence_start : each.evidence_end])
        for each in result.claims[:2]
    ] == [("refunds", "Gift cards cannot be refunded."), ("refunds", "Refunds take 5 days.")]
    assert (result.faithful, result.score) == (False, pytest.approx(1 / 3))


def test_offsets_point_into_decomposed_hangul_as_it_was_given(full):
    answer = unicodedata.normalize("NFD", KO_POLICY)
    result = full(answer, KO_POLICY)
    claimed = [unicodedata.normalize("NFC", answer[c.start : c.end]) for c in result.claims]
    assert claimed == ["환불은 5일이 걸립니다.", "상품권은 환불할 수 없습니다."]
    assert result.faithful


def test_a_value_from_another_row_is_contradicted_by_the_named_row(screen):
    (claim,) = screen("Karl works in the Lisbon office.", TABLE).claims
    assert claim.verdict is Verdict.CONTRADICTED
    assert TABLE[claim.evidence_start : claim.evidence_end] == "Bremen"
    assert screen("Karl is in the Bremen office, and Ines is in Lisbon.", TABLE).faithful


@pytest.mark.parametrize(
    ("answer", "context"),
    [("상품권은 환불할 수 없습니다.", POLICY), ("Gift cards cannot be refunded.", KO_POLICY)],
)
def test_across_languages_only_the_model_gives_a_score(answer, context, screen, full):
    screened = screen(answer, context)
    assert (screened.status, screened.score, screened.faithful) == (Status.SCORED, None, None)
    assert full(answer, context).faithful


def test_neither_a_long_context_nor_a_long_answer_is_cut_off(full):
    draw = random.Random(0)
    facts = [f"Depot {n} has {draw.randrange(2000, 9000)} bays." for n in range(1, 1500)]
    context = " ".join([*facts, POLICY])
    result = full(" ".join([*facts[::5], "Refunds take 9 days."]), context)
    assert [each.verdict for each in result.claims] == [
        *[Verdict.SUPPORTED] * 300,
        Verdict.CONTRADICTED,
    ]
    assert result.claims[-1].evidence_start == context.index("Refunds")


def test_an_invented_address_is_unsupported_whatever_the_model_reads(full):
    context = "For refunds, write to help@example.org."
    assert full("Write to help@example.org for refunds.", context).faithful
    assert full("Write to money@example.org for refunds.", context).faithful is False


def test_a_wrong_yes_fails_the_true_claim_after_it(full):
    answer, question = "Yes. Refunds take 5 days.", "Can gift cards be refunded?"
    (claim,) = full(answer, question=question).claims
    assert (answer[claim.start : claim.end], claim.verdict) == (answer, Verdict.CONTRADICTED)
    assert POLICY[claim.evidence_start : claim.evidence_end] == "Gift cards cannot be refunded."
    assert full("No. Refunds take 5 days.", question=question).faithful


def test_a_refusal_with_contact_details_abstains_unless_they_are_invented(screen):
    context, refusal = "Our address is help@example.org.", "I couldn't find that. Please email "
    assert screen(f"{refusal}help@example.org.", context).status is Status.ABSTAINED
    assert screen(f"{refusal}sales@example.org.", context).faithful is False


def test_a_result_does_not_depend_on_the_rest_of_its_batch(scorer):
    answers = ["Refunds need five days.", "Buyers pay for shipping.", "상품권도 환불됩니다.", ""]
    batch = [asked(each) for each in answers]
    alone = [scorer.check([each], Tier.FULL)[0] for each in batch]
    for together, single in zip(scorer.check(batch, Tier.FULL), alone, strict=True):
        assert (together.status, together.faithful) == (single.status, single.faithful)
        assert together.hallucination_probability == pytest.approx(
            single.hallucination_probability, abs=0.01
        )


def test_the_threshold_sets_the_verdict_and_the_version(scorer, models):
    lenient = FaithfulnessScorer(FaithfulnessSettings(threshold=0.9999), models)
    doubtful = [asked("The seller also pays for insurance.")]
    (usual,), (relaxed,) = scorer.check(doubtful, Tier.FULL), lenient.check(doubtful, Tier.FULL)
    assert (usual.faithful, relaxed.faithful) == (False, True)
    assert usual.hallucination_probability == relaxed.hallucination_probability
    assert scorer.version != lenient.version


@given(answer=texts, context=texts, question=texts)
def test_any_text_gets_a_consistent_result(screen, answer, context, question):
    result = screen(answer, context, question=f"{question}?")
    assert (result.score is None) == (not result.claims)
    for claim in result.claims:
        assert 0 <= claim.start < claim.end <= len(answer)
        if claim.context_id:
            assert 0 <= claim.evidence_start < claim.evidence_end <= len(context)
    if result.claims:
        assert 0 <= result.hallucination_probability <= 1
        assert result.faithful == (result.score == 1)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=20), st.floats(0, 1), st.floats(0.1, 0.9))
def test_one_more_claim_never_makes_the_pooled_risk_lower(risks, extra, decay):
    before, after = pooled(np.array(risks), decay), pooled(np.array([*risks, extra]), decay)
    assert max(risks) - 1e-9 <= before <= after + 1e-9 <= 1 + 1e-8


def test_the_shipped_networks_hold_each_feature_to_its_direction():
    combiner = Combiner.load()
    assert combiner.to_json() == PARAMETERS.read_bytes()
    directions = np.array(list(FEATURES.values()))[:, None]
    for network in (combiner.screen, combiner.full, combiner.foreign):
        assert (network.outputs >= 0).all()
        assert (network.weights * directions >= 0).all()
