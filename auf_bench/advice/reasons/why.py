"""The `why` column: what sets a row's actions apart, and what holds them where they are."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from auf_bench.advice.batches import distinct_rows
from auf_bench.advice.plan import SUPPORT, Plan, column_name
from auf_bench.advice.reasons import words
from auf_bench.advice.reasons.alternatives import alternatives, seen_options
from auf_bench.advice.reasons.drivers import Typical, drivers
from auf_bench.advice.reasons.judge import Judge
from auf_bench.arrays import Array
from auf_bench.methods.base import Assessor
from auf_bench.numerics.batching import blocks
from auf_bench.problem.actions import Option
from auf_bench.problem.choices import with_baselines, without_baselines
from auf_bench.problem.constraints.faults import faults
from auf_bench.problem.decisions import NOTHING_TRIED

WHY = "why"
_AT_ONCE = 20_000  # alternatives
# On the scale of a chance. The first is the least gain that holds an action against a limit. The
# second is the least by which it differs from the usual one: the quick estimates' own error.
_PULL, _DIFFERENT = 2e-4, 2e-3
_BROKEN, _UNSUPPORTED = "these actions break the constraint ", "unsupported"
_ELSEWHERE = "no budget for {}"


def with_reasons(plan: Plan, judge: Judge, typical: Typical | None) -> Plan:
    """The plan with its `why` column, which is empty in a row that is not served."""
    task, served = judge.task, np.flatnonzero(plan.served)
    chances = plan.verdicts.get("p_success", np.nan)
    facts = pd.DataFrame({"acted": plan.acted, "gain": plan.gains["gain"], "chance": chances})
    facts["is_closed"] = plan.verdicts[SUPPORT].str.contains(NOTHING_TRIED, regex=False)
    cases = pd.concat([plan.contexts, plan.actions, facts[["acted"]]], axis=1, ignore_index=True)
    copies = distinct_rows(cases.iloc[served])[1]
    distinct, options = served[np.unique(copies, return_index=True)[1]], seen_options(judge)
    said: list[str] = []
    for part in blocks(len(distinct), len(options) + 2 * len(task.actions), _AT_ONCE):
        rows = (
            t.iloc[distinct[part]].reset_index(drop=True)
            for t in (plan.contexts, plan.actions, facts)
        )
        said += _Batch(judge, typical, options, *rows).reasons()
    verdicts = plan.verdicts.copy()
    why = pd.Series(np.array(said, dtype=object)[copies], verdicts.index[served], dtype="str")
    verdicts.insert(list(verdicts).index(SUPPORT), column_name(task, WHY), why)
    return replace(plan, verdicts=verdicts)


class _Batch:
    """Rows beside their alternatives. `own` and `other` have an entry for each alternative."""

    def __init__(
        self,
        judge: Judge,
        typical: Typical | None,
        options: list[Option],
        contexts: pd.DataFrame,
        planned: pd.DataFrame,
        facts: pd.DataFrame,
    ) -> None:
        self.judge, self.task, self.typical = judge, judge.task, typical
        self.contexts, self.planned, self.n = contexts, planned, len(contexts)
        self.acted, self.gain = facts["acted"].to_numpy(), facts["gain"].to_numpy()
        self.found = found = alternatives(judge, contexts, planned, options)
        self.asked = contexts.iloc[found.rows].reset_index(drop=True)
        quick, other = judge.worth(contexts, planned), judge.worth(self.asked, found.actions)
        # A plan lies right at `enough`, so its chance has to be the exact one.
        self.error = np.nan_to_num(facts["chance"].to_numpy() + 5e-5 - quick.chance)
        self.worth = quick._replace(chance=quick.chance + self.error)
        self.own = self.worth.at(found.rows)
        self.other = other._replace(chance=other.chance + self.error[found.rows])
        self.pull = judge.advantage(self.other, self.own)
        self.net = (self.other.utility - self.own.utility) / judge.unit  # whatever the budget
        # Other methods choose by a rule of their own, which need not follow their estimates.
        self.is_searched = isinstance(judge.advisor.policy, Assessor)
        self.is_closed = facts["is_closed"].to_numpy()
        self.is_alone = found.actions.isna().all(axis=1).to_numpy()
        self.enough = f"{100 * (self.task.objective.enough or 0):.4g}%"

    def reasons(self) -> list[str]:
        """Two clauses at most, and a trade-off only where no context value is told."""
        causes = self._against_usual()
        is_met = bool(self.task.objective.enough) & (self.judge.shortfall(self.worth) == 0)
        standing = _where(is_met & ~self.acted, f"reaches {self.enough} as it is")
        leads = _first(causes, standing, self._against_runner_up())
        trades = ["" if c else t for c, t in zip(causes, _first(*self._trade_offs()), strict=True)]
        bounds, holds = self._bounds(), _first(self._budget(causes), *self._limits(), trades)
        parts = zip(leads, bounds, holds, strict=True)
        clauses = ("; ".join(list(filter(None, row))[:2]) for row in parts)
        plain = "nothing nearby does better" if self.is_searched else "the method's own choice"
        return [text or plain for text in clauses]

    @cached_property
    def obstacles(self) -> Array:
        """For each alternative: "", its first fault, or that it lacks support."""
        found = np.full(len(self.asked), "", dtype=object)
        for rows, fault in reversed(list(faults(self.task, self.asked, self.found.actions))):
            found[rows] = fault
        rest = np.flatnonzero(found == "")
        supported = self.judge.is_supported(self.asked.iloc[rest], self.found.actions.iloc[rest])
        found[rest[~supported]] = _UNSUPPORTED
        return found

    def _against_usual(self) -> list[str]:
        judge, said = self.judge, [""] * self.n
        if self.typical is None:
            return said
        usual = self.typical.actions.iloc[np.zeros(self.n, int)].reset_index(drop=True)
        worth = judge.worth(self.contexts, usual)
        worth = worth._replace(chance=worth.chance + self.error)
        if not len(rows := np.flatnonzero(judge.advantage(self.worth, worth) > _DIFFERENT)):
            return said
        contexts = self.contexts.iloc[rows].reset_index(drop=True)
        own = without_baselines(self.task, self.contexts, self.planned).iloc[rows]
        gains, is_short = self.worth.utility - worth.utility, judge.shortfall(worth) > 0
        is_idle, records = usual.isna().all(axis=None), self._records(self.contexts, usual)
        gains = np.where(is_idle & self._gain_is_utility, self.gain, gains)
        for i, cause in zip(rows, drivers(judge, self.typical, contexts, own), strict=True):
            rival = (
                words.NOTHING
                if is_idle
                else f"the usual {words.contrast(records[i], self._planned[i])}"
            )
            subject = "this" if self.acted[i] else words.NOTHING
            if is_short[i]:
                effect = f"{rival} would fall short of {self.enough}"
            elif judge.price and gains[i] <= 0:
                effect = _ELSEWHERE.format(rival)
            else:
                effect = f"{subject} {self._beats(rival, gains[i])}"
            said[i] = f"{cause}, so {effect}" if cause else ""
        return said

    def _against_runner_up(self) -> list[str]:
        """The best other option on offer, or else doing nothing."""
        is_option = (self.found.side == 0) & self.acted[self.found.rows]
        gains = np.where(
            self.is_alone & self._gain_is_utility,
            self.gain[self.found.rows],
            self.own.utility - self.other.utility,
        )
        is_open = (self.obstacles == "") & (self.judge.shortfall(self.other) == 0)
        is_rival = is_option & (is_open | (self.is_alone & self._gain_is_utility))
        is_rival &= ~(gains < 0) | (self.own.cost >= self.other.cost) | (not self.judge.price)
        said = [""] * self.n
        for i, k in self._best(is_rival & ~np.isnan(gains), -gains):
            if gains[k] > _PULL * self.judge.unit:
                said[i] = self._beats(self._name(k), gains[k])
            elif gains[k] > -_DIFFERENT * self.judge.unit and self.obstacles[k] == "":
                said[i] = f"{self._name(k)} does about as well"
        return said

    def _bounds(self) -> list[str]:
        found, ends = self.found, [dict[str, list[str]]() for _ in range(self.n)]
        is_held = (found.side != 0) & (self.pull > _PULL) & self.acted[found.rows]
        for k in np.flatnonzero(is_held):
            if self.obstacles[k] == f"{found.moved[k]} is outside its bounds":
                end = "max" if found.side[k] > 0 else "min"
                ends[found.rows[k]].setdefault(end, []).append(str(found.moved[k]))
        return [
            ", ".join(
                f"{words.joined(names)} {'are at their' if names[1:] else 'is at its'} {end}"
                for end, names in row.items()
            )
            for row in ends
        ]

    def _budget(self, causes: list[str]) -> list[str]:
        """What a row would get without the budget, unless its cause says so already."""
        short, own_short = map(self.judge.shortfall, (self.other, self.own))
        is_wanted = (self.net > _PULL) & (short == 0) | (own_short > short)
        is_denied = is_wanted & (self.other.cost > self.own.cost) & (self.obstacles == "")
        is_new = np.array([_ELSEWHERE.format("") not in cause for cause in causes])
        is_told = is_denied & is_new[self.found.rows] & bool(self.judge.price)
        return self._about(is_told, self.net, _ELSEWHERE)

    def _limits(self) -> Iterator[list[str]]:
        """What keeps each row from a better alternative, gravest first."""
        judge, obstacles, is_better = self.judge, self.obstacles, self.pull > _PULL
        is_free = obstacles == ""
        said, is_barred = [""] * self.n, np.char.startswith(obstacles.astype(str), _BROKEN)
        for i, k in self._best(is_barred & is_better, self.pull):
            said[i] = f"{self._name(k)} would break {obstacles[k].removeprefix(_BROKEN)}"
        yield said
        yield _where(self.is_closed, "no allowed action was tried on similar cases")
        is_lacking = (obstacles == _UNSUPPORTED) & (self.pull > _DIFFERENT) & ~self.is_alone
        yield self._about(is_lacking, self.pull, "{} may gain, but lacks support")
        yield self._about(self.is_alone & ~is_free & is_better, self.pull, "{} is not on offer")
        yield _where(judge.shortfall(self.worth) > 0, f"no action reaches {self.enough}")

    def _trade_offs(self) -> Iterator[list[str]]:
        """Why each row passes over an alternative that is on offer, and better in some way."""
        judge, objective, is_free = self.judge, self.task.objective, self.obstacles == ""
        is_tempting = is_free & (judge.shortfall(self.other) > 0) & (self.net > 0)
        yield self._about(is_tempting, self.other.chance, f"{{}} would fall short of {self.enough}")
        stays = ~self.acted & objective.weighs_benefit & self.is_searched
        is_unclear = is_free & (self.pull > _PULL) & stays[self.found.rows]
        yield self._about(is_unclear, self.net, "no clear gain from {}")
        helps = is_free & (self.other.benefit - self.own.benefit > _PULL * judge.unit)
        is_loss = helps & (self.net < 0) & objective.has_units
        yield self._about(is_loss, self.net, "{} would not repay its cost")
        is_charged = judge.price or (objective.has_units and objective.costs)
        yield _where(stays, f"no action gains clearly{' for its cost' * bool(is_charged)}")

    def _about(self, mask: Array, rank: Array, form: str) -> list[str]:
        said = [""] * self.n
        for i, k in self._best(mask, rank):
            said[i] = form.format(self._name(k))
        return said

    def _best(self, mask: Array, rank: Array) -> Iterator[tuple[int, int]]:
        """Each row that has an alternative in `mask`, with the one of the highest rank."""
        order = (found := np.flatnonzero(mask))[np.argsort(-rank[found], kind="stable")]
        rows, first = np.unique(self.found.rows[order], return_index=True)
        return zip(rows.tolist(), order[first].tolist(), strict=True)

    def _name(self, k: int) -> str:
        if self.found.side[k]:
            return f"{'more' if self.found.side[k] > 0 else 'less'} {self.found.moved[k]}"
        if self.is_alone[k]:
            return words.NOTHING
        return words.contrast(self._alternatives[k], self._planned[self.found.rows[k]])

    def _beats(self, rival: str, gain: float) -> str:
        objective = self.task.objective
        if not objective.has_units and not objective.is_chance and objective.costs:
            return f"reaches {self.enough} for {words.amount(gain, False)} less than {rival}"
        return f"beats {rival} by {words.amount(gain, not objective.has_units)}"

    @property
    def _gain_is_utility(self) -> Array:
        """Whether the plan's own, exact, gain over doing nothing is the one to quote."""
        objective = self.task.objective
        return np.array(objective.has_units or objective.is_chance)

    @cached_property
    def _planned(self) -> list[Any]:
        return self.planned.to_dict("records")

    @cached_property
    def _alternatives(self) -> list[Any]:
        return self._records(self.asked, self.found.actions)

    def _records(self, contexts: pd.DataFrame, actions: pd.DataFrame) -> list[Any]:
        return with_baselines(self.task, contexts, actions).to_dict("records")


def _first(*clauses: list[str]) -> list[str]:
    return [next(filter(None, row), "") for row in zip(*clauses, strict=True)]


def _where(rows: Array, text: str) -> list[str]:
    return [text if is_so else "" for is_so in rows.tolist()]
