"""pydantic's findings as one InputError with a key path and plain words."""

from collections.abc import Iterator
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from auf_bench.errors import InputError, KeyPath, unknown

Model = TypeVar("Model", bound=BaseModel)

_WANTED = {
    "dict_type": "a mapping of keys to values",
    "model_type": "a mapping of keys to values",
    "list_type": "a list",
    "tuple_type": "a list",
    "string_type": "text",
    "bool_type": "true or false",
    "int_type": "a whole number",
    "float_type": "a number",
}


def validated(model: type[Model], data: Any, kind: str = "key") -> Model:
    """`data` as a `model`, or an InputError about its first fault. Keys are called `kind`."""
    try:
        return model.model_validate(data)
    except ValidationError as failure:
        errors = failure.errors()
    # A misspelt key also makes the right one go missing, and the spelling is the cause.
    errors.sort(key=lambda e: (e["type"] != "extra_forbidden", -len(_path(e, data))))
    first = errors[0]
    at = _path(first, data)
    if isinstance(cause := first.get("ctx", {}).get("error"), InputError):
        raise InputError(str(cause), (*at, *cause.at))
    if first["type"] == "extra_forbidden":
        raise InputError(unknown(kind, at[-1], _keys_at(model, first["loc"][:-1])), at)
    if first["type"] == "missing":
        raise InputError(f"the {kind} {first['loc'][-1]!r} is missing. Add it.", at)
    wanted = dict.fromkeys(_wanted(error) for error in errors if _path(error, data) == at)
    got = "nothing" if first["input"] is None else repr(first["input"])[:60]
    raise InputError(f"must be {' or '.join(wanted)}, got {got}.", at)


def _path(error: ErrorDetails, data: Any) -> KeyPath:
    """The error's location without the labels that pydantic adds for a union's branches.

    A label may also be a key of the data, so the reading that ends at the faulty value wins.
    """
    readings = list(_readings(error["loc"], data))
    return next((path for path, value in readings if value is error["input"]), readings[0][0])


def _readings(location: KeyPath, data: Any) -> Iterator[tuple[KeyPath, Any]]:
    """Each path through `data` that takes some of the keys, greediest first, with its value."""
    if not location:
        yield (), data
        return
    key, rest = location[0], location[1:]
    in_list = isinstance(data, list | tuple) and isinstance(key, int) and key < len(data)
    if in_list or (isinstance(data, dict) and key in data):
        yield from (((key, *path), value) for path, value in _readings(rest, data[key]))
    yield from _readings(rest, data)


def _wanted(error: ErrorDetails) -> str:
    context = error.get("ctx", {})
    for key, words in (("gt", "above"), ("ge", "at least"), ("lt", "below"), ("le", "at most")):
        if key in context:
            return f"{words} {context[key]:,.10g}"
    if "min_length" in context:
        return f"at least {context['min_length']} long"
    if "max_length" in context:
        return f"at most {context['max_length']:,} long"
    return _WANTED.get(error["type"], error["msg"].removeprefix("Input should be "))


def _keys_at(model: type[BaseModel], location: KeyPath) -> list[str]:
    """The keys of the model at pydantic's location, in which a label picks a union's branch."""
    models = [model]
    for key in location:
        if len(models) > 1:
            models = [m for m in models if key in _labels(m)] or models
        elif isinstance(key, str) and key in models[0].model_fields:
            models = list(_models_in(models[0].model_fields[key].annotation)) or models
    return list(models[0].model_fields)


def _labels(model: type[BaseModel]) -> list[Any]:
    tags = (get_args(field.annotation) for field in model.model_fields.values())
    return [model.__name__, *(tag for group in tags for tag in group)]


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for arg in get_args(annotation):
        yield from _models_in(arg)
