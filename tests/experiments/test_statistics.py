from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from benchmarks.gate import LEVEL, failures
from ragmeter.experiments.statistics import fall_p_value, grouped_estimates, holm, mean_estimate


@pytest.mark.parametrize(("fell", "rose"), [(5, 0), (30, 11), (3, 9), (400, 350)])
def test_outcomes_of_zero_and_one_give_mcnemars_exact_test(fell, rose):
    gains = np.array([-1.0] * fell + [1.0] * rose + [0.0] * 50)
    exact = binomtest(rose, fell + rose, alternative="less").pvalue
    assert fall_p_value(gains) == pytest.approx(exact)


@given(st.lists(st.integers(-4, 4), max_size=8))
def test_the_p_value_counts_every_flip_of_the_signs(quarters):
    quarters = [*quarters, -4]
    flips = np.array(list(product([-1, 1], repeat=len(quarters)))) @ quarters
    assert fall_p_value(np.array(quarters) / 4) == pytest.approx(np.mean(flips <= sum(quarters)))


def test_many_changes_take_the_normal_curve_and_agree_with_the_exact_test():
    gains = np.array([-1.0] * 2600 + [1.0] * 2450)
    exact = binomtest(2450, 5050, alternative="less").pvalue
    assert fall_p_value(gains) == pytest.approx(exact, rel=0.05)


def test_holm_by_hand():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])
    assert holm([]) == []


def test_a_few_equal_values_claim_no_certainty():
    estimate = mean_estimate([1.0] * 10, (0, 1))
    assert (estimate.value, estimate.high) == (1, 1)
    assert estimate.low < 0.8


@pytest.mark.parametrize("samples", [20, 100])
def test_the_interval_of_a_difference_holds_the_truth_95_times_in_100(samples):
    draw = np.random.default_rng(0)
    changes = draw.binomial(1, 0.8, (1000, samples)) - draw.binomial(1, 0.95, (1000, samples))
    estimates = [mean_estimate(row, (-1, 1)) for row in changes]
    assert np.mean([each.low <= -0.15 <= each.high for each in estimates]) > 0.935


def test_copies_within_a_group_do_not_narrow_the_bootstrap():
    counts = [[number % 2, 1] for number in range(30)]
    groups = list(map(str, range(30)))

    def share(sums):
        return {"share": sums[0] / sums[1]}

    assert grouped_estimates(counts * 9, groups * 9, share) == grouped_estimates(
        counts, groups, share
    )


def test_the_gate_passes_equal_systems_and_catches_one_fallen_type():
    assert failures(150, 700, 1, 0, LEVEL) <= 0.05 * 150
    assert failures(150, 700, 1, 1, 0.60) >= 0.90 * 150
