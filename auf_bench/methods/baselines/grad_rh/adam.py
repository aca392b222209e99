"""Adam (Kingma and Ba, 2015) with its usual constants."""

import numpy as np

from auf_bench.arrays import Array

_MOMENTUM, _MEMORY, _EPSILON = 0.9, 0.999, 1e-8


class Adam:
    """Moves `point` downhill, in place. Each entry moves on its own gradients alone."""

    def __init__(self, point: Array, rate: float) -> None:
        self.point, self.rate = point, rate
        self._mean, self._square = np.zeros_like(point), np.zeros_like(point)
        self._steps = 0

    def step(self, gradient: Array) -> None:
        self._steps += 1
        self._mean += (1 - _MOMENTUM) * (gradient - self._mean)
        self._square += (1 - _MEMORY) * (gradient * gradient - self._square)
        size = np.sqrt(self._square / (1 - _MEMORY**self._steps)) + _EPSILON
        self.point -= self.rate / (1 - _MOMENTUM**self._steps) * self._mean / size
