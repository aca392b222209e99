"""Influence power, InP(V | h) = A - O: the best chance if V is altered, less that if it is not."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.errors import InputError
from auf_bench.methods.baselines.inp.menu import Menu
from auf_bench.methods.baselines.inp.recursion import JUDGING, Recursion, Split, best_choices
from auf_bench.problem.actions import Interval
from auf_bench.problem.objective import Objective
from auf_bench.problem.stages import Stage
from auf_bench.problem.task import Task


def watched(task: Task) -> Task:
    """The task whose influence is measured: the goal alone counts, and watching is always free.

    A task without stages gets the paper's: each action in turn is set, or left alone and seen.
    """
    for is_wrong, lack in (
        (not task.goal, "is a change in the chance of a goal. Add a `goal`"),
        (task.rounds, "is not defined over `rounds`. State one round, with columns for the last"),
        (task.constraints, "takes each action on its own. Remove the `constraints`"),
        (not task.knows_graph, "needs to know what causes what. Give a `graph` or `confounders`"),
    ):
        if is_wrong:
            raise InputError(f"influence power {lack}.")
    order = [name for name in task.dag(list(task.actions)) if name in task.actions]
    sights = [task.context, *((name,) for name in order)]
    in_turn = [Stage(see, ((name,),)) for see, name in zip(sights, order, strict=False)]
    first, *later = task.stages if task.later else in_turn
    return replace(
        task, stage=first, later=tuple(later), objective=Objective(task.goal), stated=None
    )


def influence_table(recursion: Recursion, by_history: bool) -> pd.DataFrame:
    """A row for each action, or for each action and history, with earlier stages left alone."""
    parts = []
    for stage, menu in enumerate(recursion.menus):
        table, mass = recursion.unaltered[stage]
        rows = np.flatnonzero(mass[JUDGING] > 0)
        shares = mass[JUDGING, rows] / mass[JUDGING].sum()
        for name in menu.task.actions:
            alters = np.array([name in option.altered for option, _ in menu.choices])
            best, other = (best_choices(table, mass, side)[rows] for side in (alters, ~alters))
            altered, alone = (table[c, JUDGING, rows] / mass[JUDGING, rows] for c in (best, other))
            altered = np.where(alters.any(), altered, np.nan)  # no row has any of its levels
            values = pd.Series([_value(menu, choice, name) for choice in best], dtype=object)
            found = {"p_altered": altered, "p_watched": alone, "influence": altered - alone}
            if by_history:
                labels = np.array(_histories(recursion, stage), dtype=object)[rows]
                part = pd.DataFrame({"history": labels, "share": shares, **found, "best": values})
            else:
                usual = pd.Series(shares).groupby(values, dropna=False, sort=False).sum().idxmax()
                part = pd.DataFrame([{k: shares @ v for k, v in found.items()} | {"best": usual}])
            part.insert(0, "action", name)
            parts.append(part.astype({"best": object}))
    return pd.concat(parts, ignore_index=True)


def _value(menu: Menu, choice: int, name: str) -> float | str | None:
    """What a choice sets the action to; in words where its bounds depend on what is seen."""
    option, shares = menu.choices[choice]
    if name not in option.free:
        return option.fixed.get(name)
    action, share = menu.task.actions[name], shares[option.free.index(name)]
    assert isinstance(action, Interval)
    if action.parents:
        return {0.0: "min", 1.0: "max"}.get(share, f"{share:.0%} of the way from min to max")
    return float((1 - share) * action.low({}) + share * action.high({}))


def _histories(recursion: Recursion, stage: int) -> list[str]:
    texts = [""]
    for split in (s for k in range(stage + 1) for s in recursion.points[(0,) * k].splits):
        bins = _bins(recursion, split)
        pairs = (divmod(int(key), len(bins)) for key in split.keys)
        texts = [f"{texts[earlier]}, {bins[own]}".removeprefix(", ") for earlier, own in pairs]
    return texts


def _bins(recursion: Recursion, split: Split) -> Sequence[str]:
    name, model = split.name, recursion.model
    if name in model.levels:
        levels: Array = model.raw(model.levels, [name])[name]
        return [f"{name} = {v if isinstance(v, str) else format(v, '.10g')}" for v in levels]
    edges = [f"{edge:.4g}" for edge in split.edges]
    if not edges:
        return [f"any {name}"]
    between = [f"{low} < {name} <= {high}" for low, high in pairwise(edges)]
    return [f"{name} <= {edges[0]}", *between, f"{name} > {edges[-1]}"]
