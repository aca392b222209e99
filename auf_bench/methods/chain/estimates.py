"""The fitted mechanisms and their rivals together: the objective's means, and their errors."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from auf_bench.arrays import Array, Values
from auf_bench.methods.chain.network import Learner
from auf_bench.methods.chain.simulation import MOST_DRAWS, Simulation
from auf_bench.methods.chain.stacking import Stack
from auf_bench.methods.chain.uncertainty import Errors
from auf_bench.problem.objective import Means, Measure, Objective

# 48 posterior draws put two beyond each end of a 90% interval.
_FUNCTIONS, _DRAWS_PER_FUNCTION, _FOLD_DRAWS = 48, 64, 64
_ROUGH_FUNCTIONS, _ROUGH_DRAWS = 16, 4
_COUNTING = 4  # times the draws, where a condition is counted and not integrated


@dataclass(frozen=True)
class Outlook:
    """For each context: the means under some actions, their errors, and the rows behind them."""

    means: Means
    errors: dict[Measure, Errors]
    n_rows: Array

    def where(self, mask: Array, other: "Outlook") -> "Outlook":
        def either(mine: tuple[Array, ...], theirs: tuple[Array, ...]) -> list[Array]:
            return [np.where(mask, a.T, b.T).T for a, b in zip(mine, theirs, strict=True)]

        errors = {
            m: Errors(*either(e.parts, other.errors[m].parts)) for m, e in self.errors.items()
        }
        n_rows = np.where(mask, self.n_rows, other.n_rows)
        return Outlook(Means(*either(self.means, other.means)), errors, n_rows)

    def gain_over(self, other: "Outlook", objective: Objective) -> tuple[Array, Array]:
        """The gain in benefit, and its standard error."""
        gaps = [(errors - other.errors[measure]).parts for measure, errors in self.errors.items()]
        errors = Errors(*map(objective.benefit, gaps[0], gaps[-1]))
        gain = objective.benefit(*self.means[:2]) - objective.benefit(*other.means[:2])
        return gain, errors.deviation


@dataclass(frozen=True)
class Estimates:
    """With `caution`, each draw of noise has its own draw from the posterior."""

    learner: Learner
    stacks: dict[Measure, Stack]
    caution: bool

    def means(self, altered: tuple[str, ...], draws: int, known: Values, n: int) -> Means:
        """Each part broadcasts to (n, K), for known values of shape (n or 1, K or 1, 1)."""
        found = {measure: self._mean(measure, altered, draws, known, n) for measure in self.stacks}
        chance, expected = found.get("chance", np.ones(())), found.get("expected", np.zeros(()))
        return Means(chance, expected, self._cost(altered, draws, known, n))

    def doubt(self, altered: tuple[str, ...], known: Values, shape: tuple[int, ...]) -> Array:
        """(n, K): a rough posterior standard deviation of the quantity's mean."""
        flat = {n: np.broadcast_to(v, (*shape, 1)).reshape(-1, 1, 1) for n, v in known.items()}
        simulation = self._simulation("expected", altered, _ROUGH_DRAWS, None, _ROUGH_FUNCTIONS)
        return np.asarray(
            simulation.mean(flat, shape[0] * shape[1], "expected").std(axis=1)
        ).reshape(shape)

    def of_actions(
        self, contexts: pd.DataFrame, actions: pd.DataFrame, draws: int = MOST_DRAWS
    ) -> Means:
        found = np.empty((len(Means._fields), len(contexts), 1))
        for altered, rows, known in self.learner.history.cases(contexts, actions):
            means = self.means(altered, draws, known, len(rows))
            found[:, rows] = [np.broadcast_to(part, (len(rows), 1)) for part in means]
        return Means(found[0, :, 0].clip(0, 1), *found[1:, :, 0])

    def outlook(self, contexts: pd.DataFrame, actions: pd.DataFrame) -> Outlook:
        n = len(contexts)
        means, n_rows = {"chance": np.ones(n), "expected": np.zeros(n)}, np.empty(n)
        errors, cost = dict[Measure, Errors](), np.empty(n)
        for measure, stack in self.stacks.items():
            widths = _FUNCTIONS, len(stack.folds), len(stack.rivals.shares)
            errors[measure] = Errors(*(np.empty((n, width)) for width in widths))
        for altered, rows, known in self.learner.history.cases(contexts, actions):
            n_rows[rows] = self.learner.network(altered).rows_per_law
            cost[rows] = self._cost(altered, MOST_DRAWS, known, len(rows)).ravel()
            for measure, whole in errors.items():
                means[measure][rows], own = self._errors(measure, altered, known, len(rows))
                for part, values in zip(whole.parts, own.parts, strict=True):
                    part[rows] = values
        return Outlook(Means(means["chance"].clip(0, 1), means["expected"], cost), errors, n_rows)

    def _errors(
        self, measure: Measure, altered: tuple[str, ...], known: Values, n: int
    ) -> tuple[Array, Errors]:
        stack = self.stacks[measure]
        experts = self._experts(measure, altered, MOST_DRAWS, known, n)[..., 0].T
        mean = (experts * stack.rivals.shares).sum(axis=1)
        simulation = self._simulation(measure, altered, _DRAWS_PER_FUNCTION, None, _FUNCTIONS)
        drawn = simulation.mean(known, n, measure)
        folds = (None, *range(len(stack.folds)))
        again = [self._mean(measure, altered, _FOLD_DRAWS, known, n, fold) for fold in folds]
        return mean, Errors(
            drawn - drawn.mean(axis=1, keepdims=True),
            np.hstack(again)[:, 1:] - again[0],
            (experts - mean[:, None]) * stack.rivals.shares * np.sqrt(2),
        )

    def _cost(self, altered: tuple[str, ...], draws: int, known: Values, n: int) -> Array:
        history, task = self.learner.history, self.learner.history.task
        names = task.objective.cost_names(charged := task.charged(altered))
        if names <= known.keys():
            return np.atleast_3d(task.objective.cost(charged, history.raw(known, names)))[..., 0]
        return self._simulation("expected", altered, draws).cost(known, n, charged)

    def _mean(
        self,
        measure: Measure,
        altered: tuple[str, ...],
        draws: int,
        known: Values,
        n: int,
        fold: int | None = None,
    ) -> Array:
        experts = self._experts(measure, altered, draws, known, n, fold)
        return np.asarray((self.stacks[measure].rivals.shares[:, None, None] * experts).sum(axis=0))

    def _experts(
        self,
        measure: Measure,
        altered: tuple[str, ...],
        draws: int,
        known: Values,
        n: int,
        fold: int | None = None,
    ) -> Array:
        """(3, n, K)."""
        stack, simulation = self.stacks[measure], self._simulation(measure, altered, draws, fold)
        rivals = stack.rivals if fold is None else stack.folds[fold]
        return np.hstack([rivals.experts(*block) for block in simulation.run(known, n, measure)])

    def _simulation(
        self,
        measure: Measure,
        altered: tuple[str, ...],
        draws: int,
        fold: int | None = None,
        functions: int | None = None,
    ) -> Simulation:
        """With `functions`, so many draws from the posterior take the place of the candidates."""
        if measure == "chance" and self.learner.history.task.goal.conditions:
            draws = min(_COUNTING * draws, MOST_DRAWS)
        layout = (functions, 1) if functions else (1, draws if self.caution else 1)
        return self.learner.network(altered, fold).simulation(draws, layout)
