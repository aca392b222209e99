"""Simulating a benchmark with rounds while nothing is altered."""

from collections.abc import Callable, Mapping

import numpy as np

from auf_bench.arrays import Array, Values
from auf_bench.numerics.batching import blocks

BURN_IN = 100  # rounds before the first that counts, as in MUR's protocol
_WINDOW = 2048

# One round of n cases: all their values, from each `prev(x)` and from uniforms (n, noise_size).
# Without `prev(x)`, it is the first round.
Step = Callable[[Values, Array], dict[str, Array]]


def series(
    step: Step, lags: Mapping[str, str], shape: tuple[int, int], rng: np.random.Generator
) -> list[dict[str, Array]]:
    """n rounds of one series in pieces, for `shape` (n, noise_size)."""
    n, noise_size = shape
    last = _burnt_in(step, lags, rng.random((1, BURN_IN, noise_size)))
    pieces = []
    for window in blocks(max(n, 1), 1, _WINDOW):
        uniforms = rng.random((window.stop - window.start, noise_size))
        pieces.append(_window(step, lags, last, uniforms))
        last = pieces[-1]
    return pieces if n else [{name: values[:0] for name, values in last.items()}]


def snapshots(
    step: Step, lags: Mapping[str, str], shape: tuple[int, int], rng: np.random.Generator
) -> list[dict[str, Array]]:
    """One round from each of n series of their own, in pieces."""
    sizes = [part.stop - part.start for part in blocks(shape[0], 1, _WINDOW)]
    return [_burnt_in(step, lags, rng.random((n, BURN_IN + 1, shape[1]))) for n in sizes]


def _burnt_in(step: Step, lags: Mapping[str, str], uniforms: Array) -> dict[str, Array]:
    values = step({}, uniforms[:, 0])
    for index in range(1, uniforms.shape[1]):
        values = step({lag: values[name] for lag, name in lags.items()}, uniforms[:, index])
    return values


def _window(step: Step, lags: Mapping[str, str], last: Values, uniforms: Array) -> dict[str, Array]:
    """All rounds at once, each from a guess of the one before, until no guess changes.

    A sweep settles at least one more round. A system that forgets its past settles altogether in
    about a hundred, which is much quicker than one round at a time.
    """
    before = {lag: np.repeat(last[name][-1:], len(uniforms)) for lag, name in lags.items()}
    settled = []
    while len(uniforms):
        values = step(before, uniforms)
        wrong = np.zeros(len(uniforms) - 1, bool)
        for lag, name in lags.items():
            wrong |= values[name][:-1] != before[lag][1:]
        count = 1 + int(wrong.argmax()) if wrong.any() else len(uniforms)
        settled.append({name: column[:count].copy() for name, column in values.items()})
        before = {lag: values[name][count - 1 : -1] for lag, name in lags.items()}
        uniforms = uniforms[count:]
    return {name: np.concatenate([part[name] for part in settled]) for name in settled[0]}
