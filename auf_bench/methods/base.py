"""The method protocol."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, runtime_checkable

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, PositiveInt

from auf_bench.arrays import Array
from auf_bench.problem.task import Task


@dataclass(frozen=True)
class Decisions:
    """What to do in each of a batch of contexts. Only `actions` is required.

    `actions` has a row per context and a column per action; a missing value leaves it alone.
    The arrays and `notes` have an entry per context.
    """

    actions: pd.DataFrame
    estimate: Array | None = None  # the method's own estimate of success
    is_probability: bool = True  # false when the estimate is only a score, as cme's J is
    low: Array | None = None  # a 90% interval for the estimate
    high: Array | None = None
    no_action: Array | None = None  # the estimate if nothing is altered
    notes: Sequence[str] | None = None  # "ok", or a short reason for doubt
    warnings: tuple[str, ...] = ()  # what a reader should know about the whole fit


class Policy(Protocol):
    """A fitted method."""

    def decide(self, contexts: pd.DataFrame) -> Decisions: ...


@runtime_checkable
class Estimator(Protocol):
    """A policy that can also judge actions that it did not choose."""

    def estimate(self, contexts: pd.DataFrame, actions: pd.DataFrame) -> Array:
        """The estimate for each context under the same row of `actions`."""
        ...


class Method(Protocol):
    """A way to choose actions. Its constructor takes the spec's `params` as keywords."""

    def fit(self, task: Task, rows: pd.DataFrame, rng: np.random.Generator) -> Policy:
        """Learn from complete rows with a column per variable: floats, or text for text."""
        ...


class Settings(BaseModel):
    """Base of the built-in methods, whose fields are their validated parameters."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False)


class KernelSettings(Settings):
    """Base of the kernel methods."""

    rank: Literal["auto", "exact"] | PositiveInt = Field(
        "auto", description="kernel centres: exact, a number, or auto to grow until the fit settles"
    )
