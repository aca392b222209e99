import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from auf_bench.experiments.reports.statistics import (
    mean_intervals,
    normal_range,
    pooled_margin,
    replay_range,
)


def intervals(samples):
    """The interval of each row of `samples`."""
    rows = pd.DataFrame(samples).melt(ignore_index=False).reset_index(names="group")
    return mean_intervals(rows, ["group"], "value")


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.integers(0, 1000), min_size=2, max_size=30).filter(lambda v: len(set(v)) > 1))
def test_an_interval_is_students(values):
    found = intervals([np.array(values) / 1000]).iloc[0]
    expected = stats.ttest_1samp(np.array(values) / 1000, 0).confidence_interval(0.95)
    assert found["mean"] - found["margin"] == pytest.approx(expected.low, abs=1e-9)
    assert found["mean"] + found["margin"] == pytest.approx(expected.high, abs=1e-9)


def test_one_seed_has_no_interval_and_blanks_are_not_counted():
    found = intervals([[0.4, np.nan, np.nan]]).iloc[0]
    assert (found["count"], found["mean"]) == (1, 0.4)
    assert np.isnan(found["margin"])


@pytest.mark.parametrize("seeds", [3, 5, 20])
def test_intervals_cover_the_true_mean_95_times_in_100(seeds):
    samples = np.random.default_rng(seeds).beta(16, 4, size=(4000, seeds))
    found = intervals(samples)
    assert ((found["mean"] - 0.8).abs() <= found["margin"]).mean() == pytest.approx(0.95, abs=0.015)


def test_the_margin_of_two_means_is_welchs():
    rng = np.random.default_rng(0)
    first, second = rng.normal(0, 1, 5), rng.normal(0, 3, 12)
    low, high = stats.ttest_ind(first, -second, equal_var=False).confidence_interval(0.95)
    errors = np.array([stats.sem(first), stats.sem(second)])
    assert pooled_margin(errors, np.array([5, 12])) == pytest.approx((high - low) / 4)


def test_the_pooled_interval_covers_with_unequal_spreads_and_seeds():
    rng = np.random.default_rng(1)
    counts = np.array([20, 20, 10, 5])
    parts = [rng.normal(0, s, (3000, n)) for s, n in zip([1, 0.1, 3, 1], counts, strict=True)]
    means = np.mean([part.mean(axis=1) for part in parts], axis=0)
    errors = np.transpose([stats.sem(part, axis=1) for part in parts])
    margins = [pooled_margin(row, counts) for row in errors]
    assert np.mean(np.abs(means) <= margins) == pytest.approx(0.95, abs=0.015)


def test_pooled_margins_without_spread_or_without_seeds():
    assert pooled_margin(np.zeros(2), np.array([3, 3])) == 0
    assert np.isnan(pooled_margin(np.array([0.1, np.nan]), np.array([3, 1])))


def test_replaying_equal_chances_gives_the_binomial_range():
    found = replay_range(np.full(40, 0.3), 5, 100, np.random.default_rng(0))
    assert found == pytest.approx(np.array(stats.binom.interval(0.95, 500, 0.3)) / 500, abs=0.0021)


def test_the_replayed_range_covers_the_protocol_run_trial_by_trial():
    rng = np.random.default_rng(2)
    low, high = replay_range(rng.beta(2, 5, 1000), 5, 100, rng)
    reported = (rng.random((3000, 5, 100)) < rng.beta(2, 5, (3000, 5, 1))).mean(axis=(1, 2))
    assert np.mean((low <= reported) & (reported <= high)) == pytest.approx(0.95, abs=0.02)


def test_a_large_protocol_has_the_range_of_its_replays():
    rng = np.random.default_rng(0)
    chances = rng.beta(4, 2, 300)
    replayed = replay_range(chances, 100, 5, rng)
    assert normal_range(chances, 100, 5, 0.0) == pytest.approx(replayed, abs=0.003)
