"""The regression gate: one run's value against another's, paired by seed."""

from dataclasses import dataclass

import pandas as pd

from auf_bench.benchmarks.regret import CHANCE
from auf_bench.display.table import one_line, places_for
from auf_bench.errors import listed
from auf_bench.experiments.reports.statistics import mean_intervals
from auf_bench.experiments.reports.summary import GROUP, best_gains
from auf_bench.experiments.runner.results import CELL_NAMES

_ROUNDING = 1e-12  # above the rounding of a mean, so that a fall of exactly the tolerance passes


@dataclass(frozen=True)
class Verdict:
    """`faults` has a line for each regression, and for each group with failed or missing seeds."""

    faults: list[str]
    notes: list[str]
    pairs: int
    groups: int

    @property
    def passed(self) -> bool:
        return self.pairs > 0 and not self.faults


def compare(cells: pd.DataFrame, reference: pd.DataFrame, tolerance: float) -> Verdict:
    """Both tables have a row per cell, as `load_results` gives them.

    A chance may fall by `tolerance`, and another value by that share of the reference's best gain.
    """
    ours, theirs = (
        side[[*CELL_NAMES, "objective"]].assign(value=side["value"].where(side["status"] == "ok"))
        for side in (cells, reference)
    )
    both = theirs.merge(ours, on=CELL_NAMES, how="outer", suffixes=("_before", ""), indicator=True)
    here, there = both["_merge"] != "left_only", both["_merge"] != "right_only"
    differs = here & there & (both["objective"] != both["objective_before"])
    pairs = both.assign(change=both["value"] - both["value_before"])[~differs].dropna(
        subset="change"
    )
    pairs["unit"] = pairs["benchmark"].map(best_gains(reference)).astype(float).abs().fillna(0)
    pairs["unit"] = pairs["unit"].mask(pairs["objective"] == CHANCE, 1.0)
    means = {"value_before": "mean", "value": "mean", "unit": "first", "objective": "first"}
    changes = mean_intervals(pairs, GROUP, "change").join(pairs.groupby(GROUP).agg(means))
    allowed = tolerance * changes["unit"] + _ROUNDING * changes[["unit", "value"]].abs().max(axis=1)
    faults = [
        *_regressions(changes[changes["mean"] < -allowed]),
        *_by_group("another objective than the reference's", both[differs]),
        *_by_group("failed", both[here & both["value"].isna()]),
        *_by_group("missing", both[~here]),
    ]
    unscored = both[there & both["value_before"].isna()]
    notes = _by_group("not compared, failed in the reference", unscored)
    if extra := int((~there).sum()):
        notes.append(f"not compared, absent from the reference: {extra:,} of {len(ours):,} cells")
    return Verdict(faults, notes, len(pairs), len(changes))


def _regressions(changes: pd.DataFrame) -> list[str]:
    lines = []
    for row in changes.sort_values("mean").reset_index().to_dict("records"):
        is_chance = row["objective"] == CHANCE
        form = f".{4 if is_chance else places_for(row['unit']) + 1}f"
        spread = "" if row["count"] == 1 else f" ± {row['margin']:{form}}"
        seeds = "1 seed" if row["count"] == 1 else f"{row['count']} seeds"
        lines.append(
            f"regression: {_name(*(row[key] for key in GROUP))}: "
            f"{'success' if is_chance else 'value'} fell by {-row['mean']:{form}}{spread}, from "
            f"{row['value_before']:{form}} to {row['value']:{form}}, on {seeds}"
            + f", where the best gain is {row['unit']:{form}}"
            * (not is_chance)
        )
    return lines


def _by_group(kind: str, cells: pd.DataFrame) -> list[str]:
    return [
        f"{kind}: {_name(*key)}: seed{'s' * (len(group) > 1)} {listed(group['seed'])}"
        for key, group in cells.groupby(GROUP, sort=False)
    ]


def _name(benchmark: object, method: object, size: object) -> str:
    return one_line(f"{method} on {benchmark} with n_train {size}")
