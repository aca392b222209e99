"""What a method decides, and what makes its decisions valid."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.errors import InputError, listed, unknown
from auf_bench.problem.actions import Discrete
from auf_bench.problem.choices import by_altered_set, with_baselines
from auf_bench.problem.constraints.faults import faults
from auf_bench.problem.constraints.grids import is_on_steps, on_steps
from auf_bench.problem.objective import Means
from auf_bench.problem.task import Task

OK = "ok"
Z90 = 1.645  # standard deviations to each end of a 90% interval
WIDE = 0.35  # an interval that spans a third of all chances says little
NOTHING_TRIED = "no action within the bounds was tried on similar cases"
TOO_UNCERTAIN = "too few similar cases: the chance is very uncertain"
NOT_ENOUGH = "no action on offer gives enough of a chance"
# The fields of each measure: the estimate, its limits, and the estimate for doing nothing.
CHANCE = ("estimate", "low", "high", "no_action")
EXPECTED = ("expected", "expected_low", "expected_high", "expected_no_action")
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Decisions:
    """What to do in each of a batch of contexts. Only `actions` is required.

    `actions` has a row per context and a column per action; a missing value leaves it alone.
    The arrays and `notes` have an entry per context.
    """

    actions: pd.DataFrame
    estimate: Array | None = None  # the method's own estimate of success
    is_probability: bool = True  # false when the estimate is only a score, as cme's J is
    low: Array | None = None  # a 90% interval for the estimate
    high: Array | None = None
    no_action: Array | None = None  # the estimate if nothing is altered
    notes: Sequence[str] | None = None  # "ok", or a short reason for doubt
    warnings: tuple[str, ...] = ()  # what a reader should know about the whole fit
    gain_low: Array | None = None  # a 90% interval for the gain in benefit over doing nothing
    gain_high: Array | None = None
    expected: Array | None = None  # the mean of what is to be maximised or minimised
    expected_low: Array | None = None
    expected_high: Array | None = None
    expected_no_action: Array | None = None
    cost: Array | None = None
    cost_no_action: Array | None = None

    @property
    def means(self) -> Means:
        return _means(self.estimate, self.expected, self.cost)

    @property
    def means_without(self) -> Means:
        """Those of doing nothing."""
        return _means(self.no_action, self.expected_no_action, self.cost_no_action)

    def with_arrays(self, **arrays: Any) -> "Decisions":
        return replace(self, **arrays)


def _means(*parts: Array | None) -> Means:
    return Means(*(np.asarray(np.nan if part is None else part) for part in parts))


def checked(
    decisions: object, task: Task, contexts: pd.DataFrame, trusted: bool, is_final: bool = True
) -> Decisions:
    """The decisions in plain arrays, or an InputError that names the first fault.

    Built-in methods are `trusted` to write NaN only where they mean to leave an action alone.
    Decisions that are not final may break steps and constraints, as the caller will move them.
    Doing nothing always passes, since it is what every plan is compared with.
    """
    if isinstance(decisions, pd.DataFrame):
        decisions = Decisions(decisions)
    if not isinstance(decisions, Decisions) or not isinstance(decisions.actions, pd.DataFrame):
        got = type(getattr(decisions, "actions", decisions)).__name__
        raise InputError(f"decide must return Decisions with a DataFrame of actions, got {got}.")
    n = len(contexts)
    _check_shape(decisions.actions, task, n)
    notes = None if decisions.notes is None else _sized(decisions.notes, "notes", n, str).tolist()
    columns = {name: _column(decisions.actions[name], task, contexts) for name in task.actions}
    actions = pd.DataFrame(columns)
    _check_sets(actions, task)
    if is_final:
        _check_limits(actions, task, contexts)
    if not trusted and notes is None:
        _check_nans(decisions.actions, actions, task)
    # Only a row that is left alone, with a reason, may go without an estimate.
    excused = np.zeros(n, bool)
    if notes is not None:
        excused = actions.isna().to_numpy().all(axis=1) & (np.array(notes) != "ok")
    estimate, low, high, no_action = (_estimates(decisions, name, excused) for name in CHANCE)
    if (low is None) != (high is None):
        raise InputError("an interval needs both `low` and `high`.")
    if low is not None and high is not None:
        _refuse(low > high, "`low` is above `high`", low)
    texts = (decisions.warnings,) if isinstance(decisions.warnings, str) else decisions.warnings
    is_probability = bool(decisions.is_probability)
    found = Decisions(actions, estimate, is_probability, low, high, no_action, notes, tuple(texts))
    amounts = {name: _estimates(decisions, name, excused, False) for name in EXPECTED}
    rest = ("gain_low", "gain_high", "cost", "cost_no_action")
    return found.with_arrays(**amounts, **{name: getattr(decisions, name) for name in rest})


def _refuse(bad: Array, fault: str, values: Array, remedy: str = "") -> None:
    if bad.any():
        row = int(bad.argmax())
        got = values[row : row + 1].tolist()[0]
        raise InputError(f"{fault}: got {got!r} in context {row}.{remedy}")


def _check_shape(actions: pd.DataFrame, task: Task, n: int) -> None:
    for name in actions.columns:
        if name not in task.actions:
            raise InputError(f"in the decisions: {unknown('action', name, task.actions)}")
    if actions.shape != (n, len(task.actions)) or not actions.columns.is_unique:
        raise InputError(
            f"the actions must have {n} rows and the columns {listed(task.actions)}, got "
            f"{len(actions)} rows and {listed(actions.columns) or 'no columns'}."
        )


def _sized(values: object, name: str, n: int, kind: type) -> Array:
    array: Array = np.asarray(values, dtype=kind)
    if array.shape != (n,):
        raise InputError(f"`{name}` must have shape ({n},), one per context, got {array.shape}.")
    return array


def _column(column: "pd.Series", task: Task, contexts: pd.DataFrame) -> Array:
    """One action's values: floats with NaN, or text with None, where it is left alone."""
    name = str(column.name)
    action = task.actions[name]
    is_set = column.notna().to_numpy()
    if isinstance(action, Discrete) and isinstance(action.values[0], str):
        values: Array = np.array(column.tolist(), dtype=object)
        values[~is_set] = None
    else:
        try:
            values = column.to_numpy(dtype=float, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} must be a number: {error}.") from None
    if isinstance(action, Discrete):
        is_valid = np.array([value in action.values for value in values.tolist()])
        _refuse(is_set & ~is_valid, f"{name} must be one of {listed(action.values)}", values)
        return values
    low, high = (bound[:, 0] for bound in task.box([name], contexts))
    slack = _ROUNDING * np.maximum(abs(low), abs(high))
    outside = is_set & ~((values >= low - slack) & (values <= high + slack))
    row = outside.argmax()
    _refuse(outside, f"{name} is outside its bounds [{low[row]:g}, {high[row]:g}]", values)
    values = np.clip(values, low, high)
    if action.step:
        return np.where(
            is_on_steps(values, low, action.step), on_steps(values, low, action.step), values
        )
    return values


def _check_limits(actions: pd.DataFrame, task: Task, contexts: pd.DataFrame) -> None:
    acts = actions.notna().any(axis=1).to_numpy()
    for rows, fault in faults(task, contexts, actions):
        if (broken := rows & acts).any():
            row = int(broken.argmax())
            given = with_baselines(task, contexts, actions).iloc[row].dropna()
            got = listed(f"{name} = {value}" for name, value in given.items())
            raise InputError(f"{fault}: got {got} in context {row}.")


def _check_sets(actions: pd.DataFrame, task: Task) -> None:
    for altered, rows in by_altered_set(task, actions) if len(task.actions) > 1 else ():
        if altered and altered not in task.allowed_sets:
            allowed = listed(f"[{', '.join(names)}]" for names in task.allowed_sets)
            raise InputError(
                f"context {rows[0]} sets [{', '.join(altered)}] and leaves the rest missing or "
                f"NaN, which is not an allowed set. Set one of: {allowed}; or nothing."
            )


def _check_nans(given: pd.DataFrame, actions: pd.DataFrame, task: Task) -> None:
    """Refuse a NaN that could be a failed calculation: one that completes an allowed set."""
    names = list(task.actions)
    is_set = actions.notna().to_numpy()
    if is_set.all():
        return
    is_nan = np.column_stack([_float_nans(given[name], actions[name]) for name in names])
    for allowed in task.allowed_sets:
        member = np.isin(names, allowed)
        doubtful = is_nan[:, member].any(axis=1) & ~is_set[:, ~member].any(axis=1)
        _refuse(
            np.asarray(doubtful),
            f"{names[int((is_nan[doubtful.argmax()] & member).argmax())]} is not a number",
            np.full(len(given), np.nan),
            " To leave an action alone on purpose use pd.NA, as actions.convert_dtypes() does, or "
            "give `notes`.",
        )


def _float_nans(given: "pd.Series", plain: "pd.Series") -> Array:
    if plain.dtype.kind != "f":  # no calculation gives text
        return np.zeros(len(given), bool)
    return np.array([isinstance(v, float | np.floating) and v != v for v in given.tolist()])


def _estimates(
    decisions: Decisions, name: str, excused: Array, is_chance: bool = True
) -> Array | None:
    if (given := getattr(decisions, name)) is None:
        return None
    values = _sized(given, name, len(excused), float)
    _refuse(np.isinf(values) | (np.isnan(values) & ~excused), f"`{name}` is not finite", values)
    if is_chance and decisions.is_probability:
        _refuse(
            (values < -_ROUNDING) | (values > 1 + _ROUNDING),
            f"`{name}` is no probability",
            values,
            " For a mere score, set is_probability=False.",
        )
    return values
