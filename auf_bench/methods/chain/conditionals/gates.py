"""Fitting a yes-or-no gate: logistic regression by reweighted least squares."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from auf_bench.arrays import Array
from auf_bench.methods.chain.regression.inputs import Input
from auf_bench.methods.chain.regression.model import Regression, Style
from auf_bench.methods.chain.regression.selection import Depth, learn
from auf_bench.methods.chain.regression.weighting import Sampling

_LONGEST_STEP = 20.0  # in logits: keeps Newton from overshooting on a separable gate
# With fewer rows than this on either side, there is nothing to learn beyond slopes.
_FEWEST_FOR_CURVES = 20


def working(logits: Array, yes: Array, no: Array) -> tuple[Array, Array]:
    """The targets and weights of a Newton step, given each row's share of yes and of no."""
    p = expit(logits)
    pull = yes - (yes + no) * p
    weights = np.maximum((yes + no) * p * (1 - p), np.abs(pull) / _LONGEST_STEP) + 1e-9
    return logits + pull / weights, weights


class Gate:
    """The logit of a yes, as a function of the inputs."""

    def __init__(
        self, inputs: Sequence[Input], points: Array, style: Style, sampling: Sampling | None = None
    ) -> None:
        self.regression = Regression(inputs, points, replace(style, known_noise=True), sampling)
        self.logits = np.zeros(points.shape[1])

    def step(self, yes: Array, no: Array, times: int = 1) -> None:
        for _ in range(times):
            self.logits = self.regression.fit(*working(self.logits, yes, no), rounds=1)

    def learn(self, yes: Array, no: Array, depth: Depth) -> None:
        if min(yes.sum(), no.sum()) >= _FEWEST_FOR_CURVES:
            self.logits = learn(self.regression, *working(self.logits, yes, no), depth)

    def fit(self, yes: Array) -> None:
        """Fit to known answers, alternating Newton steps with the choice of terms."""
        self.step(yes, 1 - yes, 5)
        for depth in ("curves", "kernel"):
            self.learn(yes, 1 - yes, depth)
            self.step(yes, 1 - yes, 4)
