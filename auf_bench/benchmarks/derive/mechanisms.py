"""Mechanisms fitted to a real table. Their fields are the stored format, and need only NumPy."""

from collections.abc import Mapping, Sequence
from functools import cached_property, reduce
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.special import ndtri

from auf_bench.arrays import Array, Values
from auf_bench.errors import InputError, listed, unknown
from auf_bench.models.plain import Number, Plain, require, rising
from auf_bench.models.trees import Forest
from auf_bench.problem.expressions import Texts
from auf_bench.problem.goal import Term

# Residuals are tabulated at evenly spaced normal scores between minus this and this.
NORMAL_REACH = 4.0
# exp of this is finite, and beyond any stored `Number`.
_LARGEST_LOG = 350.0

Levels = Annotated[list[float], Field(min_length=1)] | Annotated[list[str], Field(min_length=1)]
# Each parent's levels, or None for a number.
Inputs = dict[str, Levels | None]


def terms_of(inputs: Inputs) -> list[Term]:
    """The features, in order: a number as it is, and an indicator for each level of a category."""
    return [Term(name, level) for name, levels in inputs.items() for level in levels or [None]]


class Line(Plain):
    """intercept + the weighted sum of the features."""

    kind: Literal["linear"]
    intercept: Number
    weights: list[Number]

    def fits(self, width: int) -> bool:
        """Whether it can be evaluated on this many features."""
        return len(self.weights) == width

    def __call__(self, features: Sequence[Array]) -> Array:
        parts = (weight * x for weight, x in zip(self.weights, features, strict=True))
        return np.asarray(sum(parts, self.intercept))


class Factor(Plain):
    """A feature x as it is, or 1 / x or log x. For those two, x counts as at least `floor`."""

    feature: Annotated[int, Field(ge=0)]
    form: Literal["value", "inverse", "log"]
    floor: Number

    @model_validator(mode="after")
    def _check_floor(self) -> Self:
        require(self.form == "value" or self.floor > 0, "`floor` must be above 0")
        return self

    def __call__(self, features: Sequence[Array]) -> Array:
        if self.form == "value":
            return features[self.feature]
        x = np.maximum(features[self.feature], self.floor)
        return np.asarray(np.log(x) if self.form == "log" else 1 / x)


def product(factors: Sequence[Factor], features: Sequence[Array]) -> Array:
    return np.asarray(reduce(np.multiply, (factor(features) for factor in factors), np.ones(())))


class Formula(Plain):
    """intercept + the weighted sum of the terms, each a product of factors. New in format 2."""

    kind: Literal["formula"]
    intercept: Number
    weights: list[Number]
    terms: list[list[Factor]]

    def fits(self, width: int) -> bool:
        """Whether it can be evaluated on this many features."""
        known = all(factor.feature < width for term in self.terms for factor in term)
        return known and len(self.weights) == len(self.terms)

    def __call__(self, features: Sequence[Array]) -> Array:
        pairs = zip(self.weights, self.terms, strict=True)
        return np.asarray(sum((w * product(term, features) for w, term in pairs), self.intercept))


Score = Annotated[Line | Formula | Forest, Field(discriminator="kind")]


class _Fitted(Plain):
    """A variable that follows from scores of its parents and one uniform number."""

    inputs: Inputs
    scores: Annotated[list[Score], Field(min_length=1)]

    @model_validator(mode="after")
    def _check_scores(self) -> Self:
        width = len(terms_of(self.inputs))
        require(all(score.fits(width) for score in self.scores), "the scores do not fit `inputs`")
        return self

    @property
    def parents(self) -> tuple[str, ...]:
        return tuple(self.inputs)

    @property
    def noise_size(self) -> int:
        return 1

    def texts(self, variables: Mapping[str, Texts]) -> Texts:
        """Check that each parent still gives what this mechanism was fitted to."""
        for name, levels in self.inputs.items():
            fitted, given = _texts_of(levels), variables[name]
            if (fitted is None) != (given is None):
                kind = "numbers" if fitted is None else f"the texts {listed(sorted(fitted))}"
                raise InputError(f"this was fitted with {kind} for {name}. Make {name} give those.")
            if fitted and given and (new := given - fitted):
                raise InputError(unknown(f"fitted level of {name}", min(new), sorted(fitted)))
        return None

    def _evaluate(self, values: Values) -> list[Array]:
        features = [term.of(values) for term in terms_of(self.inputs)]
        return [score(features) for score in self.scores]


class Category(_Fitted):
    """Level k has a probability in proportion to exp(score k)."""

    kind: Literal["category"]
    levels: Levels

    @model_validator(mode="after")
    def _check_levels(self) -> Self:
        require(len(self.levels) == len(self.scores), "each level needs one score")
        return self

    def texts(self, variables: Mapping[str, Texts]) -> Texts:
        super().texts(variables)
        return _texts_of(self.levels)

    def __call__(self, values: Values, noise: Array, /) -> Array:
        scores = self._evaluate(values)
        highest = reduce(np.maximum, scores)
        running = np.cumsum([np.exp(score - highest) for score in scores], axis=0)
        target = noise[0] * running[-1]
        index = sum((below <= target for below in running[:-1]), np.zeros(target.shape, int))
        return np.asarray(np.array(self.levels)[index])


class Residuals(Plain):
    """Row i of `quantiles` is the residuals' distribution where the score is `centres[i]`."""

    centres: Annotated[list[Number], Field(min_length=1)]
    quantiles: list[Annotated[list[Number], Field(min_length=2)]]

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(len(self.quantiles) == len(self.centres), "each centre needs one row of quantiles")
        require(len(set(map(len, self.quantiles))) == 1, "the rows of quantiles differ in length")
        require(all(map(rising, [self.centres, *self.quantiles])), "these numbers must not fall")
        return self

    @cached_property
    def _table(self) -> Array:
        """The quantiles with the last row and column repeated, so that each has a neighbour."""
        return np.pad(self.quantiles, (0, 1), mode="edge")

    def __call__(self, score: Array, uniform: Array) -> Array:
        """Bilinear in the score and the normal score, so that no stratum's edge is a jump."""
        table, width = self._table.ravel(), self._table.shape[1]
        down, row = np.modf(np.interp(score, self.centres, np.arange(len(self.centres))))
        across, column = np.modf(
            (np.clip(ndtri(uniform) / NORMAL_REACH, -1, 1) + 1) / 2 * (width - 2)
        )
        at = (row * width + column).astype(np.intp)
        slopes = np.diff(table)
        near, far = (table.take(i) + across * slopes.take(i) for i in (at, at + width))
        return np.asarray(near + down * (far - near))


class Quantity(_Fitted):
    """score + residual, mapped piecewise linearly from `raw` to `real`, and rounded.

    With `in_logs`, which is new in format 2, it is exp(score + residual) that is mapped.
    """

    kind: Literal["number"]
    residuals: Residuals
    raw: Annotated[list[Number], Field(min_length=1)]
    real: list[Number]
    decimals: Annotated[int, Field(ge=-15, le=15)] | None
    in_logs: bool = False

    @model_validator(mode="after")
    def _check_map(self) -> Self:
        require(len(self.scores) == 1, "a number has one score")
        require(len(self.raw) == len(self.real), "`raw` and `real` differ in length")
        require(rising(self.raw) and rising(self.real), "`raw` and `real` must not fall")
        return self

    def __call__(self, values: Values, noise: Array, /) -> Array:
        (score,) = self._evaluate(values)
        return self.at(score, noise[0])

    def unmapped(self, score: Array, uniform: Array) -> Array:
        drawn = score + self.residuals(score, uniform)
        return np.asarray(np.exp(np.minimum(drawn, _LARGEST_LOG)) if self.in_logs else drawn)

    def at(self, score: Array, uniform: Array) -> Array:
        """The quantile `uniform` of the variable, given its score."""
        mapped = np.interp(self.unmapped(score, uniform), self.raw, self.real)
        # Adding zero turns the -0.0 that rounding can give into 0.0.
        return np.asarray(mapped if self.decimals is None else mapped.round(self.decimals) + 0.0)


Fitted = Annotated[Category | Quantity, Field(discriminator="kind")]


def _texts_of(levels: Sequence[float | str] | None) -> Texts:
    return frozenset(level for level in levels or () if isinstance(level, str)) or None
