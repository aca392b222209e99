"""`surrogate`: the probit's shape, and why the aim is the probability and not the goal's centre."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Polygon
from pydantic import AfterValidator, Field, PositiveFloat
from scipy.optimize import minimize
from scipy.special import ndtr, ndtri, owens_t

from auf_bench.arrays import Array
from auf_bench.display import style
from auf_bench.display.style import BLUE, GREEN, INK, ORANGE, PAGE_WIDTH, RED
from auf_bench.errors import InputError
from auf_bench.experiments.reports import charts
from auf_bench.experiments.studies.base import Part, Study
from auf_bench.experiments.studies.settings import Etas
from auf_bench.methods.cme.estimator import probit_weights
from auf_bench.models.region import Region
from auf_bench.numerics.seeds import rng_for
from auf_bench.numerics.sobol import even_uniforms
from auf_bench.tables.encoding import Column

_DRAWS = 2**14  # Sobol draws for E w; a power of two keeps them balanced

_BEST, _PROBIT = "highest probability", "highest surrogate"
_LOOKS = {"centroid": (RED, "s"), "incentre": (ORANGE, "D"), _BEST: (BLUE, "o")}
_TWO = Field(min_length=2, max_length=2)
_Point = Annotated[list[float], _TWO]
_LEAST_SINE = 1e-9  # of the angle between two sides: a smaller one is rounding error


@dataclass(frozen=True)
class Triangle:
    """A triangular goal for the outcome y = aim + root @ z, where z is standard normal."""

    corners: Array  # (3, 2)
    root: Array  # (2, 2), of the noise's covariance

    @property
    def centroid(self) -> Array:
        return np.asarray(self.corners.mean(axis=0))

    @property
    def incentre(self) -> Array:
        """The point farthest from every side: the corners, weighted by their opposite sides."""
        opposite = np.linalg.norm(np.roll(_sides(self.corners), -1, axis=0), axis=1)
        return np.asarray(opposite @ self.corners / opposite.sum())

    @property
    def region(self) -> Region:
        """With unit normals, so that a margin is a distance."""
        normals = _sides(self.corners)[:, ::-1] * [1, -1]
        normals = normals / np.linalg.norm(normals, axis=1, keepdims=True)
        normals *= np.sign(normals[0] @ (self.corners[0] - self.centroid))
        bounds = np.sum(normals * self.corners, axis=1)
        return Region({"y1": Column(), "y2": Column()}, normals, bounds, np.ones(3))

    def chance(self, aim: Array) -> float:
        """P(y in the triangle), exactly: the signed masses of the wedges from the aim to each side.

        In whitened units, the right triangle with legs h and t holds atan(t/h) / 2π - T(h, t/h)
        of the noise, where T is Owen's function.
        """
        corners = np.linalg.solve(self.root, (self.corners - aim).T).T
        total = 0.0
        for start, side in zip(corners, _sides(corners), strict=True):
            along = side / np.linalg.norm(side)
            if height := start[0] * along[1] - start[1] * along[0]:
                slopes = np.array([start, start + side]) @ along / height
                first, last = np.arctan(slopes) / (2 * np.pi) - owens_t(height, slopes)
                total += last - first
        return abs(float(total))

    def best(self) -> Array:
        return self._maximise(self.chance)

    def best_for_probit(self, eta: float) -> Array:
        """The aim of highest E w, which is what `cme` would choose with unlimited data."""
        noise = self.root @ ndtri(even_uniforms(_DRAWS, 2, rng_for("triangle"))).T
        region = self.region

        def mean_weight(aim: Array) -> float:
            outcomes = dict(zip(region.outcomes, aim[:, None] + noise, strict=True))
            return float(probit_weights(region, outcomes, eta, False).mean())

        return self._maximise(mean_weight)

    def _maximise(self, value: Callable[[Array], float]) -> Array:
        """Both objectives are log-concave, so the one peak is found from any start."""
        options = {"initial_simplex": (self.corners + self.centroid) / 2, "fatol": 1e-9}
        found = minimize(lambda y: -value(y), self.centroid, method="Nelder-Mead", options=options)
        return np.asarray(found.x)


def _sides(corners: Array) -> Array:
    """From each corner to the next."""
    return np.asarray(np.roll(corners, -1, axis=0) - corners)


def _spanning(corners: list[list[float]]) -> list[list[float]]:
    sides = np.diff(corners, axis=0)
    if abs(np.linalg.det(sides)) <= _LEAST_SINE * np.linalg.norm(sides, axis=1).prod():
        raise InputError("these corners lie on one line, so they enclose nothing. Move one.")
    return corners


class Surrogate(Study):
    """The outcome is the chosen aim plus Gaussian noise, and the goal is the triangle."""

    corners: Annotated[list[_Point], Field(min_length=3, max_length=3), AfterValidator(_spanning)]
    noise: Annotated[list[PositiveFloat], _TWO]
    correlation: Annotated[float, Field(gt=-1, lt=1)] = 0.0
    etas: Etas

    @property
    def triangle(self) -> Triangle:
        correlations = np.array([[1, self.correlation], [self.correlation, 1]])
        root = np.array(self.noise)[:, None] * np.linalg.cholesky(correlations)
        return Triangle(np.array(self.corners), root)

    def parts(self) -> list[Part]:
        return [{"goal": "triangle"}]

    def compute(self, part: Part) -> pd.DataFrame:
        triangle = self.triangle
        aims = [
            ("centroid", np.nan, triangle.centroid),
            ("incentre", np.nan, triangle.incentre),
            *((_PROBIT, eta, triangle.best_for_probit(eta)) for eta in self.etas),
            (_BEST, np.nan, triangle.best()),
        ]
        rows = [(name, eta, *aim, float(triangle.chance(aim))) for name, eta, aim in aims]
        return pd.DataFrame(rows, columns=["aim", "eta", "y1", "y2", "success"])

    def present(self, rows: pd.DataFrame, figures: Path) -> pd.DataFrame:
        figure, panels = style.new_figure(3, size=(PAGE_WIDTH, 2.9), width_ratios=[1, 1.3, 1])
        self._draw_probits(panels[0])
        self._draw_aims(panels[1], rows)
        _draw_success(panels[2], rows)
        keys = [line for axes in panels[1:] for line in axes.get_legend_handles_labels()[0]]
        figure.legend(handles=keys, loc="outside lower center", ncols=4)
        style.save_figure(figure, figures / "surrogate")
        return rows.assign(loss=(rows["success"].max() - rows["success"]).round(3))

    def _draw_probits(self, axes: Axes) -> None:
        shown = self.etas[:: -1 - (len(self.etas) - 1) // 4][::-1]
        reach = min(1.0, 3 / shown[0])
        margins = np.linspace(-reach, reach, 801)
        for eta, shade in zip(shown, np.linspace(0.3, 1, len(shown)), strict=True):
            axes.plot(margins, ndtr(eta * margins), color=GREEN, alpha=shade, label=f"η = {eta:g}")
        axes.plot([-reach, 0, 0, reach], [0, 0, 1, 1], color=INK, ls="--", lw=0.8, label="goal")
        axes.set(title="(a) The probit", xlabel="margin inside the goal", ylabel="Φ(η × margin)")
        axes.legend(loc="upper left", handlelength=1.1, borderpad=0, fontsize=7.5)

    def _draw_aims(self, axes: Axes, rows: pd.DataFrame) -> None:
        triangle, angles = self.triangle, np.linspace(0, 2 * np.pi, 121)
        axes.add_patch(Polygon(triangle.corners, fc=(GREEN, 0.12), ec=GREEN, lw=1))
        # A circle of radius sqrt(-2 ln(1 - p)) holds the share p of standard noise in a plane.
        circle = np.sqrt(-2 * np.log(0.2)) * np.array([np.cos(angles), np.sin(angles)])
        for name, (colour, marker) in _LOOKS.items():
            aim: Array = rows.loc[rows["aim"] == name, ["y1", "y2"]].to_numpy(dtype=float).T
            axes.plot(*(aim + triangle.root @ circle), color=colour, lw=0.8)
            axes.plot(*aim, color=colour, marker=marker, ls="", label=name)
        axes.set(title="(b) Aims, with 80% of the noise", xlabel="$y_1$", ylabel="$y_2$")
        axes.set_aspect("equal", adjustable="datalim")


def _draw_success(axes: Axes, rows: pd.DataFrame) -> None:
    probit = rows[rows["aim"] == _PROBIT]
    for name, (colour, _) in _LOOKS.items():
        success = rows.loc[rows["aim"] == name, "success"].iloc[0]
        axes.axhline(success, color=colour, lw=1)
        look: dict[str, Any] = {"color": colour, "va": "center", "size": 7.5}
        axes.text(1.02, success, f"{success:.3f}", transform=axes.get_yaxis_transform(), **look)
    axes.plot(probit["eta"], probit["success"], color=GREEN, marker="^", label=_PROBIT)
    axes.set(title="(c) Success of each aim", xlabel="sharpness, η", xscale="log")
    axes.set_ylabel("chance of the goal")
    charts.value_axis(axes, probit["eta"])
