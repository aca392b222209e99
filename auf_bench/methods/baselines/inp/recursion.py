"""F(h) = max over choices of the mean of F(h, choice, next readings), for every history h."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from auf_bench.arrays import Array, Values
from auf_bench.methods.baselines.inp.menu import Menu
from auf_bench.methods.baselines.inp.model import CaseModel, Cases
from auf_bench.problem.task import Task

_LEAST_GAIN = 1e-9  # of a chance: anything less is rounding, and the earlier choice stands

# The rows of a table of success. One half of the cases chooses and the other judges, since the
# highest of many noisy chances is too high.
CHOOSING, JUDGING, LEFT_ALONE = range(3)


@dataclass(frozen=True)
class Split:
    """A reading divides each history by its bin. `keys` lists the pairs that occur, in order."""

    name: str
    edges: Array
    keys: Array

    def follow(self, histories: Array, encoded: Array) -> Array:
        """The histories after the reading; -1 for one that no case has."""
        keys = histories * (len(self.edges) + 1) + np.searchsorted(self.edges, encoded)
        places = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[places] == keys, places, -1)


@dataclass(frozen=True)
class ChoicePoint:
    """One stage after some choices. Each array's last entry serves a history that no case has."""

    splits: tuple[Split, ...]
    best: Array  # (histories + 1,)
    chance: Array
    left_alone: Array


@dataclass
class Recursion:
    """`due[k]` are the variables that are settled once k stages have chosen.

    `points` is by the choices so far. `unaltered` keeps, for each stage after none was altered,
    P(history, success) as (choices, 3, histories), and P(history) as (2, histories).
    """

    task: Task
    model: CaseModel
    menus: Sequence[Menu]
    due: Sequence[Sequence[str]]
    bins: int
    points: dict[tuple[int, ...], ChoicePoint] = field(default_factory=dict)
    unaltered: dict[int, tuple[Array, Array]] = field(default_factory=dict)

    def solve(self, cases: Cases) -> None:
        start = self.model.advanced(cases, {}, self.due[0])
        self._success((), start, np.zeros(len(cases.weights), int), 1)

    def _success(self, path: tuple[int, ...], cases: Cases, histories: Array, n: int) -> Array:
        """(3, n): P(history, success) for each of the n histories, under the best later choices."""
        stage, model = len(path), self.model
        if stage == len(self.menus):
            goal = self.task.goal
            met = goal.holds(model.raw(cases.values, goal.names))
            return _halves(histories, cases.weights * met, n)[[0, 1, 1]]
        menu, (splits, histories, parents) = (
            self.menus[stage],
            self._read(path, cases, histories, n),
        )
        named = {name for rule in menu.task.formulas for name in rule.parents}
        seen = model.raw(cases.values, named.intersection(menu.task.context))
        table = np.empty((menu.size, 3, len(parents)))
        for choice in range(menu.size):
            settings = self._encoded(menu.settings(choice, seen))
            after = model.advanced(cases, settings, self.due[stage + 1])
            table[choice] = self._success((*path, choice), after, histories, len(parents))
        mass = _halves(histories, cases.weights, len(parents))
        best = best_choices(table, mass, menu.is_offered)
        found = table[best[:-1], :, np.arange(len(parents))].T
        found[LEFT_ALONE] = table[0, LEFT_ALONE]
        self.points[path] = ChoicePoint(
            splits, best, *(_given(row, mass[JUDGING]) for row in found[1:])
        )
        if not any(path):
            self.unaltered[stage] = table, mass
        return np.array([np.bincount(parents, row, n) for row in found])

    def _read(
        self, path: tuple[int, ...], cases: Cases, histories: Array, n: int
    ) -> tuple[tuple[Split, ...], Array, Array]:
        """Split the histories by this stage's readings. Also gives the one that each came from."""
        pairs = zip(self.menus, path, strict=False)
        altered = {name for menu, choice in pairs for name in menu.choices[choice][0].altered}
        splits, parents = [], np.arange(n)
        for name in (name for name in self.task.stages[len(path)].see if name not in altered):
            values = np.broadcast_to(cases.values[name], histories.shape)
            if (levels := self.model.levels.get(name)) is not None:
                edges = (levels[1:] + levels[:-1]) / 2
            else:
                edges = np.quantile(values, np.arange(1, self.bins) / self.bins)
            keys = histories * (len(edges) + 1) + np.searchsorted(edges, values)
            keys, histories = np.unique(keys, return_inverse=True)
            splits.append(Split(name, edges, keys))
            parents = parents[keys // (len(edges) + 1)]
        return tuple(splits), histories, parents

    def _encoded(self, settings: Values) -> dict[str, Array]:
        columns = self.model.design.encoding.columns
        return {n: columns[n].encode(v.ravel()).reshape(v.shape) for n, v in settings.items()}


def best_choices(table: Array, mass: Array, is_offered: Array) -> Array:
    """The first best choice in each history, and last the one that is best on average."""
    chances = np.where(is_offered[:, None], _given(table[:, CHOOSING], mass[CHOOSING]), -1)
    return np.asarray((chances >= chances.max(axis=0) - _LEAST_GAIN).argmax(axis=0))


def _given(joint: Array, mass: Array) -> Array:
    """The chance given each history, then overall. That also stands in where there is no case."""
    overall = joint.sum(axis=-1, keepdims=True) / mass.sum()
    each = np.where(mass > 0, joint / np.where(mass > 0, mass, 1), overall)
    return np.concatenate([each, overall], axis=-1).clip(0, 1)


def _halves(histories: Array, weights: Array, n: int) -> Array:
    pairs = zip(histories.reshape(2, -1), weights.reshape(2, -1), strict=True)
    return np.array([np.bincount(*pair, minlength=n) for pair in pairs])
