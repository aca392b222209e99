"""Spending one budget over all new rows.

Each row gets a menu: doing nothing, and each option's best actions. Where cost varies by degrees,
the best actions depend on the price of money. The allocation over the menus so far gives that
price, and a search at it adds to the menus, until the two agree (column generation). That is done
on a sample of the rows, so that the others need about one search each, as in a plan with no budget.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd

from auf_bench.advice.batches import batches, distinct_rows
from auf_bench.advice.scenarios import Scenarios
from auf_bench.arrays import Array
from auf_bench.decide.allocation import Frontier
from auf_bench.errors import InputError
from auf_bench.methods.base import Assessor, Policy
from auf_bench.problem.task import Task
from auf_bench.progress import Progress, silent

# The sample is this share of the distinct rows, within limits that fix the spend to 3 to 9%.
_SAMPLE_SHARE, _SAMPLE_ROWS = 1 / 32, (128, 1000)
_MOST_SEARCHES = 8
# Prices this close lead to plans whose gains differ by about a thousandth.
_SAME_PRICE = 1.1
# What the sample misjudged is made up by searching these shares of the rows at a price this far on.
_CORRECTIONS, _PRICE_STEP = (0.25, 1.0, 1.0), 1.5
_LARGE_OFFER, _CAPS = 0.05, 8  # of the budget, which is about what whole offers can leave unused
_EVEN_SHARES = (0.5, 1.0, 2.0, 4.0)  # the caps for rows that fall short of `enough`
_PROHIBITIVE = 1e30  # a price at which only the cost counts
_FIRST = 1e4  # by which one aim outweighs the next, under `enough`
_CURVE_ROWS, _CURVE_SPENDS = 400, (0.5, 0.2, 0.05, 0.8, 0.35)
_CHANCE, _GAIN, _COST = "\0chance", "\0gain", "\0cost"


@dataclass(frozen=True)
class Allocation:
    """Each row's actions, where nothing at all was on offer, and the gain from one more unit."""

    actions: pd.DataFrame
    is_closed: Array
    price: float


def check_budget(budget: object, task: Task, policy: Policy, method: str) -> float:
    if (
        isinstance(budget, bool)
        or not isinstance(budget, Real)
        or not 0 <= float(budget) < math.inf
    ):
        raise InputError(f"the budget must be a number of at least 0, got {budget!r}.")
    if not task.objective.costs:
        raise InputError("a budget needs costs. Give an action a `cost` in the task.")
    if not isinstance(policy, Assessor):
        raise InputError(f"{method} cannot share out a budget. Use cme-chain.")
    return float(budget)


class Menus:
    """The offers found so far. Distinct contexts are kept in an order that looks random, and
    follows from their values alone, so that the first so many are a sample."""

    def __init__(
        self,
        task: Task,
        contexts: pd.DataFrame,
        scenarios: Callable[[pd.DataFrame], Scenarios],
        extrapolate: bool,
        progress: Progress = silent,
    ) -> None:
        distinct, copies = distinct_rows(contexts)
        keys = pd.util.hash_pandas_object(distinct.assign(**{_COST: 0}), index=False)
        order = np.argsort(keys.to_numpy(), kind="stable")
        self.contexts = distinct.iloc[order].reset_index(drop=True)
        self.copies = np.argsort(order)[copies]
        self.task, self.scenarios = task, scenarios
        self.extrapolate, self.progress = extrapolate, progress
        self.offers = pd.DataFrame()
        self.size = 0  # the distinct contexts that have a menu
        self.cap: float | None = None

    def allocate(self, budget: float) -> Allocation:
        size = len(self.contexts)
        sample = int(np.clip(size * _SAMPLE_SHARE, *_SAMPLE_ROWS)) if self._is_priced else size
        self._search(0.0, sample := min(sample, size))
        tried = self._settle(budget, [0.0], [sample] * _MOST_SEARCHES, np.inf)
        if sample < size:
            self._search(tried[-1], size, sample)
            sizes = [max(sample, round(share * size)) for share in _CORRECTIONS]
            self._settle(budget, tried[-1:], sizes, _PRICE_STEP)
        frontier = self._frontier(budget)[0]
        if math.isinf(frontier.price(budget)):
            raise InputError(
                f"the budget of {budget:,.10g} does not cover the cheapest plan, which costs "
                f"{frontier.spends[0]:,.10g}. Raise it, or give each action a `baseline` that is "
                "free."
            )
        if self._is_priced and sample == size:
            self._fill_in(budget)
        chosen = self._chosen(budget)
        if self.task.objective.enough and self._offer_less(budget, chosen):
            chosen = self._chosen(budget)
        actions = chosen[list(self.task.actions)].reset_index(drop=True)
        acts = self.offers[list(self.task.actions)].notna().any(axis=1).groupby(level=0).any()
        price = self._frontier(np.inf)[0].price(budget)
        return Allocation(actions, ~acts.to_numpy()[self.copies], price)

    def curve(self) -> pd.DataFrame:
        """The most that each total `spend` can `gain` over all rows, from a sample if they are
        many. Under `enough`, the gain is in rows whose chance suffices."""
        self._search(0.0, size := min(len(self.contexts), _CURVE_ROWS))
        if self._is_priced:
            self._search(_PROHIBITIVE, size)
        for share in _CURVE_SPENDS * self._is_priced:
            spends = (frontier := self._frontier(np.inf)[0]).spends
            self._search(frontier.price(spends[0] + share * (spends[-1] - spends[0])), size)
        frontier, places = self._frontier(np.inf)
        objective, steps = self.task.objective, frontier.steps
        gains = self.offers[_GAIN].to_numpy()[places]
        if objective.enough:
            gains = 1.0 * objective.suffices(self.offers[_CHANCE].to_numpy()[places])
        reached = pd.Series(gains[steps.row, steps.offer])
        first = gains[np.arange(len(gains)), frontier.cheapest]
        before = reached.groupby(steps.row).shift().fillna(pd.Series(first[steps.row]))
        total = first.sum() + np.cumsum(np.r_[0, reached - before])
        return pd.DataFrame({"spend": frontier.spends, "gain": total}, dtype=float) / self._share

    @property
    def _is_priced(self) -> bool:
        """Whether an option's best actions depend on the price."""
        traded = self.task.objective.traded
        return any(name in traded for option in self.task.options for name in option.free)

    @property
    def _share(self) -> float:
        """Of all rows, those that have a menu."""
        return float(np.mean(self.copies < self.size))

    def _settle(
        self, budget: float, tried: list[float], sizes: list[int], step: float
    ) -> list[float]:
        """Search so many rows at the allocation's price, or a `step` towards it, until it is one
        of those `tried`. Returns them, with the last being the one to go on with."""
        budget *= self._share
        frontier = self._frontier(budget)[0]
        if math.isinf(frontier.price(budget)):
            self._search(_PROHIBITIVE, self.size)
            frontier = self._frontier(budget)[0]
        if not self._is_priced:
            return tried
        least = frontier.costs.min(axis=1)
        cap = budget - least.sum() + least.max()
        if self._share == 1 and least.max() <= cap < self.offers[_COST].max():
            self.cap = cap
            self._search(0.0, self.size)
        for size in sizes:
            price = min(self._frontier(budget)[0].price(budget), _PROHIBITIVE)
            if any(old / _SAME_PRICE <= price <= old * _SAME_PRICE for old in tried):
                return [*tried, price]
            if 0 < tried[-1] < _PROHIBITIVE:
                price = float(np.clip(price, tried[-1] / step, tried[-1] * step))
            self._search(price, size)
            tried = [*tried, price]
        return tried

    def _fill_in(self, budget: float) -> None:
        """Where one offer is much of the budget, the best may be one that no price selects. So
        search under evenly spaced caps on the cost, and last for what the rest would buy."""
        frontier = self._frontier(budget)[0]
        costs = frontier.costs[np.isfinite(frontier.values)]
        if np.ptp(costs) < _LARGE_OFFER * budget or not self._frontier(np.inf)[0].price(budget):
            return
        for cap in np.linspace(costs.min(), costs.max(), _CAPS + 1)[1:-1]:
            self._search(0.0, self.size, cap=cap)
        frontier = self._frontier(budget)[0]
        spent = frontier.costs[np.arange(len(frontier.costs)), frontier.allocate(budget)]
        self._search(0.0, self.size, cap=spent.max() + budget - spent.sum())

    def _chosen(self, budget: float) -> pd.DataFrame:
        """Each row's offer."""
        frontier, places = self._frontier(budget)
        return self.offers.iloc[places[np.arange(len(places)), frontier.allocate(budget)]]

    def _offer_less(self, budget: float, chosen: pd.DataFrame) -> bool:
        """A row that cannot reach `enough` has only its highest chance on offer, at any cost. If
        much is left for such rows, search them under caps near an even share of it."""
        objective = self.task.objective
        dials = {name for option in self.task.options for name in option.free}
        is_short = ~objective.suffices(chosen[_CHANCE].to_numpy())
        if not is_short.any() or dials.isdisjoint(objective.cost_names(objective.costs)):
            return False
        costs = self.offers[_COST].groupby(level=0).agg(["min", "max"]).loc[chosen.index[is_short]]
        rest = budget - chosen[_COST][~is_short].sum() - costs["min"].sum()
        if not _LARGE_OFFER * budget < rest < (costs["max"] - costs["min"]).sum():
            return False
        caps = costs["min"].mean() + rest / len(costs) * np.array(_EVEN_SHARES)
        for cap in caps[caps < costs["max"].max()]:
            self._search(0.0, self.size, cap=cap, among=costs.index.unique())
        return True

    def _search(
        self,
        price: float,
        stop: int,
        start: int = 0,
        cap: float | None = None,
        among: "pd.Index | None" = None,
    ) -> None:
        """Add each option's best actions at `price` to the menus of some contexts."""
        terms = {"price": price, "cap": self.cap if cap is None else cap}
        if price == _PROHIBITIVE:
            terms["enough"] = None
        found, done = [self.offers], 0
        contexts = self.contexts[start:stop] if among is None else self.contexts.loc[among]
        for batch in batches(contexts, self.task.context):
            self.progress("Sharing out the budget", done, len(contexts))
            offers = list(self.scenarios(batch).offers(self.extrapolate, terms))
            # A row to which nothing is open is left alone, on offer or not.
            is_bare = (batch.index >= self.size) & ~np.any([own.is_open for own in offers], axis=0)
            offers[-1] = offers[-1]._replace(is_open=offers[-1].is_open | is_bare)
            for actions, *figures, is_open in offers:
                table = actions.assign(**dict(zip((_CHANCE, _GAIN, _COST), figures, strict=True)))
                found.append(table.set_axis(batch.index)[is_open])
            done += len(batch)
        self.offers, self.size = pd.concat(found), max(self.size, stop)

    def _frontier(self, budget: float) -> tuple[Frontier, Array]:
        """For the rows that have a menu, with each offer's place in `offers`. An offer that a
        cheaper one matches is left out."""
        worth, costs = self._values(), self.offers[_COST].to_numpy()
        offers = pd.DataFrame(
            {"context": self.offers.index, "value": worth, "cost": costs}
        ).sort_values(["context", "cost", "value"], ascending=[True, True, False], kind="stable")
        best = offers.groupby("context")["value"].cummax().groupby(offers["context"]).shift()
        offers = offers[~(offers["value"] <= best)]
        places = np.full((self.size, offers.groupby("context").size().max()), -1)
        places[offers["context"], offers.groupby("context").cumcount()] = offers.index
        places = places[self.copies[self.copies < self.size]]
        values = np.where(places < 0, -np.inf, worth[places])
        return Frontier.of(values, costs[places], budget), places

    def _values(self) -> Array:
        """Under `enough`: first as many rows as can suffice, then the chances of the others, and
        then the utility."""
        objective, (chance, gain) = self.task.objective, self.offers[[_CHANCE, _GAIN]].to_numpy().T
        if objective.enough is None:
            return np.asarray(gain)
        lead = _FIRST * (np.ptp(gain) or 1.0)
        return np.asarray(np.where(objective.suffices(chance), _FIRST * lead + gain, lead * chance))
