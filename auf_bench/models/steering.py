"""MUR's planner: the actions that put a linear system's expected outcomes on a target."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from auf_bench.arrays import Array
from auf_bench.numerics.least_squares import nearest


@dataclass(frozen=True)
class Forecast:
    """The expected sum of the outcomes over the rounds left is c + H z.

    c = `offset` + `previous` v + `seen` x, for the last round's values v and this round's
    context x. `effects` is H, as (outcomes, rounds, actions) with the current round first.
    """

    offset: Array
    previous: Array
    seen: Array
    effects: Array


@dataclass(frozen=True)
class LinearRounds:
    """v = `slopes` v + `lags` v' + `intercepts` + noise, where v' is the round before.

    A row of a matrix is one variable's equation. The outcomes are `readout` v.
    """

    slopes: Array
    lags: Array
    intercepts: Array
    readout: Array

    def forecast(self, seen: Sequence[int], altered: Sequence[int], rounds: int) -> Forecast:
        """When the places `seen` of v are known now, and those `altered` are set in every round.

        Backwards from the last round: a push to a variable reaches the outcomes through that
        round's equations, and through the lags of the next.
        """
        offset, later = np.zeros(len(self.readout)), np.zeros(self.readout.shape)
        effects = np.empty((len(self.readout), rounds, len(altered)))
        for index in reversed(range(rounds)):
            follows = np.ones(len(self.slopes))
            follows[[*altered, *(() if index else seen)]] = 0
            system = np.eye(len(follows)) - follows[:, None] * self.slopes
            pushes = np.linalg.solve(system.T, (self.readout + later).T).T
            effects[:, index] = pushes[:, list(altered)]
            offset += (pushes * follows) @ self.intercepts
            later = (pushes * follows) @ self.lags
        return Forecast(offset, later, pushes[:, list(seen)], effects)


def steer(
    effects: Array, gaps: Array, box: tuple[Array, Array], unit: Array | float = 1.0
) -> tuple[Array, Array]:
    """This round's actions (n, k), and the squared miss (n,) that the whole plan leaves.

    The plan z brings H z as near to `gaps` (n, outcomes) as the box allows, which holds in every
    round. Of several such plans it is the nearest to the middle of the box, with each action
    measured in its `unit`. So it is H⁺ gap under bounds that are symmetric and do not bind.
    """
    outcomes, rounds, k = effects.shape
    middle, half = (box[0] + box[1]) / 2, (box[1] - box[0]) / 2
    gaps = gaps - middle @ effects.sum(axis=1).T
    room = np.tile(half / unit, rounds)
    scaled = (effects * unit).reshape(outcomes, rounds * k)
    plan = nearest(scaled, gaps, (-room, room))
    return middle + plan[:, :k] * unit, np.square(plan @ scaled.T - gaps).sum(axis=1)
