"""Model-labelled interactions, each of a kind of fault. No parameter is fitted on them."""

import json
from collections import defaultdict
from pathlib import Path

import pytest

from ragmeter.models.evaluation import Tier
from ragmeter.models.interaction import Interaction
from ragmeter.scoring.faithfulness import FaithfulnessScorer
from ragmeter.settings.faithfulness import FaithfulnessSettings


def read(name):
    lines = Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


CASES, MORE_CASES = read("cases.jsonl"), read("more_cases.jsonl")
KINDS = defaultdict(list)
for case in MORE_CASES:
    KINDS[case["id"].rpartition("-")[0]].append(case)


@pytest.fixture(scope="module")
def outcomes(models):
    cases = CASES + MORE_CASES
    scorer = FaithfulnessScorer(FaithfulnessSettings(), models)
    results = scorer.check([Interaction(**case) for case in cases], Tier.FULL)
    return {
        case["id"]: {"status": each.status, "faithful": each.faithful, "claims": len(each.claims)}
        for case, each in zip(cases, results, strict=True)
    }


def misjudged(cases, outcomes):
    return [
        each["id"] for each in cases if not each["expect"].items() <= outcomes[each["id"]].items()
    ]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_a_plain_case_is_judged_rightly(case, outcomes):
    assert {key: outcomes[case["id"]][key] for key in case["expect"]} == case["expect"]


# The further cases reach to the limits of the model, so a few of them may be misjudged.
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_fault_is_mostly_caught(kind, outcomes):
    assert len(misjudged(KINDS[kind], outcomes)) <= len(KINDS[kind]) // 4


def test_nineteen_in_twenty_further_cases_are_judged_rightly(outcomes):
    assert len(misjudged(MORE_CASES, outcomes)) <= len(MORE_CASES) // 20
