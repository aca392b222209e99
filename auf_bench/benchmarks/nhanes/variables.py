"""From NHANES' raw columns and codes to the benchmark's 17 variables."""

import numpy as np
import pandas as pd

from auf_bench.errors import InputError, listed

_SYSTOLIC = [f"BPXSY{reading}" for reading in range(1, 5)]
_DIASTOLIC = [f"BPXDI{reading}" for reading in range(1, 5)]

# The columns taken from each of CDC's components.
COMPONENTS = {
    "DEMO": ["RIDAGEYR", "RIAGENDR", "RIDRETH3", "DMDEDUC2", "INDFMPIR", "RIDEXPRG"],
    "MCQ": ["MCQ300C"],
    "BMX": ["BMXBMI"],
    "DR1TOT": ["DR1TKCAL", "DR1TCARB", "DR1TFIBE"],
    "PAQ": ["PAD680"],
    "BPX": [*_SYSTOLIC, *_DIASTOLIC],
    "TCHOL": ["LBXTC"],
    "HDL": ["LBDHDD"],
    "GHB": ["LBXGH"],
    "GLU": ["LBXGLU"],
}
RAW_COLUMNS = [column for columns in COMPONENTS.values() for column in columns]

# Each variable's column, and the codes in it that mean missing.
_NUMBERS: dict[str, tuple[str, list[int]]] = {
    "Age": ("RIDAGEYR", []),
    "Income_Ratio": ("INDFMPIR", []),
    "CalIntake": ("DR1TKCAL", [0]),
    "CarbIntake": ("DR1TCARB", []),
    "FiberIntake": ("DR1TFIBE", []),
    "Sedentary_min": ("PAD680", [7777, 9999]),
    "BMI": ("BMXBMI", []),
    "HDL": ("LBDHDD", []),
    "TotalCholesterol": ("LBXTC", []),
    "FPG": ("LBXGLU", []),
    "HbA1c": ("LBXGH", []),
}
# None stands for "refused" and "don't know".
_CATEGORIES: dict[str, tuple[str, dict[int, str | None]]] = {
    "Sex": ("RIAGENDR", {1: "male", 2: "female"}),
    "Race": (
        "RIDRETH3",
        {
            1: "Mexican American",
            2: "other Hispanic",
            3: "White",
            4: "Black",
            6: "Asian",
            7: "other",
        },
    ),
    "FamilyHx_Diabetes": ("MCQ300C", {1: "yes", 2: "no", 7: None, 9: None}),
    "Education": (
        "DMDEDUC2",
        {1: "below grade 9", 2: "grades 9-11", 3: "high school", 4: "some college", 5: "college"}
        | {7: None, 9: None},
    ),
}
_YOUNGEST, _PREGNANT = 20, 1


def prepare(raw: pd.DataFrame) -> pd.DataFrame:
    """The complete cases among adults who are not pregnant, from RAW_COLUMNS as floats."""
    # Readers of SAS files give 5.4e-79 for zero, and leave noise in the last binary digits.
    raw = raw[RAW_COLUMNS].round(9)
    raw = raw[(raw["RIDAGEYR"] >= _YOUNGEST) & (raw["RIDEXPRG"] != _PREGNANT)]
    columns = {name: raw[c].mask(raw[c].isin(codes)) for name, (c, codes) in _NUMBERS.items()}
    columns |= {name: _labelled(raw[c], labels) for name, (c, labels) in _CATEGORIES.items()}
    columns["SBP"] = raw[_SYSTOLIC].mean(axis=1)
    columns["DBP"] = raw[_DIASTOLIC].replace(0, np.nan).mean(axis=1)
    return pd.DataFrame(columns).dropna().reset_index(drop=True)


def _labelled(codes: "pd.Series", labels: dict[int, str | None]) -> "pd.Series":
    if strange := set(codes.dropna()) - set(labels):
        raise InputError(
            f"{codes.name} holds {min(strange):g}, but NHANES' codes for it are {listed(labels)}. "
            "Give the raw columns, without recoding."
        )
    return codes.map(labels)
