"""Whether Grad-Rh's networks or its linear form suit the rows. The authors choose by benchmark."""

import numpy as np
import pandas as pd

from auf_bench.methods.baselines.grad_rh.generator import Gaussian, Generator, NetworkMechanism
from auf_bench.methods.baselines.grad_rh.network import Training
from auf_bench.models.design import Design
from auf_bench.problem.task import Task

_MOST_ROWS = 4000  # on which networks learn any curve that could change a decision
_FEWEST_ROWS = 40  # with fewer, a held-out quarter tells nothing and no network can be trained
_VARIANCE_FLOOR = 1e-12  # of a standardised variable, so that an exact formula has a likelihood


def is_linear(task: Task, rows: pd.DataFrame, training: Training, rng: np.random.Generator) -> bool:
    """Whether least squares gives a held-out quarter of the rows the higher likelihood.

    Only numeric variables are compared. A category with parents calls for the networks, since
    the linear form has no distribution for it.
    """
    if len(rows) < _FEWEST_ROWS:
        return True
    rows = rows.iloc[rng.permutation(len(rows))[:_MOST_ROWS]]
    held, kept = np.split(np.arange(len(rows)), [len(rows) // 4])
    design = Design.fit(task, rows.iloc[kept])
    table, lead = design.encoding.encode(rows), 0.0
    features = {name: design.features(name, values) for name, values in table.items()}
    for name, fitted in (
        Generator(design, training, int(rng.integers(2**63))).mechanisms(()).items()
    ):
        if not isinstance(fitted, NetworkMechanism):
            continue
        if not isinstance(fitted.head, Gaussian):
            return False
        x, y = np.hstack([features[parent] for parent in fitted.parents]), features[name][:, 0]
        residuals = y - x @ np.linalg.lstsq(x[kept], y[kept], rcond=None)[0]
        variance = residuals[kept].var() + _VARIANCE_FLOOR
        linear_loss = (np.mean(residuals[held] ** 2) / variance + np.log(variance)) / 2
        lead += fitted.network.loss(x[held], y[held], fitted.head.likelihood) - linear_loss
    return bool(lead >= 0)
