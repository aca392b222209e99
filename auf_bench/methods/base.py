"""The method protocol."""

from dataclasses import dataclass
from typing import Literal, Protocol, runtime_checkable

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, PositiveInt

from auf_bench.arrays import Array
from auf_bench.problem.decisions import Decisions
from auf_bench.problem.feasible import Limit
from auf_bench.problem.objective import Means, Measure, Objective
from auf_bench.problem.task import Task
from auf_bench.tables.dataset import Dataset


class Policy(Protocol):
    """A fitted method."""

    def decide(self, contexts: pd.DataFrame) -> Decisions: ...


@runtime_checkable
class Estimator(Protocol):
    """A policy that can also judge actions that it did not choose."""

    def estimate(self, contexts: pd.DataFrame, actions: pd.DataFrame) -> Array:
        """The estimate for each context under the same row of `actions`."""
        ...


@dataclass(frozen=True)
class HeldOut:
    """Some rows of the history, and the estimate that a fit without each gave to what it got."""

    rows: Array
    predicted: Array


@runtime_checkable
class Assessor(Estimator, Protocol):
    """A policy that searches within a limit, and gives intervals for any actions."""

    @property
    def held_out(self) -> dict[Measure, HeldOut]: ...

    def decide(self, contexts: pd.DataFrame, limit: Limit | None = None) -> Decisions: ...

    def proposals(
        self, contexts: pd.DataFrame, limit: Limit, objective: Objective
    ) -> list[pd.DataFrame]:
        """Each option's best actions under a budget's `objective`; none where it is closed."""
        ...

    def means(self, contexts: pd.DataFrame, actions: pd.DataFrame) -> Means: ...

    def assess(self, contexts: pd.DataFrame, actions: pd.DataFrame) -> Decisions: ...


@runtime_checkable
class Sketcher(Protocol):
    """A policy that can compare actions at a small part of the usual cost."""

    def sketch(self) -> Policy:
        """The same policy with rougher estimates, whose errors rival actions share."""
        ...


@runtime_checkable
class DatasetMethod(Protocol):
    """A method that can use the rows' weights, groups and time."""

    def learn(self, task: Task, data: Dataset, rng: np.random.Generator) -> Policy: ...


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
