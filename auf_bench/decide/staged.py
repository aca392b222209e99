"""The protocol of a policy for stages or rounds."""

from typing import Protocol, runtime_checkable

import pandas as pd

from auf_bench.problem.decisions import Decisions


@runtime_checkable
class StagedPolicy(Protocol):
    """A fitted method that is asked once per stage of `task.unrolled`, and keeps no state."""

    def decide_stage(self, stage: int, seen: pd.DataFrame, done: pd.DataFrame) -> Decisions:
        """This stage's actions, from all that was seen so far and from the earlier actions, which
        are missing where they were left alone. Estimates are for the whole episode."""
        ...


@runtime_checkable
class StagedAssessor(Protocol):
    """A staged policy that can also judge actions that it did not choose."""

    def assess_stage(
        self, stage: int, seen: pd.DataFrame, done: pd.DataFrame, actions: pd.DataFrame
    ) -> Decisions:
        """The outlook of the whole episode, if this stage takes `actions`."""
        ...
