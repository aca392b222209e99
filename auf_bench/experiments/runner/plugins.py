"""Importing plug-ins: from the user's folders when planning, and from sent bytes in a worker."""

import importlib
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path

from auf_bench.experiments.runner.code import Module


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
        local = {name for name in new if name != "auf_bench" and _is_in(name, folders)}
        for name in new:
            if name.partition(".")[0] in local:
                del sys.modules[name]
        sys.path[:] = [entry for entry in sys.path if entry not in added]
        sys.dont_write_bytecode = writes_nothing


def _is_in(name: str, folders: Sequence[Path]) -> bool:
    module = None if "." in name else Module.find(name)
    return module is not None and any(
        module.path in (folder / f"{name}.py", folder / name / "__init__.py") for folder in folders
    )


class SentModules(MetaPathFinder, SourceLoader):  # type: ignore[misc]  # SourceLoader's own stub
    """Imports the bytes that were fingerprinted, whether or not their files are on this machine."""

    def __init__(self, modules: Mapping[str, Module]) -> None:
        self._modules = modules
        self._sources = {str(module.path): module.source for module in modules.values()}

    def find_spec(self, fullname: str, path: object, target: object = None) -> ModuleSpec | None:
        if fullname not in self._modules:
            return None
        return spec_from_file_location(fullname, self.get_filename(fullname), loader=self)

    def get_filename(self, fullname: str) -> str:
        return str(self._modules[fullname].path)

    def get_data(self, path: str) -> bytes:
        return self._sources[path] if path in self._sources else Path(path).read_bytes()
