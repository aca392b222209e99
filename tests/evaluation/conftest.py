import numpy as np
import pandas as pd
import pytest
from scipy.special import expit


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def offers(task_of):
    """The task of `logged`, with some of its text replaced."""
    text = "context: [x]\nactions:\n  a: {values: [skip, mail, call]}\n"
    text += "goal: y >= 0\nconfounders: [u]\n"
    return lambda more="", swap=(): task_of(text + more, swap)


@pytest.fixture
def logged():
    """Mail adds x to y, and went to cases with a high u. Nobody was called."""

    def draw(n=2000, seed=0):
        rng = np.random.default_rng(seed)
        x, u, noise = rng.normal(size=(3, n))
        mailed = rng.random(n) < expit(u)
        actions = np.where(mailed, "mail", "skip")
        return pd.DataFrame({"x": x, "u": u, "a": actions, "y": mailed * x + u + noise})

    return draw
