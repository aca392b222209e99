"""`grad-rh` (Qin, Wang and Zhou, AAAI 2025): pull simulated outcomes towards the goal's centre."""

from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat, PositiveInt

from auf_bench.arrays import Array, Values
from auf_bench.decide.search import Optimum
from auf_bench.methods.base import Settings
from auf_bench.methods.baselines.grad_rh.centre import Target
from auf_bench.methods.baselines.grad_rh.forms import Form, LinearForm, NetworkForm, Rehearsal
from auf_bench.methods.baselines.grad_rh.network import Adam, Training
from auf_bench.methods.baselines.parametric import ParametricPolicy
from auf_bench.methods.baselines.programmes import Box
from auf_bench.models.design import Design
from auf_bench.numerics.batching import blocks
from auf_bench.problem.actions import Option
from auf_bench.problem.task import Task

LossName = Literal["mae", "mse", "insensitive", "huber"]

_START_SPREAD = 0.1  # the authors' standard deviation of the first λ
_ESTIMATE_DRAWS = 1024  # random draws would leave a standard error of 0.016 at most
_DRAWS_AT_ONCE = 1 << 15
# A category that already has the wanted level misses the centre by float32 rounding alone.
_ON_CENTRE = 1e-5


class GradRhSettings(Settings):
    """The networks and the descent, which `olem-rh` shares."""

    loss: LossName = Field("mae", description="mae, mse, insensitive or huber")
    draws: int = Field(256, ge=1, le=100_000, description="noise draws that the descent averages")
    rate: PositiveFloat = Field(0.1, description="Adam's rate for the actions")
    steps: PositiveInt = Field(200, description="the most steps of the descent")
    patience: PositiveInt = Field(20, description="steps without a lower loss that end the descent")
    hidden: int = Field(Training.hidden, ge=1, le=4096, description="ReLU units in each network")
    epochs: PositiveInt = Field(Training.epochs, description="the most epochs for each network")

    @property
    def training(self) -> Training:
        return Training(self.hidden, self.epochs)

    def policy(
        self, task: Task, rows: pd.DataFrame, rng: np.random.Generator, linear: bool
    ) -> "GradRhPolicy":
        design = Design.fit(task, rows)
        form = LinearForm(design) if linear else NetworkForm(design, self.training, rng)
        return GradRhPolicy(self, design, form, rng)


class GradRh(GradRhSettings):
    """Grad-Rh: gradient descent on the distance from simulated outcomes to the goal's centre."""

    form: Literal["network", "linear"] = Field(
        "network", description="network, or linear for the linear-Gaussian model"
    )

    def fit(self, task: Task, rows: pd.DataFrame, rng: np.random.Generator) -> "GradRhPolicy":
        return self.policy(task, rows, rng, self.form == "linear")


class GradRhPolicy(ParametricPolicy):
    """Options are ranked by simulated success, and then by loss. All share one start and noise."""

    def __init__(
        self, settings: GradRhSettings, design: Design, form: Form, rng: np.random.Generator
    ) -> None:
        super().__init__(design)
        self.settings, self.form = settings, form
        self.target = Target.fit(design, raw_units=isinstance(form, LinearForm))
        self.noise = form.noise(settings.draws, rng)
        self._fresh_noise = form.noise(_ESTIMATE_DRAWS, rng)
        self._start = {name: rng.normal(0, _START_SPREAD) for name in self.task.actions}
        if self.target.was_open:
            point = ", ".join(f"{name} = {value:.4g}" for name, value in self.centre.items())
            self.warnings = (
                f"an open goal has no centre, so grad-rh closed it and aims at {point}.",
            )

    @property
    def centre(self) -> dict[str, float]:
        """The point aimed at, in raw units."""
        centre = {}
        for quantity, value in zip(self.design.quantities, self.target.centre, strict=True):
            name, level = quantity.term
            label = name if level is None else f"P({name} is {level})"
            centre[label] = float(quantity.mean + quantity.scale * value)
        return centre

    def choose(self, option: Option, known: Values, box: Box) -> Optimum:
        low, high = box
        points, merit = np.empty(low.shape), np.empty((len(low), 2))
        start = np.array([self._start[name] for name in option.free])
        for part in blocks(len(low), len(self.noise), _DRAWS_AT_ONCE):
            simulate = self._rehearsal(option.altered, known, part, self.noise)
            points[part], merit[part] = self._descend(simulate, start, (low[part], high[part]))
        return Optimum(points, merit)

    def success(self, altered: tuple[str, ...], known: Values, n: int) -> Array:
        shares = np.empty(n)
        for part in blocks(n, _ESTIMATE_DRAWS, _DRAWS_AT_ONCE):
            rows = np.arange(part.stop - part.start)
            simulate = self._rehearsal(altered, known, part, self._fresh_noise)
            shares[part] = self.design.success(simulate(rows, np.empty((len(rows), 0)))[0])
        return shares

    def _rehearsal(
        self, altered: tuple[str, ...], known: Values, part: slice, noise: Array
    ) -> Rehearsal:
        given = {name: values[part] for name, values in known.items()}
        return self.form.rehearsal(altered, given, part.stop - part.start, noise)

    def _descend(self, simulate: Rehearsal, start: Array, box: Box) -> tuple[Array, Array]:
        """Adam on λ, where a = middle + half × tanh λ. Each context stops on its own.

        Of the steps that set a new lowest loss, the latest with the highest success is kept.
        """
        settings, n = self.settings, len(box[0])
        middle, half = (box[1] + box[0]) / 2, (box[1] - box[0]) / 2
        adam = Adam(np.tile(start, (n, 1)), settings.rate)
        best, merit = middle.copy(), np.full((n, 2), -np.inf)
        lowest, last_gain, rows = np.full(n, np.inf), np.zeros(n, dtype=int), np.arange(n)
        for step in range(settings.steps + 1):
            squashed = np.tanh(adam.point[rows])
            points = middle[rows] + half[rows] * squashed
            y, back = simulate(rows, points)
            losses, slopes = distance_loss(settings.loss, y, self.target)
            lower, shares = losses < lowest[rows], self.design.success(y)
            lowest[rows[lower]], last_gain[rows[lower]] = losses[lower], step
            kept = lower & (shares >= merit[rows, 0])
            best[rows[kept]] = points[kept]
            merit[rows[kept]] = np.column_stack([shares, -losses])[kept]
            gradient = np.zeros(adam.point.shape)
            gradient[rows] = back(slopes) * half[rows] * (1 - squashed**2)
            adam.step(gradient)
            rows = rows[step - last_gain[rows] < settings.patience]
            if not (rows.size and start.size):
                break
        return best, merit


def distance_loss(name: LossName, y: Array, target: Target) -> tuple[Array, Array]:
    """Each context's mean loss over y (contexts, draws, q), and each draw's gradient in y.

    At the distance d from the centre of a ball of radius ρ: mse is d², insensitive max(0, d - ρ),
    and huber d² up to ρ and 2ρd - ρ² beyond. mae is the L1 distance.
    """
    # Draws go last, where NumPy is quick.
    units, radius = target.units[:, None], target.radius
    gaps = (np.ascontiguousarray(y.swapaxes(1, 2)) - target.centre[:, None]) * units
    if name == "mae":
        sizes = np.abs(gaps)
        losses, slopes = sizes.sum(axis=1), np.sign(gaps) * (sizes > _ON_CENTRE * units)
    else:
        distance = np.maximum(np.linalg.norm(gaps, axis=1), _ON_CENTRE)
        if name == "insensitive":
            losses, rates = np.maximum(distance - radius, 0), (distance > radius) / distance
        else:
            capped = distance if name == "mse" else np.minimum(distance, radius)
            losses, rates = capped * (2 * distance - capped), 2 * capped / distance
        slopes = rates[:, None] * gaps
    return losses.mean(axis=1), (slopes * units).swapaxes(1, 2)
