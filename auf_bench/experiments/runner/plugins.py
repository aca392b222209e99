"""Importing plug-ins: from the user's folders when planning, and from sent bytes in a worker."""

import importlib
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import spec_from_file_location
from pathlib import Path

from auf_bench.experiments.runner.code import PACKAGE, Sources, locations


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
