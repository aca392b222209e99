"""How far a decision can be trusted: its interval, and whether the history backs it."""

import numpy as np
import pandas as pd

from auf_bench.arrays import Array, Values
from auf_bench.methods.chain.simulation import Limits, Network, Simulation, surprise_name
from auf_bench.models.encoding import UNSEEN
from auf_bench.models.kernel.conditional import Mixture, Surprise
from auf_bench.models.kernel.fitting import PILOT_ROWS
from auf_bench.problem.choices import by_altered_set

_Z90 = 1.645
_WIDE = 0.35
_DRAWS = 64


def interval(chance: Array, chances: Array, n_rows: int) -> tuple[Array, Array]:
    """90% limits around `chance`, from its values (n, B) under posterior draws of the mechanisms.

    Those draws leave out the error in the noise's own distribution, which is that of a share
    among the rows it was taken from. Wilson's limits for such a share are added in quadrature.
    """
    below, above = np.quantile(chances, [0.05, 0.95], axis=1, method="weibull") - chances.mean(
        axis=1
    )
    pull = _Z90**2 / min(n_rows, PILOT_ROWS)
    centre = (chance + pull / 2) / (1 + pull)
    half = np.sqrt(pull * chance * (1 - chance) + pull**2 / 4) / (1 + pull)
    low = chance - np.hypot(below, chance - (centre - half))
    high = chance + np.hypot(above, centre + half - chance)
    return np.maximum(low, 0), np.minimum(high, 1)


def support_notes(
    passive: Network, contexts: pd.DataFrame, actions: pd.DataFrame, widths: Array
) -> Array:
    """`ok` or the gravest doubt, for each row. `passive` is the network that alters nothing."""
    history = passive.history
    notes = np.full(len(contexts), "ok", dtype=object)
    known = history.standardised(contexts, history.task.context)
    simulation = passive.simulation(_DRAWS, (1, 1))
    for altered, rows in by_altered_set(history.task, actions):
        values = {name: v[rows] for name, v in known.items()}
        values |= history.standardised(actions.iloc[rows], altered)
        values = {name: v[:, None, None] for name, v in values.items()}
        for part, block in simulation.blocks(values, len(rows) if altered else 0, 1):
            for name, rarity in _rarities(simulation, block).items():
                unseen = rarity < 0.2 / min(len(history), PILOT_ROWS)
                notes[rows[part][unseen]] = f"extrapolated: no similar case had such a {name}"
    notes[widths > _WIDE] = "too few similar cases: the chance is very uncertain"
    for name, values_seen in known.items():
        if history.levels(name):
            notes[values_seen == UNSEEN] = f"this {name} is not in the history"
    return notes


def _rarities(simulation: Simulation, known: Values) -> dict[str, Array]:
    """For each altered action, how often the history's own habits would go as far as it does."""
    values, rarities = dict(known), {}
    remaining = set(known) & set(simulation.samplers)
    for name, sampler in simulation.samplers.items():
        if not remaining:
            break
        if name in remaining:
            remaining.remove(name)
            categorical = bool(simulation.history.levels(name))
            rarities[name] = _rarity(sampler.given(values), values[name], categorical)
        values = simulation.step(name, sampler, values)
        if surprise_name(name) in simulation.used:
            values = simulation.step(surprise_name(name), Surprise(name, sampler), values)
    return rarities


def _rarity(mixture: Mixture, value: Array, categorical: bool) -> Array:
    def share(*signs: float) -> Array:
        limits = Limits([np.array([s]) for s in signs], [s * value + 1e-4 for s in signs], False)
        return np.asarray(mixture.within(limits).mass.mean(axis=(1, 2)))

    return share(1, -1) if categorical else np.minimum(share(1), share(-1))
