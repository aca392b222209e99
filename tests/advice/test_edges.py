"""Ordinary tables at the edges of what groups, weights, time and blanks have to cope with."""

import numpy as np
import pandas as pd
import pytest

import auf_bench
from auf_bench import InputError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SWITCH = "context: [x]\nactions: {a: {values: [0, 1]}}\ngoal: y >= 1\nconfounders: []\n"
NEW = pd.DataFrame({"x": [0.0]})


@pytest.fixture
def rows():
    """A trial in the order of time, whose outcome is only noise so far."""
    rng, n = np.random.default_rng(0), 400
    x, y = rng.normal(size=(2, n))
    return pd.DataFrame({"t": np.arange(n), "x": x, "a": rng.integers(2, size=n), "y": y})


def test_weights_count_by_their_ratios_and_cannot_all_be_zero(task_of, rows):
    task, weights = task_of(SWITCH + "weight: w"), 1 + rows.t % 2
    for scale in (1e-200, 1e200):
        advisor = auf_bench.fit(task, rows.assign(w=scale * weights), "care")
        assert advisor.evidence.data.weights.sum() == pytest.approx(360)
    with pytest.raises(InputError, match="w is 0 in every row"):
        auf_bench.fit(task, rows.assign(w=0))
