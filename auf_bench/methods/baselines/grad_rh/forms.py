"""Grad-Rh's two models, each as a way to simulate outcomes on fixed noise and to differentiate.

`noise` gives (draws, sources) standard normal numbers. `rehearsal` gives the simulation of n
contexts, in which the altered variables that are not `known` are free.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

from auf_bench.arrays import Array, Values
from auf_bench.methods.baselines.grad_rh.generator import Generator, NetworkMechanism, differentiate
from auf_bench.methods.baselines.grad_rh.network import Training
from auf_bench.models.design import Design
from auf_bench.models.forward import forward
from auf_bench.models.linear import LinearGaussian
from auf_bench.numerics.sobol import even_uniforms
from auf_bench.problem.graph import descendants

# Takes some contexts' indices (P,) and raw actions (P, k). Gives y (P, draws, q), and the way back
# from a gradient in y to the gradient (P, k) in the actions, averaged over the draws.
Rehearsal = Callable[[Array, Array], tuple[Array, Callable[[Array], Array]]]


def _free(altered: tuple[str, ...], known: Values) -> tuple[str, ...]:
    return tuple(name for name in altered if name not in known)


class LinearForm:
    def __init__(self, design: Design) -> None:
        self.model = LinearGaussian.fit(design)

    def noise(self, draws: int, rng: np.random.Generator) -> Array:
        return np.asarray(ndtri(even_uniforms(draws, len(self.model.design.quantities), rng)))

    def rehearsal(self, altered: tuple[str, ...], known: Values, n: int, noise: Array) -> Rehearsal:
        response = self.model.response(altered)
        mean, effect = response.mean(known, n), response.effect(_free(altered, known))
        scatter = response.root @ noise.T

        def back(gradient: Array) -> Array:
            return np.asarray(np.einsum("nq,qk->nk", gradient.mean(axis=1), effect))

        def simulate(rows: Array, points: Array) -> tuple[Array, Callable[[Array], Array]]:
            centres = mean[rows] + np.einsum("nk,qk->nq", points, effect)
            return (centres[:, :, None] + scatter).swapaxes(1, 2), back

        return simulate


class NetworkForm:
    def __init__(self, design: Design, schedule: Training, rng: np.random.Generator) -> None:
        self.design = design
        self.generator = Generator(design, schedule, int(rng.integers(2**63)))
        for altered in ((), *design.task.allowed_sets):
            self.generator.mechanisms(altered)  # so that training is timed as part of the fit

    def noise(self, draws: int, rng: np.random.Generator) -> Array:
        return np.asarray(ndtri(even_uniforms(draws, len(self.design.table), rng)), np.float32)

    def rehearsal(self, altered: tuple[str, ...], known: Values, n: int, noise: Array) -> Rehearsal:
        design, free = self.design, _free(altered, known)
        draws = dict(zip(design.table, noise.T, strict=True))
        mechanisms = self.generator.mechanisms(altered)
        affected = descendants({name: m.parents for name, m in mechanisms.items()}, free)
        moving = {
            k: m for k, m in mechanisms.items() if k in affected and isinstance(m, NetworkMechanism)
        }
        upstream = {name: m for name, m in mechanisms.items() if name not in moving}
        settled = forward(upstream, self._features(known), draws)

        def simulate(rows: Array, points: Array) -> tuple[Array, Callable[[Array], Array]]:
            given = {name: v if len(v) == 1 else v[rows] for name, v in settled.items()}
            given |= self._features(dict(zip(free, points.T, strict=True)))
            values, pull = differentiate(moving, given, draws, free)
            y = design.outcomes(values)
            y = np.broadcast_to(y, (len(rows), *y.shape[1:]))
            return y, lambda dy: self._in_actions(pull(self._in_features(dy)), free, len(rows))

        return simulate

    def _features(self, encoded: Values) -> dict[str, Array]:
        features = self.design.features
        return {name: features(name, v)[:, None].astype(np.float32) for name, v in encoded.items()}

    def _in_features(self, gradient: Array) -> dict[str, Array]:
        """A gradient in y, as gradients in the outcomes' features."""
        seeds: dict[str, Array] = {}
        for j, quantity in enumerate(self.design.quantities):
            seed = (gradient[..., j, None] * quantity.readout).astype(np.float32)
            seeds[quantity.term.name] = seeds.get(quantity.term.name, 0) + seed
        return seeds

    def _in_actions(self, gradients: Values, free: tuple[str, ...], n: int) -> Array:
        result = np.zeros((n, len(free)))
        for name, gradient in gradients.items():
            scale = self.design.encoding.columns[name].scale
            result[:, free.index(name)] = gradient[..., 0].mean(axis=1, dtype=float) / scale
        return result


Form = LinearForm | NetworkForm
