"""The code behind a result: its fingerprint, so that edited code never reuses a saved cell, and
the import of plug-ins, from the user's folders when planning and from sent bytes in a worker."""

import ast
import hashlib
import importlib
import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass
from glob import glob
from importlib import metadata
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, spec_from_file_location
from pathlib import Path

from auf_bench.errors import InputError

PACKAGE = "auf_bench"
# These can change our own numbers.
LIBRARIES = ("python", "numpy", "pandas", "scipy", "scikit-learn", "lightgbm")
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
    libraries, local = set(LIBRARIES), Sources()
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


@contextmanager
def importing_from(folders: Sequence[Path]) -> Iterator[None]:
    """Look in these folders too, after everything installed, and leave no trace of it.

    Forgetting the modules lets a notebook see an edited plug-in on its next run.
    """
    added = [str(folder) for folder in dict.fromkeys(folders) if str(folder) not in sys.path]
    before, writes_nothing = set(sys.modules), sys.dont_write_bytecode
    sys.path += added
    # A bytecode file is trusted if its source has the same size and was saved in the same second.
    sys.dont_write_bytecode = True
    importlib.invalidate_caches()
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        new = set(sys.modules) - before
        tops = {name for name in new if "." not in name and name != PACKAGE}
        local = {name for name in tops for path in locations(name) if path.parent in folders}
        for name in new:
            if name.partition(".")[0] in local:
                del sys.modules[name]
        sys.path[:] = [entry for entry in sys.path if entry not in added]
        sys.dont_write_bytecode = writes_nothing


class SentModules(MetaPathFinder, SourceLoader):  # type: ignore[misc]  # SourceLoader's own stub
    """Imports the bytes that were fingerprinted, whether or not their files are on this machine."""

    def __init__(self, sources: Sources) -> None:
        self._sources = {str(path): source for path, source in sources.values()}
        self._paths = {
            name.removesuffix(".py").removesuffix("/__init__").replace("/", "."): str(path)
            for name, (path, _) in sorted(sources.items())  # a package hides a module of its name
            if name.endswith(".py")
        }

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        if fullname in self._paths:
            return spec_from_file_location(fullname, self._paths[fullname], loader=self)
        if not any(name.startswith(f"{fullname}.") for name in self._paths):
            return None
        return PathFinder.find_spec(fullname, path) or ModuleSpec(fullname, None, is_package=True)

    def get_filename(self, fullname: str) -> str:
        return self._paths[fullname]

    def get_data(self, path: str) -> bytes:
        return self._sources[path] if path in self._sources else Path(path).read_bytes()
