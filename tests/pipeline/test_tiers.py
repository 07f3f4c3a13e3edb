import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ragmeter.models.evaluation import Evaluation
from ragmeter.scoring.tiers import Cost, Strata, full_share, is_drawn, seconds_left

SCREEN, FULL = Cost(0.002, horizon=1), Cost(0.5, horizon=1)


def screened(number, question_type):
    return Evaluation(id=f"q-{number}", question_type=question_type, status="scored")


def test_the_share_fits_the_backlog_into_the_time_allowed():
    assert full_share(120, 60, SCREEN, FULL) == 1
    share = full_share(5000, 60, SCREEN, FULL)
    assert 5000 * (SCREEN.seconds + share * FULL.seconds) == pytest.approx(60)


@pytest.mark.parametrize("burst", [200, 2000, 20_000])
def test_a_burst_of_any_size_is_done_in_about_the_time_allowed(burst):
    clock = 0
    for backlog in range(burst, 0, -1):
        share = full_share(backlog, seconds_left(60, waited=clock), SCREEN, FULL)
        clock += SCREEN.seconds * (share < 1) + share * FULL.seconds
    assert 60 <= clock < 150


def test_the_models_never_stop_altogether():
    assert full_share(10**9, 60, SCREEN, FULL) == pytest.approx(0.0004)


def test_one_call_through_a_pause_does_not_wreck_the_estimate():
    cost = Cost(0.5, horizon=20)
    cost.observe(600, count=1)
    assert 0.5 < cost.seconds < 0.6


@given(st.lists(st.sampled_from("aaaaaabbbcd"), min_size=1), st.floats(0.001, 1))
def test_the_chances_add_up_to_the_share_and_favour_the_rare(types, share):
    chances = Strata().chances([screened(*each) for each in enumerate(types)], share)
    assert sum(chances) == pytest.approx(share * len(types))
    by_rarity = [chance for _, chance in sorted(zip(map(types.count, types), chances, strict=True))]
    assert by_rarity == sorted(by_rarity, reverse=True)
    assert all(0 < chance <= 1 for chance in chances)


def test_a_rare_type_gets_as_many_as_a_common_one_and_the_weights_restore_the_mix():
    draw, strata, drawn, weights = random.Random(0), Strata(), Counter(), Counter()
    for start in range(0, 40_000, 200):
        types = draw.choices(["common", "rare"], [95, 5], k=200)
        batch = [screened(*each) for each in enumerate(types, start)]
        for evaluation, chance in zip(batch, strata.chances(batch, 0.04), strict=True):
            evaluation.inclusion_probability = chance
            if is_drawn(evaluation):
                drawn[evaluation.question_type] += 1
                weights[evaluation.question_type] += 1 / chance
    assert drawn == pytest.approx({"common": 800, "rare": 800}, rel=0.1)
    assert weights == pytest.approx({"common": 38_000, "rare": 2000}, rel=0.1)
