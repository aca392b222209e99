"""Task and benchmark files: what is read, and what each fault is told."""

import re
from pathlib import Path

import pytest

from auf_bench.benchmarks.loading import load_benchmark, load_task
from auf_bench.errors import InputError
from auf_bench.problem.actions import Discrete
from auf_bench.specs.documents import parse_document

TASK = """\
context: [region, income]
actions:
  rate: {min: 3, max: 18}
  plan: {values: [basic, plus]}
goal:
  - repayment >= 0.6
  - 0 <= profit - 2 * losses < 500
graph:
  rate: [income, stability]
  repayment: [rate, plan, income, stability]
  profit: [rate, plan, region]
  losses: [rate, plan, region]
"""
UNSTRUCTURED = TASK[: TASK.index("graph:")]
BENCHMARK = """\
variables:
  side: choice(["left", "right"])
  x: uniform(-1, 1)
  h: normal(0, 0.5)
  a: 0.8 * x + normal(0, 0.5)
  y: sigmoid(a - x) + h
context: [side, x]
actions: {a: {min: -1, max: 1}}
goal: [0.5 <= y <= 1]
"""

# What is typed, what replaces it, and how the message starts after "t.yaml:".
TASK_FAULTS = [
    ("context:", "contxt:", "1: contxt: unknown key 'contxt'. Did you mean 'context'? Choose"),
    ("context:", "```yaml\ncontext:", "1: not valid YAML: found a Markdown fence (```)"),
    ("goal:", "goals:", "5: goals: unknown key 'goals'. Did you mean 'goal'?"),
    ("max: 18", "mx: 18", "3: actions.rate.mx: unknown key 'mx'. Did you mean 'max'?"),
    ("  losses:", "  profit:", "12: the key 'profit' repeats line 11. Keep one."),
    ("  losses:", "  `profit`:", "12: the key 'profit' repeats line 11. Keep one."),
    ("[income, s", "[profit, s", "9: graph.rate: the graph has a cycle: rate -> profit -> rate."),
    ("[income, s", "[rate, s", "9: graph.rate: the graph has a cycle: rate -> rate."),
    ("repayment >= 0.6", "1 < repayment < 0", "6: goal[0]: no outcome can meet the goal once"),
    ("repayment >= 0.6", "profit * loses > 1", "6: goal[0]: unknown variable of the graph 'loses'"),
    ("goal:", "enough: 90\ngoal:", "5: enough: this is a chance above 0 and below 1"),
    ("goal:", "worth: income\ngoal:", "5: worth: this is a plain number"),
    ("goal:", "maximize: proft\ngoal:", "5: maximize: unknown variable of the graph 'proft'"),
    ("goal:", "constraints: income > 3\ngoal:", "5: constraints[0]: 'income > 3' names no action"),
    ("max: 18", "max: 18, cost: profit", "3: actions.rate.cost: unknown action or context var"),
    ("plus]", "plus], step: 1", "4: actions.plan.step: a `step` goes with `min` and `max`"),
    ("repayment >= 0.6", "repayment", "6: goal[0]: 'repayment' is not a comparison."),
    (">= 0.6", ">= 60%", "6: goal[0]: cannot read 'repayment >= 60%'. Write numbers without a"),
    (">= 0.6", ">= 0,6", "6: goal[0]: cannot read 'repayment >= 0,6'. Write numbers with a dec"),
    (
        "repayment >=",
        "repaymnt >=",
        "6: goal[0]: unknown variable of the graph 'repaymnt'. Did you mean 'repayment'?",
    ),
    (
        "min: 3",
        "min: 30",
        "3: actions.rate: the bounds of rate must be finite with min <= max, got min 30 and max "
        "18. Correct or swap them.",
    ),
    ("min: 3, ", "", "3: actions.rate: an action needs either both `min` and `max`, or `values`."),
    ("min: 3", "min: 3,5", "3: write numbers with a decimal point and no commas."),
    ("min: 3", "min: incme", "3: actions.rate: unknown context variable 'incme'. Did you mean"),
    ("min: 3", "min: normal()", "3: actions.rate: a bound cannot hold a random draw."),
    ("min: 3", "min: minimum(1, 2)", "3: inside { }, put quotes around a value with a comma."),
    ("basic, plus", "plus, plus", "4: actions.plan.values[1]: 'plus' is listed twice. Keep one."),
    ("[region, income]", "[regoin, income]", "1: context[0]: 'regoin' is not in the graph. Did"),
    ("[region, income]", "[region, rate]", "3: actions.rate: rate is both context and an action."),
    ("  rate: [", "  Rate: [", "9: graph.Rate: 'Rate' and 'rate' differ only in letter case."),
    ("[income, s", "[Income, s", "9: graph.rate: 'Income' and 'income' differ only in letter"),
    ("graph:\n", "graph:\n  region: [plan]\n", "9: graph.region: region is context, known before"),
    ("graph:", "confounders: []\ngraph:", "8: confounders: `graph` and `confounders` replace"),
    ("graph:", "alter: [rate, plan]\ngraph:", "8: alter: this could mean together or one at a"),
    ("graph:", "alter: al\ngraph:", "8: alter: unknown rule 'al'. Did you mean 'all'?"),
    ("graph:", "alter: [[rat]]\ngraph:", "8: alter[0][0]: unknown action 'rat'. Did you mean"),
    ("graph:", "mutual: [[profit, loses]]\ngraph:", "8: mutual[0][1]: unknown variable 'loses'."),
    ("graph:", "mutual: [profit, losses]\ngraph:", "8: mutual[0]: a block has two or more"),
    ("graph:", "categorical: [rate]\ngraph:", "3: actions.rate: rate is categorical: list its"),
    ("graph:", "hidden: [stability]\ngraph:", "8: hidden: only a benchmark, with `variables`,"),
    ("  rate: {", "\trate: {", "3: not valid YAML: found character '\\t'"),
    ("[region, income]", "!!python/name:os.getcwd ''", "1: tags such as tag:yaml.org,2002:python"),
]
BENCHMARK_FAULTS = [
    ("0.8 * x", "0.8 * X", "5: variables.a: unknown variable 'X'. Did you mean 'x'?"),
    ("sigmoid", "sigmod", "6: variables.y: unknown function 'sigmod'. Did you mean 'sigmoid'?"),
    ("0.8 * x", "0.8 * y", "5: variables.a: the graph has a cycle: a -> y -> a."),
    ("uniform(-1, 1)", "h + 1", "3: variables.x: x is context, but its parent h is not."),
    ("uniform(-1, 1)", "uniform(1, -1)", "3: variables.x: x is not always a finite number."),
    ("0.8 * x", "log(x)", "5: variables.a: a is not always a finite number."),
    ("0.8 * x", "side", "5: variables.a: + needs a number, got text."),
    ("0.8 * x", '(side == "lft")', "5: variables.a: unknown level 'lft'. Did you mean 'left'?"),
    ("max: 1", "max: 1 + (side == 'lft')", "8: actions.a: unknown level 'lft'. Did you mean"),
    ("max: 1", "max: x - 1", "8: actions.a: the bounds of a must be finite with min <= max"),
    ('"right"]', '"right"], [0.5, 0.6]', "2: variables.side: the probabilities of choice must"),
    ("normal(0, 0.5)\n  a", "{fited: f.json}\n  a", "4: variables.h.fited: unknown key 'fited'."),
    ("[0.5 <= y <= 1]", "[]", "9: goal: the goal is empty. State a condition"),
    ("0.5 <= y <= 1", "y == 1", "9: goal: y is continuous, so it never equals a given number."),
    ("0.5 <= y <= 1", "y != 1", "9: goal: y is continuous, so it never equals a given number."),
    ("context:", "hidden: [x]\ncontext:", "8: context[1]: unknown visible variable 'x'."),
    ("sigmoid(a - x)", "x", "1: variables: no action has a path to an outcome"),
]


@pytest.mark.parametrize(
    ("text", "old", "new", "message"),
    [(TASK, *fault) for fault in TASK_FAULTS] + [(BENCHMARK, *fault) for fault in BENCHMARK_FAULTS],
    ids=[new for _, new, _ in TASK_FAULTS + BENCHMARK_FAULTS],
)
def test_a_fault_is_told_with_its_place(refusal, text, old, new, message):
    expected = f"t.yaml:{message}"
    assert refusal(text.replace(old, new, 1))[: len(expected)] == expected


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ("", "1: say what causes what"),
        ("confounders:\n", "8: confounders: say what causes what"),
        ("graph:\n", "8: graph: say what causes what"),
        ("confounders: [income]\n", "8: confounders[0]: income already has another role."),
        ("confounders: []\nalter: one\n", "9: alter: altering only some of the actions needs a"),
    ],
)
def test_the_causal_structure_has_to_be_said(refusal, ending, message):
    assert refusal(UNSTRUCTURED + ending).startswith(f"t.yaml:{message}")


def test_a_task_is_read(load):
    task = load(TASK + "alter: [[plan, rate], [plan]]\n")
    assert task.context == ("region", "income")
    assert task.outcomes == ("repayment", "profit", "losses")
    assert task.actions["plan"] == Discrete(("basic", "plus"))
    assert task.categorical == {"plan"}
    assert task.allowed_sets == (("rate", "plan"), ("plan",))
    assert task.adjustment_set(["rate"]) == ("stability",)


def test_confounders_mean_layers(load):
    dag = load(UNSTRUCTURED + "confounders: stability\n").dag()
    order = ["region", "income", "stability", "rate", "plan", "repayment", "profit", "losses"]
    assert dag == {name: tuple(order[:index]) for index, name in enumerate(order)}


def test_similar_names_are_allowed_where_they_are_clearly_meant(load):
    text = TASK.replace("[region, income]", "[region, income, u1, t, T]")
    task = load(text + "  stability: [u10, v, V]\n  v: []\n  V: []\n")
    assert {"u1", "u10", "t", "T", "v", "V"} <= set(task.variables)


def test_any_name_works(load):
    task = load(
        "context: [no, 2020]\n"
        "actions: {`dose (mg)`: {min: 0, max: 2 * `2020`}, on: {values: [yes, no]}}\n"
        "goal:\n  - `net profit €` - 2 * class >= 0\n  - yield ≤ 1e-3\n  - Größe > −1\n"
        "confounders: [lambda]\n"
    )
    assert task.context == ("no", "2020")
    assert task.actions["dose (mg)"].parents == ("2020",)
    assert task.actions["on"] == Discrete(("yes", "no"))
    assert set(task.outcomes) == {"net profit €", "class", "yield", "Größe"}


@pytest.mark.parametrize(
    "saved",
    [
        TASK.encode("utf-8-sig"),
        TASK.encode("utf-16"),
        TASK.replace("\n", "\r\n"),
        TASK.replace("\n", "  \n\n"),
        f"---\ndescription:\n{TASK}...\n",
        TASK.replace(": [", ":\t[").replace(", ", ",\t").replace("\n", "\t\n"),
        TASK.replace(", ", ",\u00a0").replace(": ", ":\u00a0"),
        TASK.replace("profit: [", "profit: &p [").replace(
            "losses: [rate, plan, region]", "losses: *p"
        ),
    ],
    ids=["bom", "utf-16", "crlf", "blanks", "markers", "tabs", "no-break spaces", "alias"],
)
def test_a_file_as_people_save_it_is_the_clean_task(load, saved):
    assert load(saved) == load(TASK)


def test_scalars_follow_yaml_1_2():
    data = parse_document("[1e-3, no, 007, 1_000, 2024-01-01, 1:30, true, '5', ~]", "t").data
    assert data == [0.001, "no", "007", 1000, "2024-01-01", "1:30", True, "5", None]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "a0: &a0 [x, x]\n"
            + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(12)),
            "a file may hold 100,000 values, 20 levels deep.",
        ),
        (f"a: &a {'1' * 50_000}\nb: [{'*a, ' * 50}]", "aliases may expand a file to 2,000,000"),
        ("a: &a [*a]", "20 levels deep."),
        ("a: &a {<<: *a}", "20 levels deep."),
        ("[" * 30 + "]" * 30, "20 levels deep."),
        ("- " * 5000 + "x", "20 levels deep."),
        ("#" * 1_000_001, "a YAML file may have 1,000,000 bytes. Is this a table?"),
        ("", "must be a mapping of keys to values, got nothing."),
        ("# Größe".encode("cp1252"), "this is not UTF-8 text. Save the file as UTF-8."),
        (r'a: "\UFFFFFFFF"', "escape names no character."),
    ],
    ids=range(10),
)
def test_a_file_beyond_the_limits_is_refused(refusal, content, message):
    assert message in refusal(content)


def test_too_many_combinations_are_refused(refusal):
    actions = ", ".join(f"a{i}: {{values: [0, 1]}}" for i in range(60))
    text = f"actions: {{{actions}}}\ngoal: y > 0\nconfounders: []"
    assert "give over 4,096 combinations" in refusal(text)


def test_a_missing_file_or_name_is_told():
    with pytest.raises(InputError, match=r"unknown benchmark 'bnak'\. Did you mean 'bank'"):
        load_task("bnak")
    with pytest.raises(InputError, match=r"there is no file 'absent\.yaml'"):
        load_task("absent.yaml")


def test_a_task_is_no_benchmark(load):
    with pytest.raises(InputError, match="this is a task, with no `variables` to simulate"):
        load(TASK, load_benchmark)


def test_the_digest_follows_content_only(load):
    digest = load(BENCHMARK, load_benchmark).digest
    assert load(f"description: Mine\n{BENCHMARK}# a note\n", load_benchmark).digest == digest
    assert load(BENCHMARK.replace("0.8", "0.9"), load_benchmark).digest != digest


def test_the_examples_in_the_reference_load(load):
    page = (Path(__file__).parents[2] / "docs" / "tasks.md").read_text(encoding="utf-8")
    task, *others = re.findall(r"```yaml\n(.*?)```", page, flags=re.DOTALL)
    benchmark = next(text for text in others if text.startswith("variables:"))
    assert load(task).graph.blocks == (("profit", "losses"),)
    assert load(benchmark, load_benchmark).task.variables == ("x", "a", "y")
