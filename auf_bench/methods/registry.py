"""Methods by name: the built-in ones, and plug-ins given as `module:Class`."""

import inspect
import json
import pkgutil
from collections.abc import Mapping
from typing import Any, cast

from pydantic import BaseModel

from auf_bench.errors import InputError, listed, unknown
from auf_bench.methods.base import Method
from auf_bench.validation import validated

BUILT_IN = {
    "no-action": "auf_bench.methods.no_action:NoAction",
    "cme": "auf_bench.methods.cme.method:Cme",
    "cme-single": "auf_bench.methods.cme.method:CmeSingle",
    "cme-chain": "auf_bench.methods.chain:CmeChain",
    "qwz23": "auf_bench.methods.baselines.qwz23.method:Qwz23",
    "micns": "auf_bench.methods.baselines.micns:Micns",
    "care": "auf_bench.methods.baselines.care:Care",
    "grad-rh": "auf_bench.methods.baselines.grad_rh.method:GradRh",
    "msr": "auf_bench.methods.baselines.msr.method:Msr",
    "gmur": "auf_bench.methods.baselines.mur.method:Gmur",
    "farmur": "auf_bench.methods.baselines.mur.method:Farmur",
    "inp": "auf_bench.methods.baselines.inp.method:Inp",
    "olem-rh": "auf_bench.methods.baselines.olem_rh.method:OlemRh",
}

# The oracle needs the simulator, so the runner supplies it and it has no class here.
ORACLE = "oracle"
NO_ACTION = "no-action"  # the comparison, which may leave things alone where no other method may


def method_class(name: str) -> type[Any]:
    """The class behind a built-in name or a `module:Class` reference."""
    if name in BUILT_IN:
        return cast(type[Any], pkgutil.resolve_name(BUILT_IN[name]))
    if name == ORACLE:
        raise InputError("oracle needs a benchmark's simulator, so only `run` offers it.")
    if ":" not in name:
        raise InputError(
            f"{unknown('method', name, [*BUILT_IN, ORACLE])} A plug-in is module:Class."
        )
    try:
        found = pkgutil.resolve_name(name)
    except Exception as error:  # importing runs the plug-in's code, which may raise anything
        raise InputError(
            f"cannot load the plug-in {name!r}: {type(error).__name__}: {error}. Install its "
            "module or put it on PYTHONPATH."
        ) from None
    if not (inspect.isclass(found) and callable(getattr(found, "fit", None))):
        raise InputError(f"the plug-in {name!r} must be a class with fit(task, rows, rng).")
    return found


def descriptions() -> dict[str, tuple[str, dict[str, str]]]:
    """Each built-in method's summary, and its parameters' descriptions by `name: default`."""
    found = {}
    for name in BUILT_IN:
        cls = method_class(name)
        defaults = {k: json.dumps(v).strip('"') for k, v in cls().model_dump(mode="json").items()}
        fields = {f"{k}: {defaults[k]}": v.description or "" for k, v in cls.model_fields.items()}
        summary = " ".join((inspect.getdoc(cls) or "").partition("\n\n")[0].split())
        if (honours := getattr(cls, "honours", ())) and name != NO_ACTION:
            summary += f" Honours {listed(honours)}."
        found[name] = summary, fields
    oracle = "The best choice on the true simulator: the ceiling for every method."
    return found | {ORACLE: (oracle, {})}


def build_method(name: str, params: Mapping[str, Any]) -> Method:
    """Construct a method. An InputError about a parameter has that parameter as its `at`."""
    cls = method_class(name)
    if issubclass(cls, BaseModel):
        return cast(Method, validated(cls, dict(params), "parameter"))
    _check_keywords(cls, params)
    return cast(Method, cls(**params))


def _check_keywords(cls: type[Any], params: Mapping[str, Any]) -> None:
    signature = inspect.signature(cls)
    try:
        signature.bind(**params)
    except TypeError as error:
        for key in params.keys() - signature.parameters.keys():
            raise InputError(unknown("parameter", key, signature.parameters), at=(key,)) from None
        raise InputError(
            f"cannot construct {cls.__name__}: {error}. Give it in `params`."
        ) from None
