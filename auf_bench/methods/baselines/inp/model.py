"""InP's model of the variables, as weighted cases that rival choices share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import prod

import numpy as np
from scipy.special import ndtri, softmax

from auf_bench.arrays import Array, Values
from auf_bench.models.design import EncodedRows
from auf_bench.models.linear import LinearEquation, LinearEquations
from auf_bench.numerics.sobol import even_uniforms
from auf_bench.problem.actions import Discrete

_MOST_LEVELS = 12  # a number with more values than this is continuous
_MOST_CELLS = 4096  # of a table of counts; with more, most would hold no row
_PRIOR = 0.5  # added to each count: Jeffreys' prior


@dataclass(frozen=True)
class _Counts:
    """P(level | parents), with an axis for each parent and a last one for the variable."""

    parents: dict[str, Array]  # the levels of each
    table: Array

    def __call__(self, values: Values, design: EncodedRows) -> Array:
        return np.asarray(self.table[tuple(code(v, values[n]) for n, v in self.parents.items())])


@dataclass(frozen=True)
class _Logistic:
    """P(level | parents) where the parents are continuous, or too many to count."""

    slopes: dict[str, Array]
    intercepts: Array

    def __call__(self, values: Values, design: EncodedRows) -> Array:
        terms = (design.features(n, values[n]) @ slopes for n, slopes in self.slopes.items())
        return np.asarray(softmax(sum(terms, self.intercepts), axis=-1))


@dataclass(frozen=True)
class Cases:
    """Two halves of equal size, with encoded `values` for the variables simulated so far."""

    values: dict[str, Array]
    weights: Array
    noise: dict[str, Array]
    is_exact: bool  # whether each half lists every combination of levels; `noise` is then those


@dataclass(frozen=True)
class CaseModel:
    """Each variable given its parents: linear-Gaussian if continuous, else a chance per level."""

    design: EncodedRows
    levels: dict[str, Array]  # encoded and sorted
    mechanisms: dict[str, LinearEquation | _Counts | _Logistic]

    @classmethod
    def fit(cls, design: EncodedRows, names: Sequence[str]) -> "CaseModel":
        """`names` holds its own ancestors, parents first."""
        dag = design.task.dag(list(design.task.actions))
        linear = LinearEquations.fit(design)
        levels = {n: found for n in names if (found := _levels(design, n)) is not None}
        mechanisms = {
            name: _discrete(design, levels, name, dag[name])
            if name in levels
            else linear.regress(name, dag[name])
            for name in names
        }
        return cls(design, levels, mechanisms)

    def cases(self, draws: int, rng: np.random.Generator) -> Cases:
        """Every combination of levels if there are at most `draws`, and else that many draws."""
        sizes = [len(levels) for levels in self.levels.values()]
        is_exact = len(self.levels) == len(self.mechanisms) and prod(sizes) <= draws
        if is_exact:
            noise = dict(
                zip(self.levels, np.tile(np.indices(sizes).reshape(len(sizes), -1), 2), strict=True)
            )
        else:
            uniforms = even_uniforms(draws, len(self.mechanisms), rng).T.copy()
            pairs = zip(self.mechanisms, uniforms, strict=True)
            noise = {name: u if name in self.levels else ndtri(u) for name, u in pairs}
        n = len(next(iter(noise.values())))
        return Cases({}, np.full(n, 2 / n), noise, is_exact)

    def advanced(self, cases: Cases, settings: Values, names: Sequence[str]) -> Cases:
        """The cases with `settings` made, and then the rest of `names` simulated."""
        values, weights = {**cases.values, **settings}, cases.weights
        for name in (name for name in names if name not in settings):
            mechanism, noise = self.mechanisms[name], cases.noise[name]
            if isinstance(mechanism, LinearEquation):
                values[name] = self._gaussian(name, mechanism, values, noise)
                continue
            levels = self.levels[name]
            chances = np.broadcast_to(mechanism(values, self.design), (len(weights), len(levels)))
            if cases.is_exact:
                weights = weights * len(levels) * chances[np.arange(len(noise)), noise]
            else:
                noise = (chances[:, :-1].cumsum(axis=1) < noise[:, None]).sum(axis=1)
            values[name] = levels[noise]
        return Cases(values, weights, cases.noise, cases.is_exact)

    def _gaussian(self, name: str, equation: LinearEquation, values: Values, z: Array) -> Array:
        columns = self.design.encoding.columns
        found, offset = z * equation.spread[0, 0], 0.0
        for parent, slopes in equation.slopes.items():
            if columns[parent].levels is None:
                slope = slopes[0, 0] / columns[parent].scale
                found += slope * values[parent]
                offset -= slope * columns[parent].mean
            else:
                found += self.design.features(parent, values[parent]) @ slopes[:, 0]
        return np.asarray(
            columns[name].scale * found + (columns[name].scale * offset + columns[name].mean)
        )

    def raw(self, values: Values, names: Iterable[str]) -> dict[str, Array]:
        """With levels in place of their codes, as the task's expressions want them."""
        columns = self.design.encoding.columns
        return {
            n: values[n]
            if (levels := columns[n].levels) is None
            else np.array(levels)[values[n].astype(int)]
            for n in names
        }


def code(levels: Array, encoded: Array) -> Array:
    """The place of the nearest level."""
    return np.asarray(np.searchsorted((levels[1:] + levels[:-1]) / 2, encoded))


def _levels(design: EncodedRows, name: str) -> Array | None:
    """None for a number with many values, or one that can be set to a value that no row has."""
    levels, action = np.unique(design.table[name]), design.task.actions.get(name)
    if name in design.shares:
        return levels
    is_listed = isinstance(action, Discrete) and np.isin(action.values, levels).all()
    return levels if len(levels) <= _MOST_LEVELS and (action is None or is_listed) else None


def _discrete(
    design: EncodedRows, levels: Values, name: str, parents: tuple[str, ...]
) -> _Counts | _Logistic:
    own = code(levels[name], design.table[name])
    counted = {parent: levels[parent] for parent in parents if parent in levels}
    if len(levels[name]) == 1:
        return _Counts({}, np.ones(1))
    if len(counted) == len(parents) and prod(map(len, counted.values())) <= _MOST_CELLS:
        counts = np.full([*map(len, counted.values()), len(levels[name])], _PRIOR)
        np.add.at(counts, (*(code(v, design.table[n]) for n, v in counted.items()), own), 1)
        return _Counts(counted, counts / counts.sum(axis=-1, keepdims=True))
    from sklearn.linear_model import LogisticRegression  # slow to import, and seldom needed

    fitted = LogisticRegression(max_iter=1000).fit(design.stacked(parents, slice(None)), own)
    weights = np.column_stack([fitted.coef_, fitted.intercept_])
    if len(weights) == 1:  # two levels: the first is the reference
        weights = np.vstack([0 * weights, weights])
    *slopes, intercepts = np.split(weights.T, np.cumsum([design.width(p) for p in parents]))
    return _Logistic(dict(zip(parents, slopes, strict=True)), intercepts[0])
