"""Fitting a mechanism to each variable of a real table."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri
from scipy.stats import kurtosis, rankdata

from auf_bench.arrays import Array
from auf_bench.benchmarks.derive import quantiles
from auf_bench.benchmarks.derive.mechanisms import (
    Category,
    Fitted,
    Inputs,
    Levels,
    terms_of,
)
from auf_bench.benchmarks.derive.quantities import fit_quantity, is_exact, without_parents
from auf_bench.benchmarks.derive.scores import Candidate, Problem, constant
from auf_bench.errors import InputError, unknown
from auf_bench.models.trees import MAX_TREES
from auf_bench.numerics.seeds import rng_for
from auf_bench.problem.actions import Discrete
from auf_bench.problem.task import Task

FEWEST_ROWS = 20
MOST_LEVELS = 100
MOST_FITTED_ROWS = 50_000
_FEW_VALUES = 10  # as many as a rating scale has
_HEAVY_TAILS = 3.0  # the excess kurtosis of the Laplace distribution


@dataclass(frozen=True)
class DeriveSettings:
    """`auto` takes, for each variable, the simplest form that no other beats on held-out rows."""

    mechanism: str = "auto"
    trees: int = 300

    def __post_init__(self) -> None:
        if self.mechanism not in (kinds := ("auto", "linear", "formula", "trees")):
            raise InputError(unknown("mechanism", self.mechanism, kinds))
        if not 1 <= self.trees <= MAX_TREES:
            raise InputError(f"trees must be from 1 to {MAX_TREES:,}, got {self.trees}.")


@dataclass(frozen=True)
class Fit:
    """`explained` is the held-out share of variance (or of entropy) that the parents remove."""

    name: str
    mechanism: Fitted
    form: str
    explained: float | None


def fit_mechanisms(task: Task, rows: pd.DataFrame, settings: DeriveSettings) -> Iterator[Fit]:
    """Each variable's fit, parents first. Blocks become chains, led by context and actions."""
    table = _Table.of(task, rows, rng_for("derive"))
    for name, parents in task.dag(tuple(task.actions)).items():
        inputs = {parent: table.categories.get(parent) for parent in parents}
        levels = table.categories.get(name) or _few_values(table.columns[name])
        if levels:
            yield _fit_category(name, levels, inputs, table, settings)
        else:
            yield _fit_quantity(name, inputs, table, settings)


@dataclass(frozen=True)
class _Table:
    """All rows, the levels of each category, and the shuffled rows to which scores are fitted."""

    columns: dict[str, Array]
    categories: dict[str, Levels]
    chosen: Array

    @classmethod
    def of(cls, task: Task, rows: pd.DataFrame, rng: np.random.Generator) -> "_Table":
        if len(rows) < FEWEST_ROWS:
            raise InputError(
                f"the table has {len(rows)} complete rows, and a fit needs {FEWEST_ROWS}. Add "
                "rows, or take the variables with many blanks out of the task."
            )
        columns, categories = {}, {}
        for name in task.variables:
            is_number = pd.api.types.is_numeric_dtype(rows[name])
            columns[name] = rows[name].to_numpy(dtype=float if is_number else object)
            if name in task.categorical or not is_number:
                categories[name] = _levels(name, columns[name])
        _check_actions(task, columns, categories)
        return cls(columns, categories, rng.permutation(len(rows))[:MOST_FITTED_ROWS])

    def features(self, inputs: Inputs, rows: Array) -> Array:
        values = {name: self.columns[name][rows] for name in inputs}
        return np.column_stack([term.of(values) for term in terms_of(inputs)])


def _levels(name: str, column: Array) -> Levels:
    levels: Levels = sorted(pd.unique(column).tolist())
    if len(levels) > min(MOST_LEVELS, len(column) // quantiles.SMALLEST_GROUP):
        raise InputError(
            f"{name} has {len(levels):,} levels in {len(column):,} rows. A category may have "
            f"{MOST_LEVELS}, with {quantiles.SMALLEST_GROUP} rows each on average. Merge levels, "
            "or take it out of the task if it identifies rows."
        )
    return levels


def _few_values(column: Array) -> list[float] | None:
    """The values of a number that is better drawn as a category, such as a yes or no."""
    values, counts = np.unique(column, return_counts=True)
    are_common = len(values) <= _FEW_VALUES and counts.min() >= quantiles.SMALLEST_GROUP
    return values.tolist() if len(values) <= 2 or are_common else None


def _check_actions(task: Task, columns: dict[str, Array], categories: dict[str, Levels]) -> None:
    for name, action in task.actions.items():
        if (columns[name] == columns[name][0]).all():
            raise InputError(
                f"the action {name} never varies in the table, so its effect cannot be fitted. "
                "Take it out of the task."
            )
        if isinstance(action, Discrete) and name in categories:
            for level in action.values:
                if level not in categories[name]:
                    found = unknown(f"level of {name}", level, categories[name])
                    raise InputError(f"an action's values must occur in the table: {found}")


def _fit_category(
    name: str, levels: Levels, inputs: Inputs, table: _Table, settings: DeriveSettings
) -> Fit:
    codes = pd.Index(levels).get_indexer(pd.Index(table.columns[name]))
    shares = np.bincount(codes) / len(codes)
    if not inputs or len(levels) == 1:
        width = len(terms_of(inputs))
        scores = [constant(np.log(share), width) for share in shares]
        mechanism = Category(kind="category", inputs=inputs, scores=[*scores], levels=levels)
        return Fit(name, mechanism, "frequencies", None)
    left_out = np.setdiff1d(np.unique(codes, return_index=True)[1], table.chosen)
    rows = np.append(table.chosen, left_out)  # so that the sample lacks no level
    problem, rivals = Problem(table.features(inputs, rows), codes[rows]), {}
    if settings.mechanism != "trees":
        rivals["linear"] = problem.linear()
    if settings.mechanism in ("auto", "trees"):
        rivals["trees"] = problem.boosted(settings.trees)
    best = rivals[form := _simplest({form: rival.losses for form, rival in rivals.items()})]
    mechanism = Category(kind="category", inputs=inputs, scores=best.scores, levels=levels)
    return Fit(name, mechanism, form, float(1 + best.losses.mean() / (shares @ np.log(shares))))


def _fit_quantity(name: str, inputs: Inputs, table: _Table, settings: DeriveSettings) -> Fit:
    column = table.columns[name]
    if not inputs:
        return Fit(name, without_parents(column), "quantiles", None)
    problem = Problem(table.features(inputs, table.chosen), column[table.chosen])
    rivals = {
        form: fit_quantity(inputs, column, problem.target, scaled, fit, in_logs)
        for form, scaled, fit, in_logs in _number_scores(problem, column, settings)
    }
    form = _simplest({form: rival.losses for form, rival in rivals.items()})
    return Fit(name, rivals[form].mechanism, form, rivals[form].explained)


def _number_scores(
    problem: Problem, column: Array, settings: DeriveSettings
) -> Iterator[tuple[str, Problem, Candidate, bool]]:
    """Simplest first: each form, the scale that it is fitted on, its fit, and whether in logs."""
    if settings.mechanism != "trees":
        yield "linear", problem, (line := problem.linear()), False
    if settings.mechanism in ("auto", "formula"):
        # A quantile map would hide that a formula is far off on a few held-out rows.
        formula = problem.formula(in_logs=False)
        if formula and formula.losses.mean() < line.losses.mean():
            yield "formula", problem, formula, False
        if column.min() > 0:
            logs = Problem(problem.features, np.log(problem.target))
            if formula := logs.formula(in_logs=True):
                yield "log formula", logs, formula, True
    if settings.mechanism in ("auto", "trees"):
        yield "trees", *_trees(problem, settings), False


def _trees(problem: Problem, settings: DeriveSettings) -> tuple[Problem, Candidate]:
    """Trees on the target or, if it is heavy-tailed and they rank rows better, its normal scores.

    In raw units, a few extreme rows in a leaf would shift the whole distribution there.
    """
    plain = problem.boosted(settings.trees)
    if is_exact(plain, problem.target) or kurtosis(problem.target) <= _HEAVY_TAILS:
        return problem, plain
    ranks = rankdata(problem.target) / (len(problem.target) + 1)
    normal = Problem(problem.features, ndtri(ranks) * problem.target.std())
    rival = normal.boosted(settings.trees)
    is_better = rankdata(rival.held_out) @ ranks > rankdata(plain.held_out) @ ranks
    return (normal, rival) if is_better else (problem, plain)


def _simplest(losses: dict[str, Array]) -> str:
    """The first form whose rows' losses exceed the best's by at most their standard error."""
    best = min(losses.values(), key=np.mean)
    gaps = {form: loss - best for form, loss in losses.items()}
    return next(form for form, gap in gaps.items() if gap.mean() <= gap.std() / np.sqrt(len(gap)))
