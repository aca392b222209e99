"""The regression gate: one run's success against another's, paired by seed."""

from dataclasses import dataclass

import pandas as pd

from auf_bench.display.table import one_line
from auf_bench.errors import listed
from auf_bench.experiments.reports.statistics import mean_intervals
from auf_bench.experiments.reports.summary import GROUP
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
    """Both tables have a row per cell, with its `status` and `success`."""
    ours, theirs = (
        side[CELL_NAMES].assign(success=side["success"].where(side["status"] == "ok"))
        for side in (cells, reference)
    )
    both = theirs.merge(ours, on=CELL_NAMES, how="outer", suffixes=("_before", ""), indicator=True)
    here, there = both["_merge"] != "left_only", both["_merge"] != "right_only"
    pairs = both.assign(change=both["success"] - both["success_before"]).dropna(subset="change")
    changes = mean_intervals(pairs, GROUP, "change")
    changes = changes.join(pairs.groupby(GROUP)[["success_before", "success"]].mean())
    faults = [
        *_regressions(changes[changes["mean"] < -tolerance - _ROUNDING]),
        *_by_group("failed", both[here & both["success"].isna()]),
        *_by_group("missing", both[~here]),
    ]
    unscored = both[there & both["success_before"].isna()]
    notes = _by_group("not compared, failed in the reference", unscored)
    if extra := int((~there).sum()):
        notes.append(f"not compared, absent from the reference: {extra:,} of {len(ours):,} cells")
    return Verdict(faults, notes, len(pairs), len(changes))


def _regressions(changes: pd.DataFrame) -> list[str]:
    lines = []
    for row in changes.sort_values("mean").reset_index().to_dict("records"):
        spread = "" if row["count"] == 1 else f" ± {row['margin']:.4f}"
        seeds = "1 seed" if row["count"] == 1 else f"{row['count']} seeds"
        lines.append(
            f"regression: {_name(*(row[key] for key in GROUP))}: success fell by "
            f"{-row['mean']:.4f}{spread}, from {row['success_before']:.4f} to "
            f"{row['success']:.4f}, on {seeds}"
        )
    return lines


def _by_group(kind: str, cells: pd.DataFrame) -> list[str]:
    return [
        f"{kind}: {_name(*key)}: seed{'s' * (len(group) > 1)} {listed(group['seed'])}"
        for key, group in cells.groupby(GROUP, sort=False)
    ]


def _name(benchmark: object, method: object, size: object) -> str:
    return one_line(f"{method} on {benchmark} with n_train {size}")
