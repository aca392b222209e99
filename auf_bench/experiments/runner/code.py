"""Fingerprints of the code behind a result, so that edited code never reuses a saved cell."""

import ast
import hashlib
import json
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from importlib.util import find_spec, resolve_name
from pathlib import Path

_PACKAGE = "auf_bench"
_REGISTRY = f"{_PACKAGE}.methods.registry"
_PRESENTATION = (f"{_PACKAGE}.reports", f"{_PACKAGE}.cli")
# The libraries that can change our own numbers, by the name under which they are imported.
_LIBRARIES = {"numpy": "numpy", "pandas": "pandas", "scipy": "scipy", "sklearn": "scikit-learn"}
# Modules named in text: the registry's references, and a plug-in's `import_module("name")`.
_NAMED = re.compile(rb"""["'](auf_bench\.[\w.]+):\w+["']|import_module\(\s*["'](\w[\w.]*)["']""")


def digest(content: object) -> str:
    """A name for bytes, or for plain data whatever the order of its keys."""
    data = content if isinstance(content, bytes) else json.dumps(content, sort_keys=True).encode()
    return hashlib.sha256(data).hexdigest()[:32]


@dataclass(frozen=True)
class Module:
    """A module's file and its bytes. A namespace package has a file that does not exist."""

    path: Path
    source: bytes

    @classmethod
    def find(cls, name: str) -> "Module | None":
        """Look a module up without importing it."""
        top, *inner = name.split(".")
        try:
            spec = find_spec(top)
        except ValueError:
            return None
        if spec is None:
            return None
        if not inner and spec.has_location and spec.origin:
            return cls(Path(spec.origin), Path(spec.origin).read_bytes())
        for base in (Path(root, *inner) for root in spec.submodule_search_locations or ()):
            for path in (base / "__init__.py", base.with_name(f"{base.name}.py")):
                if path.is_file():
                    return cls(path, path.read_bytes())
            if base.is_dir():
                return cls(base / "__init__.py", b"")
        return None

    @property
    def is_installed(self) -> bool:
        return not {"site-packages", "dist-packages"}.isdisjoint(self.path.parts)


@dataclass(frozen=True)
class Code:
    """The digests of the modules, and the versions of the libraries, that a result depends on."""

    modules: dict[str, str]
    libraries: dict[str, str]

    @property
    def fingerprint(self) -> str:
        return digest([self.modules, self.libraries])


class CodeReader:
    """Follows imports through this package and through plug-ins, reading each file once."""

    def __init__(self) -> None:
        self._find = cache(Module.find)
        self._imports = cache(_imports)
        self._distributions = cache(metadata.packages_distributions)
        # Plug-in modules that are not installed. Workers run these very bytes.
        self.local: dict[str, Module] = {}

    def read(self, harness: Iterable[str], subject: str | None = None) -> Code:
        """The code of the runner's `harness` modules, and of the method or study that they run.

        The harness uses the registry only to reach its subject. A subject that uses the registry
        may run any method, so it depends on all of them.
        """
        modules: dict[str, str] = {}
        libraries = {"python", *_LIBRARIES.values()}
        own = {_PACKAGE, (subject or _PACKAGE).partition(".")[0]}
        for roots, follows_names in (([subject] if subject else [], True), (harness, False)):
            pending = list(roots)
            while pending:
                name = pending.pop()
                top = name.partition(".")[0]
                if name in modules or name.startswith(_PRESENTATION):
                    continue
                is_standard = top in sys.stdlib_module_names and top not in own
                if is_standard or (module := self._find(name)) is None:
                    continue
                if module.is_installed and top not in own:
                    if top not in _LIBRARIES:
                        libraries.update(self._distributions().get(top, ()))
                    continue
                modules[name] = digest(module.source)
                if top != _PACKAGE and not module.is_installed and module.path.suffix == ".py":
                    self.local[name] = module
                pending += self._imports(name, module, follows_names)
        return Code(modules, {name: library_version(name) for name in libraries})


@cache
def library_version(name: str) -> str:
    if name == "python":
        return f"{sys.version_info.major}.{sys.version_info.minor}"
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return "absent"


def _imports(name: str, module: Module, follows_names: bool) -> list[str]:
    """Every name that the module may import. Some are of functions, and match no module."""
    parent = name.rpartition(".")[0]
    found = [parent] if parent else []
    if module.path.suffix != ".py":
        return found
    package = name if module.path.name == "__init__.py" else parent
    try:
        statements = list(_statements(ast.parse(module.source)))
    except SyntaxError:  # left for the import to report, if it is ever made
        return found
    imported = [target for node in statements for target in _targets(node, package)]
    if name.partition(".")[0] == _PACKAGE:
        imported = [target for target in imported if target.partition(".")[0] == _PACKAGE]
    if follows_names:
        found += [b"".join(groups).decode() for groups in _NAMED.findall(module.source)]
    if {f"{_PACKAGE}.*", f"{_PACKAGE}.fit"}.intersection(imported):
        found.append(_REGISTRY)
    return [*found, *imported]


def _targets(node: ast.AST, package: str) -> Iterator[str]:
    if isinstance(node, ast.Import):
        for alias in node.names:
            yield from (alias.name, f"{alias.name}.*")
    elif isinstance(node, ast.ImportFrom):
        try:
            base = resolve_name("." * node.level + (node.module or ""), package)
        except ImportError:
            return
        yield from (base, *(f"{base}.{alias.name}" for alias in node.names))


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """The statements at any depth, but for those that only a type checker reads."""
    typing_only = isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING")
    for block in ("orelse", "finalbody", "handlers", "cases", *(() if typing_only else ("body",))):
        for child in getattr(node, block, ()):
            yield child
            yield from _statements(child)
