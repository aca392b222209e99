"""The sums, orders, ratios and exclusions that every past row kept.

A rule counts only if it took keeping: rows whose columns are shuffled apart have to break it.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import combinations, product

import numpy as np

from auf_bench.advice.basis import SAMPLE_ROWS
from auf_bench.arrays import Array, Values
from auf_bench.problem.expressions import Expression
from auf_bench.problem.syntax import Call, Name

# Of the shuffled rows, this many and this share have to break a rule.
_LEAST_BREAKS, _LEAST_SHARE = 10, 0.01
# A sum is fixed when it varies this little beside its shuffled self. Rounded shares stay below it.
_FIXED = 0.03
_ALL_SUBSETS, _MOST_CONTEXT = 8, 30


@dataclass(frozen=True)
class Rule:
    """low <= Σ weight × value <= high, of the values' logarithms if `is_ratio`."""

    weights: dict[str, float]
    low: float
    high: float
    is_ratio: bool = False

    def total(self, values: Values) -> Array:
        with np.errstate(all="ignore"):
            scale = np.log if self.is_ratio else np.asarray
            return np.asarray(sum(w * scale(values[name]) for name, w in self.weights.items()))

    @property
    def equality(self) -> Expression:
        """Σ weight × value == low."""
        terms = [Call("*", (float(w), Name(name))) for name, w in self.weights.items()]
        total = reduce(lambda first, second: Call("+", (first, second)), terms)
        return Expression.of(Call("==", (total, float(self.low))), "a fixed sum")

    def holds(self, values: Values) -> Array:
        total = self.total(values)
        slack = 1e-9 * sum(
            np.abs(w * values[n]) ** (not self.is_ratio) for n, w in self.weights.items()
        )
        return np.asarray((total >= self.low - slack) & (total <= self.high + slack))


@dataclass(frozen=True)
class Rules:
    """`fixed` holds the sums that hardly varied, each with the value that it usually had."""

    ranges: tuple[Rule, ...]
    fixed: tuple[Rule, ...]
    exclusions: tuple[tuple[str, str], ...]  # pairs of actions that were never both other than 0

    @classmethod
    def fit(cls, past: Values, actions: list[str], context: list[str]) -> "Rules":
        """`past` holds the numeric `actions` and `context`, in rows of random order. The context
        may have blanks."""
        context = context[:_MOST_CONTEXT]
        n = min(len(past[actions[0]]), SAMPLE_ROWS) if actions else 0
        names = [*actions, *context]
        apart = {
            name: np.roll(past[name][:n], i * max(n // len(names), 1))
            for i, name in enumerate(names)
        }
        enough = max(_LEAST_BREAKS, _LEAST_SHARE * n)
        ranges, fixed = [], list[Rule]()
        for form in _forms(past, actions, context):
            total, shuffled = (v[~np.isnan(v)] for v in (form.total(past), form.total(apart)))
            if len(total) and ((shuffled < total.min()) | (shuffled > total.max())).sum() >= enough:
                rule = Rule(form.weights, total.min(), total.max(), form.is_ratio)
                ranges.append(rule)
                is_fixed = total.std() < _FIXED * shuffled.std() and not form.is_ratio
                if is_fixed and _is_new(form, fixed, past, actions):
                    fixed.append(Rule(form.weights, np.median(total), np.median(total)))
        exclusions = [
            (a, b)
            for a, b in combinations(actions, 2)
            if not (past[a] * past[b]).any()
            and np.count_nonzero(apart[a] * apart[b]) >= _LEAST_BREAKS
        ]
        return cls(tuple(ranges), tuple(fixed), tuple(exclusions))

    def among(self, names: Collection[str]) -> "Rules":
        """The rules that these columns are enough to judge."""
        ranges, fixed = (
            tuple(r for r in rules if set(r.weights) <= set(names))
            for rules in (self.ranges, self.fixed)
        )
        return Rules(
            ranges, fixed, tuple(pair for pair in self.exclusions if set(pair) <= set(names))
        )

    def holds(self, values: Values) -> Array:
        kept = np.array(True)
        for rule in self.ranges:
            kept = kept & rule.holds(values)
        for first, second in self.exclusions:
            kept = kept & (values[first] * values[second] == 0)
        return kept

    def sums(self, free: Collection[str], stated: Collection[Expression]) -> tuple[Expression, ...]:
        """The fixed sums of `free` actions, as equalities. One that is `stated` in the task holds
        exactly, so it replaces the history's rough sum of the same columns."""
        exact = [set(rule.parents) for rule in stated if _is_equality(rule)]
        return tuple(
            rule.equality
            for rule in self.fixed
            if rule.weights.keys() & free and set(rule.weights) not in exact
        )


def _is_equality(rule: Expression) -> bool:
    return isinstance(rule.tree, Call) and rule.tree.function == "=="


def _forms(past: Values, actions: list[str], context: list[str]) -> Iterator[Rule]:
    """Sums of actions, alone and less another column; ratios; and any other linear dependence."""
    sizes = range(1, len(actions) + 1) if len(actions) <= _ALL_SUBSETS else (1, 2, len(actions))
    for subset in (subset for size in sizes for subset in combinations(actions, size)):
        ones = dict.fromkeys(subset, 1.0)
        if len(subset) > 1:
            yield Rule(ones, 0, 0)
        if len(subset) in (1, 2, len(actions)):
            others = [name for name in (*actions, *context) if name not in subset]
            yield from (Rule(ones | {other: -1.0}, 0, 0) for other in others)
    for a, b in (*combinations(actions, 2), *product(actions, context)):
        if not ((past[a] <= 0).any() or (past[b] <= 0).any()):
            yield Rule({a: 1.0, b: -1.0}, 0, 0, is_ratio=True)
    for names in (actions, [*actions, *context]) if len(actions) > 1 else ():
        names = [name for name in names if np.ptp(past[name]) > 0]
        sizes_, axes = np.linalg.eigh(np.atleast_2d(np.corrcoef([past[name] for name in names])))
        for axis in axes.T[sizes_ < _FIXED**2]:
            weights = {
                n: w / past[n].std() for n, w in zip(names, axis, strict=True) if abs(w) > _FIXED
            }
            if len(weights.keys() & actions) > 1:
                yield Rule(weights, 0, 0)


def _is_new(form: Rule, fixed: list[Rule], past: Values, actions: list[str]) -> bool:
    """Whether a sum fixes a direction of the actions that the earlier ones leave free."""
    rows = np.array(
        [[r.weights.get(n, 0.0) * past[n].std() for n in actions] for r in (*fixed, form)]
    )
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    return bool(np.linalg.matrix_rank(rows, tol=0.1) > len(fixed))
