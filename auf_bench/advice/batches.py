"""Answering each distinct row once, a batch at a time."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.numerics.batching import blocks

_BATCH_ROWS = 500


def distinct_rows(rows: pd.DataFrame) -> tuple[pd.DataFrame, Array]:
    """The distinct rows, and for each of `rows` the place of its copy among them."""
    copies = np.zeros(len(rows), dtype=int)
    if len(rows.columns):
        copies = rows.groupby(list(rows.columns), sort=False, dropna=False).ngroup().to_numpy()
    return rows.iloc[np.unique(copies, return_index=True)[1]].reset_index(drop=True), copies


def batches(rows: pd.DataFrame, context: Sequence[str]) -> Iterator[pd.DataFrame]:
    """Rows with a blank in their context get batches of their own."""
    has_blank = rows[list(context)].isna().any(axis=1)
    for kind in (rows[~has_blank], rows[has_blank]):
        for part in blocks(len(kind), 1, _BATCH_ROWS):
            yield kind.iloc[part]
