"""What a study is: independent parts to compute, and a way to present their rows."""

import pkgutil
from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from auf_bench.errors import InputError, unknown
from auf_bench.specs.task_schema import Schema
from auf_bench.validation import validated

STUDIES = {
    "bank-case": "auf_bench.experiments.studies.bank_case:BankCase",
    "consistency": "auf_bench.experiments.studies.consistency:Consistency",
    "graphs": "auf_bench.experiments.studies.graphs:Graphs",
    "nhanes-validation": "auf_bench.experiments.studies.nhanes_validation:NhanesValidation",
    "surrogate": "auf_bench.experiments.studies.surrogate:Surrogate",
    "tuning": "auf_bench.experiments.studies.tuning:Tuning",
}

# One unit of work, named by plain values. The runner saves each part as it does a cell.
Part = dict[str, str | int | float]


class Study(Schema):
    """The fields of a subclass are the settings in its experiment file."""

    @abstractmethod
    def parts(self) -> list[Part]: ...

    @abstractmethod
    def compute(self, part: Part) -> pd.DataFrame:
        """One part's rows, which depend on the settings and the part alone."""

    @abstractmethod
    def present(self, rows: pd.DataFrame, figures: Path) -> pd.DataFrame:
        """Draw into `figures`, in the caller's style, and return the summary of all parts' rows."""


def build_study(name: str, settings: Mapping[str, Any]) -> Study:
    if name not in STUDIES:
        raise InputError(unknown("study", name, STUDIES), at=("study",))
    study: Study = validated(pkgutil.resolve_name(STUDIES[name]), dict(settings))
    return study
