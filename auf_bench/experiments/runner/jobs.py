"""What passes between a run and its workers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from auf_bench.experiments.runner.code import Code, Module

# A finished job's result, as plain data.
Record = dict[str, Any]


class ScenarioName(NamedTuple):
    digest: str
    seed: int
    contexts: int
    draws: int


@dataclass(frozen=True)
class Job:
    """One unit of saved work: a cell, a seed's oracle, or a part of a study.

    `function` is `module:name`. Given the scenario (if any) and the arguments, it does what is
    not timed and returns a callable that does the rest.
    """

    key: str  # names everything that the record depends on
    subject: str  # the method's label or the study's name, for messages
    place: str  # which of the subject's jobs this is, for messages
    function: str
    arguments: dict[str, Any]
    code: str  # a fingerprint, among the workspace's `code`
    scenario: ScenarioName | None = None
    time_limit: float | None = None
    needs_new_process: bool = False


@dataclass(frozen=True)
class Failure:
    """Why a job gave no record."""

    reason: str


Outcome = Record | Failure
Finish = Callable[[Job, Outcome], None]


@dataclass(frozen=True)
class Workspace:
    """What a run's jobs share. It is sent once to each worker, which needs no file of the run."""

    code: dict[str, Code]
    modules: dict[str, Module] = field(default_factory=dict)  # plug-ins that are not installed
    benchmarks: dict[str, bytes] = field(default_factory=dict)  # pickled, by digest
    folders: Sequence[Path] = ()  # where those plug-ins' other imports are, on this machine
