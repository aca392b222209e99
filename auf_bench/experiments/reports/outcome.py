"""What a finished report hands back. Importing this loads no plotting library."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd


@dataclass(frozen=True)
class Report:
    """`table` is the summary in printable text, and `caveats` what its reader must know."""

    table: pd.DataFrame
    figures: Path
    page: Path
    caveats: list[str]
