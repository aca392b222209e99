"""`micns` (Du et al., NeurIPS 2024): the cheapest action that meets a chance constraint."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat
from scipy.special import chdtri

from auf_bench.arrays import Array, Values
from auf_bench.decide.search import Optimum, Scorer
from auf_bench.errors import InputError, unknown
from auf_bench.methods.base import Settings
from auf_bench.methods.baselines.convex_cost import OptionCost, Pieces, require_convex
from auf_bench.methods.baselines.linear_policy import LinearPolicy, Margins, Programme, one_by_one
from auf_bench.methods.baselines.parametric import PaperRule
from auf_bench.methods.baselines.programmes import Box, descend, max_margin
from auf_bench.models.design import Design
from auf_bench.problem.actions import Option
from auf_bench.problem.feasible import Domain
from auf_bench.problem.task import Task

_TOLERANCE = 1e-9  # in standard deviations: rounding must not make a reached radius infeasible
_SOLVED = 1e-4  # likewise, above the violation that `descend` accepts


class Micns(Settings):
    """MICNS: the least change that succeeds with probability tau under a linear-Gaussian model."""

    honours: ClassVar = ("enough", "cost")

    tau: float = Field(
        0.7, gt=0, lt=1, description="the chance to guarantee, where the task has no `enough`"
    )
    weights: dict[str, PositiveFloat] = Field(
        {}, description="w in an action's cost w (a - r)², by action; 1 if not given"
    )
    reference: dict[str, float] = Field(
        {}, description="r, the value that costs nothing, by action; 0 if not given"
    )

    def check(self, task: Task) -> None:
        """The task's `enough` and costs take the place of the parameters."""
        require_convex(task)
        if "tau" in self.model_fields_set and task.objective.enough not in (None, self.tau):
            raise InputError("its `enough` is the tau. Remove that parameter.")
        if task.objective.costs and (self.weights or self.reference):
            raise InputError("its `cost` replaces `weights` and `reference`. Remove those.")

    def fit(self, task: Task, rows: pd.DataFrame, rng: np.random.Generator) -> "MicnsPolicy":
        design = Design.fit(task, rows)
        numeric = [name for name in task.actions if name not in design.shares]
        for key, given in (("weights", self.weights), ("reference", self.reference)):
            for name in (name for name in given if name not in numeric):
                raise InputError(unknown("numeric action", name, numeric), at=(key, name))
        return MicnsPolicy(self, design, rng)

    def cost(self, names: list[str]) -> "Cost":
        weights = np.array([self.weights.get(name, 1.0) for name in names])
        return Cost(weights, np.array([self.reference.get(name, 0.0) for name in names]))


@dataclass(frozen=True)
class Cost:
    """Σ w (a - r)²."""

    weights: Array
    reference: Array

    def __call__(self, points: Array) -> Array:
        return np.asarray((self.weights * (points - self.reference) ** 2).sum(axis=-1))


class MicnsPolicy(LinearPolicy):
    """Options are ranked by the radius that they reach, and then by their cost."""

    def __init__(self, settings: Micns, design: Design, rng: np.random.Generator) -> None:
        super().__init__(design, rng)
        self.settings, tau = settings, self.task.objective.enough or settings.tau
        self.radius = float(np.sqrt(chdtri(len(design.quantities), 1 - tau)))

    def scorer(self, contexts: pd.DataFrame) -> Scorer:
        if not self.task.objective.costs:
            return super().scorer(contexts)
        raw = {name: contexts[name].to_numpy() for name in self.task.context}
        rule = PaperRule(self, self.design.encoding.encode(contexts, self.task.context))
        return _StatedCosts(self, rule, raw | self.task.baseline(contexts))

    def solve(self, option: Option, margins: Margins, slack: Array, box: Box) -> Optimum:
        cost = self.settings.cost(list(option.free))
        points, radii, notes = cheapest(margins, slack, box, cost, self.radius)
        costed = [name for name in option.fixed if name not in self.design.shares]
        fixed_cost = self.settings.cost(costed)(np.array([option.fixed[name] for name in costed]))
        return Optimum(points, np.column_stack([radii, -cost(points) - fixed_cost]), notes)


@dataclass(frozen=True)
class _StatedCosts:
    """The same rule with the task's own costs, which may differ between contexts."""

    policy: MicnsPolicy
    rule: PaperRule
    raw: Values

    def best(self, domain: Domain) -> Optimum:
        policy, points, radius = self.policy, domain.low.copy(), self.policy.radius
        margins, slack = policy.margins(domain.option, self.rule.known_in(domain), len(points))
        cost = OptionCost(policy.task, domain.option, self.raw)
        if domain.option.free:
            pieces = cost.pieces((domain.low, domain.high))
            gains, room = margins.gains[:, pieces.action], margins.remaining(slack, domain.low)
            for row, point in enumerate(points):
                own = Pieces(pieces.action, *(part[row] for part in pieces[1:]))
                np.add.at(point, pieces.action, _lengths(own, gains, room[row], radius))
        radii = margins.remaining(slack, points).min(axis=1)
        is_short = radii < radius - _SOLVED
        merit = np.column_stack([np.where(is_short, radii, radius), -cost(points)])
        return Optimum(points, merit, np.where(is_short, "relaxed", "ok").astype(object))


def _lengths(pieces: Pieces, gains: Array, slack: Array, radius: float) -> Array:
    """The programme of `cheapest` in one context, solved for each piece's share u of its length."""
    slope, bend = pieces.slope * pieces.length, pieces.bend * pieces.length**2
    size = float((np.abs(slope) + bend).max()) or 1.0
    gains, box = gains * pieces.length, (np.zeros(len(slope)), np.ones(len(slope)))
    found = max_margin(gains, slack, box, np.ones(len(slack)), radius)
    start = box[0] if found is None else np.clip(found[0], *box)
    reached = min(float((slack - gains @ start).min()), radius)

    def loss(u: Array) -> tuple[float, Array]:
        return float(u @ (slope + bend * u)) / size, (slope + 2 * bend * u) / size

    return np.asarray(
        descend(loss, start, gains, slack - reached + _TOLERANCE, box) * pieces.length
    )


def cheapest(margins: Margins, slack: Array, box: Box, cost: Cost, radius: float) -> Optimum:
    """The cheapest points that keep the noise's ellipsoid of radius κ inside the goal.

    Minimise Σ w (a - r)² subject to gains a + κ <= slack. The merit is κ: `radius`, which is
    √χ²_q(τ) for q outcomes, or the highest that can be reached if that is less.
    """
    points = np.clip(cost.reference, *box)
    radii = np.minimum(margins.remaining(slack, points).min(axis=1), radius)
    if margins.gains.any() and (short := radii < radius).any():
        solve = partial(_programme, cost, radius)
        boxes = box[0][short], box[1][short]
        found = one_by_one(solve, margins.gains, slack[short], boxes, cost.reference)
        points[short], radii[short] = found.points, found.merit[:, 0]
    notes = np.where(radii < radius - _TOLERANCE, "relaxed", "ok").astype(object)
    return Optimum(points, radii[:, None], notes)


def _programme(cost: Cost, radius: float, problem: Programme) -> tuple[Array, float, str]:
    box, sides = (problem.low, problem.high), len(problem.slack)
    found = max_margin(problem.gains, problem.slack, box, np.ones(sides), radius)
    start = np.zeros(len(problem.low)) if found is None else np.clip(found[0], *box)
    reached = min(float((problem.slack - problem.gains @ start).min()), radius)
    # In x = v × stretch the cost is |x + offset|² up to a factor, which SLSQP solves in one step.
    root = np.sqrt(cost.weights)
    if (size := np.linalg.norm(root * problem.unit * start)) == 0:
        return start, reached, "ok"
    stretch, offset = root * problem.unit / size, root * (problem.origin - cost.reference) / size
    best = descend(
        lambda x: (float(x @ (x / 2 + offset)), x + offset),
        start * stretch,
        problem.gains / stretch,
        problem.slack - reached + _TOLERANCE,
        (problem.low * stretch, problem.high * stretch),
    )
    return best / stretch, reached, "ok"
