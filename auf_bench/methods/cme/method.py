"""`cme`, the paper's Algorithm 1, and its ablation `cme-single`."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat

from auf_bench.arrays import Array, Values
from auf_bench.decide.batches import in_batches
from auf_bench.decide.search import Optimum, search
from auf_bench.decide.selection import select
from auf_bench.errors import InputError, listed, unknown
from auf_bench.methods.abilities import DEMANDS, demands
from auf_bench.methods.base import KernelSettings
from auf_bench.methods.cme.benefit import BenefitScale, NetOfCosts, targets
from auf_bench.methods.cme.estimator import (
    Embedding,
    Estimation,
    Space,
    automatic_eta,
    probit_weights,
)
from auf_bench.models.region import Region
from auf_bench.numerics.batching import blocks
from auf_bench.numerics.ridge import MAX_AUTO_RANK
from auf_bench.problem.actions import Interval
from auf_bench.problem.choices import by_altered_set
from auf_bench.problem.decisions import Decisions
from auf_bench.problem.feasible import Domain, FeasibleSet
from auf_bench.problem.task import Task
from auf_bench.tables.encoding import Encoding

_WEIGHTS_AT_ONCE = 1 << 20
_Multiple = Annotated[float, Field(gt=0, description="multiple of the median distance")]


class CmeSingle(KernelSettings):
    """The paper's estimator with the confounders left out, so it is confounded."""

    honours: ClassVar = tuple(key for key in DEMANDS if key != "enough")  # J is no probability

    ridge_h: PositiveFloat = Field(1e-3, description="ridge of the regression of w on (x, u, a)")
    ridge_x: PositiveFloat = Field(1e-3, description="ridge of the embedding of u given x")
    bandwidth_x: _Multiple = 1.0
    bandwidth_u: _Multiple = 1.0
    bandwidth_a: _Multiple = 1.0
    eta: Literal["auto"] | PositiveFloat = Field(
        "auto", description="sharpness of the probit; auto is 5, 10 or 20 by the goal's rate"
    )
    standardize: bool = Field(True, description="false works in raw units, as the paper does")

    def fit(self, task: Task, rows: pd.DataFrame, rng: np.random.Generator) -> "CmePolicy":
        encoding = Encoding.fit(task, rows)
        table = encoding.encode(rows)
        w, scale = targets(task, rows, self._surrogate(task, encoding, rows, table))
        estimation = Estimation(table, w, self.ridge_h, self.ridge_x, self.rank)
        x = Space(encoding, task.context, self.standardize).fit(table, self.bandwidth_x)
        objectives, warnings = {}, []
        for altered in task.allowed_sets:
            adjusted = self.adjustment(task, altered)
            u = Space(encoding, adjusted, self.standardize).fit(table, self.bandwidth_u)
            a = Space(encoding, altered, self.standardize).fit(table, self.bandwidth_a)
            free = [name for name in altered if isinstance(task.actions[name], Interval)]
            objectives[altered] = estimation.objective((x, u, a), free, rng)
            if between := task.intermediates(altered):
                warnings.append(
                    f"{listed(between)}: caused by one altered action and a cause of another, so "
                    "no adjustment set makes J the causal quantity. cme-chain handles this shape."
                )
        if not all(objective.settled for objective in objectives.values()):
            warnings.append(f"the fit had not settled at rank {MAX_AUTO_RANK}. Set a higher rank.")
        return CmePolicy(task, encoding, objectives, tuple(dict.fromkeys(warnings)), scale)

    def adjustment(self, task: Task, altered: tuple[str, ...]) -> tuple[str, ...]:
        """U, the variables that are averaged over given the context."""
        return ()

    def _surrogate(
        self, task: Task, encoding: Encoding, rows: pd.DataFrame, table: Values
    ) -> Array:
        """The probit of the goal's linear sides."""
        if not task.goal.constraints:
            return np.ones(len(rows))
        region, n = Region.fit(task.goal, encoding, rows), len(rows)
        parts = [{y: table[y][part] for y in region.outcomes} for part in blocks(n, 1)]
        eta = self.eta
        if eta == "auto":
            eta = automatic_eta(sum((region.margins(p) >= 0).all(axis=1).sum() for p in parts) / n)
        return np.concatenate([probit_weights(region, p, eta, self.standardize) for p in parts])


class Cme(CmeSingle):
    """The paper's nested conditional mean embedding (Algorithm 1)."""

    adjust_for: Literal["graph", "paper"] | list[str] = Field(
        "graph",
        description="graph; paper, which adds what one action causes and another depends on; or "
        "a list of variables",
    )

    def adjustment(self, task: Task, altered: tuple[str, ...]) -> tuple[str, ...]:
        if self.adjust_for == "graph":
            return task.adjustment_set(altered)
        if self.adjust_for == "paper":
            return (*task.adjustment_set(altered), *task.intermediates(altered))
        valid = [name for name in task.variables if name not in (*task.context, *task.outcomes)]
        for name in self.adjust_for:
            if name not in valid:
                raise InputError(unknown("variable to adjust for", name, valid), ("adjust_for",))
        return tuple(name for name in dict.fromkeys(self.adjust_for) if name not in altered)


@dataclass(frozen=True)
class CmePolicy:
    """Takes the option of highest J. With no positive weight, J offers nothing: it stays put."""

    task: Task
    encoding: Encoding
    objectives: dict[tuple[str, ...], Embedding]
    warnings: tuple[str, ...]
    scale: BenefitScale

    def decide(self, contexts: pd.DataFrame) -> Decisions:
        width = max(len(objective.alpha) for objective in self.objectives.values())
        return in_batches(self._decide, self.task, contexts, _WEIGHTS_AT_ONCE // width)

    def _decide(self, contexts: pd.DataFrame) -> Decisions:
        scorer = _KernelSum(self, contexts)
        feasible = FeasibleSet(self.task, contexts, self.encoding.seen(self.task.options))
        actions, scores, _ = select(search(scorer, feasible), stay=-np.inf)
        acts, objective = np.isfinite(scores), self.task.objective
        if objective.has_units:  # the merit was net of costs
            scores = self.estimate(contexts, actions)
        return Decisions(
            actions,
            estimate=np.where(acts, scores, 0.0),
            is_probability=False,
            notes=np.where(acts, "ok", "no similar history speaks for any action").tolist(),
            warnings=self.warnings,
            expected=self.scale.expected(objective, scores),
        )

    def estimate(self, contexts: pd.DataFrame, actions: pd.DataFrame) -> Array:
        """J, which is NaN for a row that alters none of the allowed sets."""
        estimates = np.full(len(contexts), np.nan)
        for altered, rows in by_altered_set(self.task, actions):
            if (objective := self.objectives.get(altered)) is None:
                continue
            for part in blocks(len(rows), len(objective.alpha), _WEIGHTS_AT_ONCE):
                known = self.encoding.encode(contexts.iloc[rows[part]], self.task.context)
                chosen = self.encoding.encode(actions.iloc[rows[part]], altered)
                weights = objective.weights(known, len(rows[part]))
                estimates[rows[part]] = objective.value(weights, chosen)
        return estimates


class _KernelSum:
    """J in a batch of contexts. The options of one altered set, which come together, share ω."""

    def __init__(self, policy: CmePolicy, contexts: pd.DataFrame) -> None:
        self.policy, self.contexts = policy, contexts
        known = policy.encoding.encode(contexts, policy.task.context)
        self.weights = lru_cache(1)(lambda altered, n: policy.objectives[altered].weights(known, n))

    def best(self, domain: Domain) -> Optimum:
        option, objective = domain.option, self.policy.objectives[domain.option.altered]
        weights = self.weights(option.altered, len(domain.low))
        fixed = self.policy.encoding.fixed(option)
        if not {"cost", "step", "constraints"}.isdisjoint(demands(task := self.policy.task)):
            surface = objective.surface(weights, fixed)
            return NetOfCosts(task, self.contexts, surface, self.policy.scale).best(domain)
        points = objective.maximise(weights, fixed, (domain.low, domain.high))
        value = objective.value(weights, fixed | dict(zip(option.free, points.T, strict=True)))
        must_act = task.objective.has_units or not task.offers_past_practice
        return Optimum(
            points, np.where(must_act | (weights.max(axis=1) > 0), value, -np.inf)[:, None]
        )
