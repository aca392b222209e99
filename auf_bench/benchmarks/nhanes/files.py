"""CDC's SAS transport files: fetching them, and joining them into one raw table."""

import http.client
import io
import time
import warnings
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import pandas as pd

from auf_bench.atomic import replacing
from auf_bench.benchmarks.nhanes.variables import COMPONENTS, RAW_COLUMNS
from auf_bench.errors import InputError
from auf_bench.progress import Progress
from auf_bench.tables.cells import Reading
from auf_bench.tables.columns import ColumnReader
from auf_bench.tables.sources import read_table

CDC_URL = "https://wwwn.cdc.gov/Nchs/Data/Nhanes/Public"
CYCLES = {2011: "G", 2013: "H", 2015: "I", 2017: "J"}
# The rows of each component in each cycle, from CDC's codebooks. A transport file does not state
# its own length, so one that is cut at the end of a row looks whole.
ROWS = {
    **dict.fromkeys(("BMX", "DR1TOT", "BPX"), (9338, 9813, 9544, 8704)),
    **dict.fromkeys(("TCHOL", "HDL"), (7821, 8291, 8021, 7435)),
    "DEMO": (9756, 10175, 9971, 9254),
    "MCQ": (9364, 9770, 9575, 8897),
    "PAQ": (9107, 9484, 9255, 5856),
    "GHB": (6549, 6979, 6744, 6401),
    "GLU": (3239, 3329, 3191, 3036),
}

_PAUSES = (1.0, 4.0, 15.0)  # seconds before each further attempt
_TIMEOUT = 60
_RECORD_BYTES = 80
_KEY = "SEQN"


def download(url: str, cache: Path, progress: Progress) -> None:
    """Fetch the files that `cache` lacks or holds damaged. Only sound files are kept."""
    if not url.startswith(("https://", "http://")):
        raise InputError(f"{url!r} is not a web address. For a folder, use --xpt.")
    wanted = [(year, component) for year in CYCLES for component in COMPONENTS]
    for done, (year, component) in enumerate(wanted):
        progress("Downloading", done, len(wanted))
        name = f"{component}_{CYCLES[year]}.xpt"
        try:
            _parse((cache / name).read_bytes(), component, year)
        except (FileNotFoundError, InputError):
            content = _fetch(f"{url.rstrip('/')}/{year}/DataFiles/{name}", component, year)
            with replacing(cache / name) as scratch:
                scratch.write_bytes(content)


def _fetch(address: str, component: str, year: int) -> bytes:
    for pause in (0.0, *_PAUSES):
        time.sleep(pause)
        try:
            with urlopen(address, timeout=_TIMEOUT) as response:
                content: bytes = response.read()
            _parse(content, component, year)
            return content
        except (OSError, http.client.HTTPException, ValueError) as error:
            reason = str(error).rstrip(".")
            if isinstance(error, HTTPError):
                error.close()
                if error.code < 500 and error.code not in (408, 429):
                    break
    raise InputError(
        f"cannot download {address}: {reason}. Run the command again, which keeps the finished "
        "files, or save the files in a folder and give it with --xpt."
    )


def read_folder(folder: Path) -> pd.DataFrame:
    """The cycles one below another, each with its components joined to DEMO."""
    # CDC has used both .XPT and .xpt.
    found = {path.name.lower(): path for path in folder.iterdir()}
    cycles = []
    for year, letter in CYCLES.items():
        parts = []
        for component in COMPONENTS:
            name = f"{component}_{letter}.xpt"
            if name.lower() not in found:
                raise InputError(f"{folder} lacks {name}. Get {CDC_URL}/{year}/DataFiles/{name}.")
            try:
                parts.append(_parse(found[name.lower()].read_bytes(), component, year))
            except InputError as error:
                raise InputError(f"{found[name.lower()]}: {error} Download it again.") from None
        cycles.append(pd.concat([part.reindex(parts[0].index) for part in parts], axis=1))
    return pd.concat(cycles).sort_index()


def read_joined(path: Path) -> pd.DataFrame:
    """The raw columns of a table that someone has joined already."""
    reader = ColumnReader(read_table(path, RAW_COLUMNS, Reading()), RAW_COLUMNS, Reading())
    return pd.DataFrame({c: reader.numbers(c, reader.numerals(c)).values for c in RAW_COLUMNS})


def _parse(content: bytes, component: str, year: int) -> pd.DataFrame:
    try:
        if len(content) % _RECORD_BYTES:
            raise ValueError
        with warnings.catch_warnings(action="ignore", category=pd.errors.PerformanceWarning):
            frame = pd.read_sas(io.BytesIO(content), format="xport")
    except (ValueError, TypeError, StopIteration):
        raise InputError("it is not a whole SAS transport file.") from None
    for column in (_KEY, *COMPONENTS[component]):
        if column not in frame:
            raise InputError(f"it lacks the column {column}.")
    if len(frame) < (rows := ROWS[component][list(CYCLES).index(year)]):
        raise InputError(f"it is cut short, with {len(frame):,} of CDC's {rows:,} rows.")
    if not frame[_KEY].is_unique:
        raise InputError(f"it lists a participant ({_KEY}) twice.")
    return frame.set_index(_KEY)[COMPONENTS[component]]
