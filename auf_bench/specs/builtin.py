"""Where the built-in benchmarks, experiments and data are."""

from pathlib import Path
from typing import Literal

from auf_bench.errors import InputError, unknown

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the two folders inside the package; a checkout has them beside it.
_ROOT = _PACKAGE / "builtin" if (_PACKAGE / "builtin").is_dir() else _PACKAGE.parent

DATA = _ROOT / "data"

Kind = Literal["benchmark", "experiment"]
_FOLDERS: dict[Kind, Path] = {"benchmark": DATA / "benchmarks", "experiment": _ROOT / "experiments"}


def built_in(kind: Kind) -> dict[str, Path]:
    """The built-in files of a kind, by name."""
    return {path.stem: path for path in sorted(_FOLDERS[kind].glob("*.yaml"))}


def locate(kind: Kind, reference: str | Path, folder: Path = Path()) -> Path:
    """The file behind a built-in name, or behind a path relative to `folder`."""
    known = built_in(kind)
    if isinstance(reference, str) and reference in known:
        return known[reference]
    path = folder / Path(reference).expanduser()
    if path.is_file():
        return path
    if path.suffix or len(Path(reference).parts) > 1:
        raise InputError(f"there is no file {str(path)!r}. Check the path.")
    raise InputError(f"{unknown(kind, reference, known)} Or give the path of a YAML file.")
