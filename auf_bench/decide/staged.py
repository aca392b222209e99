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
