"""Fingerprints of the code behind a result, so that edited code never reuses a saved cell."""

import ast
import hashlib
import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from glob import glob
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from auf_bench.errors import InputError

PACKAGE = "auf_bench"
_LIBRARIES = ("python", "numpy", "pandas", "scipy", "scikit-learn")  # can change our own numbers
_SUFFIXES = (".py", ".so", ".pyd")

# Each file's path and bytes, by its name below the import path, such as `pack/helper.py`.
Sources = dict[str, tuple[Path, bytes]]


def digest(content: object) -> str:
    """A name for bytes, or for plain data whatever the order of its keys."""
    data = content if isinstance(content, bytes) else json.dumps(content, sort_keys=True).encode()
    return hashlib.sha256(data).hexdigest()[:32]


@dataclass(frozen=True)
class Code:
    """The versions of the libraries, and the digests of the packages, that a result depends on.

    `local` holds the plug-in's files that are not installed. Workers run these very bytes.
    """

    libraries: dict[str, str]
    packages: dict[str, str]
    local: Sources

    @property
    def fingerprint(self) -> str:
        return digest([self.libraries, self.packages, _digest_of(self.local)])

    def require_installed(self) -> None:
        """Refuse to save other code's result under this code's key."""
        for name, version in self.libraries.items():
            if library_version(name) != version:
                raise InputError(
                    f"the worker has {name} {library_version(name)} and the run has {version}. "
                    "Install the same versions on both."
                )
        for name, expected in self.packages.items():
            if _digest_of(read_sources(name)) != expected:
                raise InputError(
                    f"the worker's {name} differs from the one with which the run began. Run "
                    "again; on a cluster, install the same code everywhere."
                )


def read_code(plugin: str = PACKAGE) -> Code:
    """All of this package, all of the plug-in's, and all of each package that the latter imports.

    An installed library counts by its version, and its own imports are not followed.
    """
    libraries, local = set(_LIBRARIES), Sources()
    packages = {PACKAGE: _digest_of(read_sources(PACKAGE))}
    pending, seen = {plugin}, {PACKAGE, *sys.stdlib_module_names - {plugin}}
    distributions = metadata.packages_distributions() if plugin != PACKAGE else {}
    while pending := pending - seen:
        seen.add(name := pending.pop())
        installed = any(map(is_installed, locations(name)))
        if installed and name != plugin and name in distributions:
            libraries.update(distributions[name])
            continue
        sources = read_sources(name)
        if installed:
            packages[name] = _digest_of(sources)
        else:
            local |= sources
        pending.update(*(_imported(source) for _, source in sources.values()))
    return Code({name: library_version(name) for name in libraries}, packages, local)


def locations(name: str) -> list[Path]:
    """The file of a top-level module, or the folders of a package, without importing it."""
    with suppress(ValueError):  # `__main__` may have no spec
        if spec := find_spec(name):
            return [Path(p) for p in spec.submodule_search_locations or [spec.origin or ""] if p]
    return []


def read_sources(name: str) -> Sources:
    files: dict[str, Path] = {}
    for root in locations(name):
        # Unlike Path.rglob, this follows links and leaves out hidden folders.
        inside = glob("**", root_dir=root, recursive=True)  # noqa: PTH207
        files |= {root.name: root} | {Path(name, file).as_posix(): root / file for file in inside}
    return {
        key: (path, path.read_bytes())
        for key, path in files.items()
        if path.suffix in _SUFFIXES and path.is_file()
    }


def is_installed(path: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(path.parts)


def library_version(name: str) -> str:
    if name == "python":
        return f"{sys.version_info.major}.{sys.version_info.minor}"
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return "absent"


def _digest_of(sources: Sources) -> str:
    return digest({name: digest(source) for name, (_, source) in sources.items()})


def _imported(source: bytes) -> Iterator[str]:
    """The top-level names in a file's imports, and in its calls of `import_module("name")`."""
    with suppress(SyntaxError, ValueError):  # compiled, or left for the import to report
        for node in ast.walk(ast.parse(source)):
            match node:
                case ast.Import(names=aliases):
                    yield from (alias.name.partition(".")[0] for alias in aliases)
                case ast.ImportFrom(module=str(name), level=0) | ast.Call(
                    ast.Name("import_module") | ast.Attribute(attr="import_module"),
                    [ast.Constant(str(name)), *_],
                ):
                    yield name.partition(".")[0]
