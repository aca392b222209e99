"""The keys and types of task and benchmark files."""

from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
)

from auf_bench.errors import InputError, unknown

MAX_VARIABLES = 1000
MAX_GOAL_LINES = 100
MAX_STAGES = 100
_LEARN = "learn"
_OBJECTIVE_KEYS = ("maximize", "minimize", "worth", "enough", "constraints")
_SCHEDULE_KEYS = ("stages", "rounds", "start")


def _as_name(value: Any) -> Any:
    """Columns called 2020 are names too, and backticks do no harm outside an expression."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        return str(value)
    return value.removeprefix("`").removesuffix("`") if isinstance(value, str) else value


def _as_list(value: Any) -> Any:
    """A list of one may be written without its brackets."""
    return [value] if isinstance(value, str) else value


def _as_optional_list(value: Any) -> Any:
    return [] if value is None else _as_list(value)


def _as_level(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


def _as_worth(value: Any) -> Any:
    if isinstance(value, str):
        raise InputError(
            f"this is a plain number, got {value!r}. For a worth that varies, use maximize, as in "
            "`maximize: balance * (repayment >= 0.6)`."
        )
    return value


def _as_chance(value: Any) -> Any:
    if isinstance(value, str) or (isinstance(value, int | float) and not 0 < value < 1):
        raise InputError(f"this is a chance above 0 and below 1, such as 0.9, got {value!r}.")
    return value


def distinct(items: list[Any]) -> list[Any]:
    """The list itself, if nothing in it repeats."""
    seen = set()
    for index, item in enumerate(items):
        if item in seen:
            raise InputError(f"{item!r} is listed twice. Keep one.", at=(index,))
        seen.add(item)
    return items


def _as_sets(value: Any) -> Any:
    if isinstance(value, list) and len(value) > 1 and all(isinstance(v, str) for v in value):
        together, apart = ", ".join(value), "], [".join(value)
        raise InputError(
            f"this could mean together or one at a time. Write [[{together}]] or [[{apart}]]."
        )
    if isinstance(value, str) and value not in ("all", "one"):
        raise InputError(f"{unknown('rule', value, ['all', 'one'])} Or list sets: [[a], [a, b]].")
    return value


Name = Annotated[str, Field(min_length=1), BeforeValidator(_as_name)]
Names = Annotated[
    list[Name],
    Field(max_length=MAX_VARIABLES),
    BeforeValidator(_as_optional_list),
    AfterValidator(distinct),
]
Lines = Annotated[list[str], Field(max_length=MAX_GOAL_LINES), BeforeValidator(_as_optional_list)]
Levels = Annotated[
    list[Annotated[float | str, BeforeValidator(_as_level)]],
    Field(min_length=1),
    AfterValidator(distinct),
]
Alter = Annotated[
    Literal["all", "one"] | Annotated[list[Names], Field(min_length=1)], BeforeValidator(_as_sets)
]


class Schema(BaseModel):
    """Base of every part of a YAML file: no unknown keys and no silent conversions."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False)


class ActionEntry(Schema):
    min: float | str | None = None
    max: float | str | None = None
    values: Levels | None = None
    baseline: Annotated[float | str | None, BeforeValidator(_as_level)] = None
    step: PositiveFloat | None = None
    cost: float | str | None = None


class StageEntry(Schema):
    see: Names = Field(default_factory=list)
    alter: Alter = "all"


class FittedEntry(Schema):
    fitted: str


class TaskFile(Schema):
    description: Annotated[str, BeforeValidator(lambda text: "" if text is None else text)] = ""
    context: Names = Field(default_factory=list)
    actions: Annotated[dict[Name, ActionEntry], Field(min_length=1, max_length=MAX_VARIABLES)]
    goal: Lines = Field(default_factory=list)
    maximize: str | None = None
    minimize: str | None = None
    worth: Annotated[PositiveFloat | None, BeforeValidator(_as_worth)] = None
    enough: Annotated[float | None, BeforeValidator(_as_chance)] = None
    constraints: Lines = Field(default_factory=list)
    graph: Annotated[dict[Name, Names], Field(max_length=MAX_VARIABLES)] | str | None = None
    confounders: Annotated[Names | None, BeforeValidator(_as_list)] = None
    others: Annotated[Names | None, BeforeValidator(_as_list)] = None
    variables: (
        Annotated[dict[Name, float | str | FittedEntry], Field(max_length=MAX_VARIABLES)] | None
    ) = None
    hidden: Names = Field(default_factory=list)
    categorical: Names = Field(default_factory=list)
    mutual: list[Names] = Field(default_factory=list)
    alter: Alter = "all"
    stages: Annotated[list[StageEntry], Field(min_length=1, max_length=MAX_STAGES)] | None = None
    rounds: int | str | None = None
    start: dict[Name, Annotated[float | str, BeforeValidator(_as_level)]] = Field(
        default_factory=dict
    )
    parameters: dict[Name, float] = Field(default_factory=dict)
    draws: PositiveInt | None = None
    group: Names = Field(default_factory=list)
    time: Name | None = None
    weight: Name | None = None
    blank_outcome: Literal["miss", "unrecorded"] | None = None

    @property
    def learns_graph(self) -> bool:
        return isinstance(self.graph, str) and self.graph.casefold() == _LEARN

    def content(self) -> dict[str, Any]:
        """What a benchmark's random streams derive from: the equations and what is asked."""
        later = {"description", "others", "group", "time", "weight", "blank_outcome"}
        later |= {"parameters", "draws"}
        # These keys count only where they are given, so that other files keep their streams.
        unused = {key for key in (*_OBJECTIVE_KEYS, *_SCHEDULE_KEYS) if not getattr(self, key)}
        actions = {
            name: {"baseline", *(key for key in ("step", "cost") if getattr(entry, key) is None)}
            for name, entry in self.actions.items()
        }
        return self.model_dump(exclude=dict.fromkeys(later | unused, True) | {"actions": actions})

    def beyond_content(self) -> dict[str, Any]:
        """What else a benchmark's results depend on, as far as it is given."""
        rest = self.model_dump(include={"parameters", "group", "time", "weight", "blank_outcome"})
        baselines = {n: a.baseline for n, a in self.actions.items() if a.baseline is not None}
        return {key: value for key, value in (rest | {"baselines": baselines}).items() if value}
