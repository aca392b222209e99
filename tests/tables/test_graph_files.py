"""Graphs in DOT, dagitty and GML, and hidden causes against a known truth."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import auf_bench
from auf_bench import InputError

ROLES = "actions: {a: {min: 0, max: 1}}\ngoal: y >= 1\n"


@pytest.fixture
def load(task_of):
    def build(text, roles=ROLES):
        Path("g.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
        return task_of(f"{roles}graph: g.txt\n")

    return build


def edges(task):
    return {(parent, child) for child, of in task.graph.parents.items() for parent in of}


def gml(nodes, pairs):
    links = "".join(f'edge[source "{a}" target "{b}"]' for a, b in pairs)
    return f"graph[directed 1{nodes}{links}]"


NODES = "".join(f'node[ id "{n}" label "{n}"]' for n in "zay")
TRIANGLES = [
    "digraph { z -> a -> y; z -> y }",
    "digraph {\r# loans\rz -> a -> y\rz -> y\r}",
    'strict digraph "G" {\r\n// the graph [v2]\r\nz [label="Zone #1"]; z -> {a, y}; a -> y; }',
    "digraph { a -> z [dir=back]; a -> y; z -> y; y -> z [style=invis] }",
    "digraph { edge [dir=both arrowtail=none]; 0 [label=z] 1 [label=a] 2 [label=y] 0->1->2 0->2 }",
    'digraph { z -> a -> m -> y; z -> y; m [observed="no"]; a [observed="yes"] }',
    "digraph { z -> a -> y; z -> y; subgraph s { node [observed=no]; m } m -> y }",
    'dag {\nbb="0,0,1,1"\na [exposure,pos="-1.2,0.5"]\n"z" [adjusted]\nz -> a\na -> y\nz -> y\n}',
    'dag { y <- {z a} ; z->a [pos="1,2"] u [latent] u -> y }',
    "g <- dagitty('dag { {z -> a} -> y }')",
    "\ufeffdag { z -> a -> y <- z }".encode("utf-16-le"),
    gml(NODES, ["za", "ay", "zy"]),
    gml(" node[id z] node[id a] node[id y]", ["za", "ay", "zy"]),
    'graph [\n directed 1\n node [ id 0 label "z" ] node [ id 1 label "a" ] node [ id 2 label "y" ]'
    "\n edge [ source 0 target 1 ] edge [ source 1 target 2 ] edge [ source 0 target 2 ]\n]",
]


@pytest.mark.parametrize("text", TRIANGLES)
def test_spellings_of_one_graph(text, load):
    task = load(text)
    assert edges(task) == {("z", "a"), ("a", "y"), ("z", "y")}
    assert set(task.variables) == {"z", "a", "y"}


@pytest.mark.parametrize(
    "text",
    [
        'digraph { "âge moyen" -> a -> y }',
        'dag { "âge moyen" -> a -> y }',
        gml(NODES.replace('label "z"', 'label "âge moyen"'), ["za", "ay"]),
    ],
)
def test_names_with_accents_and_spaces(text, load):
    assert ("âge moyen", "a") in edges(load(text))


@pytest.mark.parametrize(
    "text",
    [
        "dag { a -> y a <-> y }",
        "dag { u [latent] a -> y a <- u -> y }",
        "dag { u [unobserved] v [u] a -> y a <- u -> v -> y }",
        "dag { z -> a -> y a <-> y }",
        "dag { z -> a -> y a <-> z <-> y }",
        "digraph { a -> y; a -> y [dir=both] }",
        'digraph { U [observed="no"]; U -> {a y}; a -> y }',
        'digraph { U[label="Unobserved Confounders"]; U->y; a->y; U->a; }',
        gml(NODES + 'node[id "u" label "u" observed "no"]', ["ua", "uy", "ay"]),
        gml(NODES + 'node[id "u" label "Unobserved Confounders"]', ["ua", "uy", "ay"]),
    ],
)
def test_an_unidentified_effect_is_refused(text, load):
    with pytest.raises(InputError, match=r"task\.yaml:3: graph: the effect of a is not identified"):
        load(text)


@pytest.mark.parametrize(
    "text", ["dag { a -> m -> y a <-> y }", "dag { w -> z -> a -> y w <-> a w <-> y }"]
)
def test_an_effect_that_needs_another_formula_is_not_called_unidentified(text, load):
    with pytest.raises(InputError, match=r"<-> y.*It is identified by another kind of formula"):
        load(text)


def test_actions_with_a_hidden_common_cause(load):
    roles = ROLES.replace("{a:", "{b: {min: 0, max: 1}, a:")
    assert load("dag { {a b} -> y a <-> b }", roles).adjustment_set(["a", "b"]) == ()
    with pytest.raises(InputError, match="Set them together"):
        load("dag { {a b} -> y a <-> b }", roles + "alter: one\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a -> y", "not a graph in DOT"),
        ("digraph { a -> }", "not valid DOT"),
        ("graph { a -- y }", "leaves open what causes what"),
        ("pag { a -> y }", "leaves open what causes what"),
        ("pdag { a -> y z -- a }", "between z and a has no definite direction"),
        ("digraph { a -> y [dir=none] }", "no definite direction"),
        ("digraph { a -> y [dir=both arrowtail=odot] }", "no definite direction"),
        ("dag { a -> y", "never closed"),
        ("dag { a -> -> y }", "found '->' where a name should be"),
        ("dag { a -> y -> a }", "cycle: a -> y -> a"),
        ("dag { a -> y y [latent] }", "marks y as latent"),
        ("dag { a -> y -> s s [selected] }", "s is marked as selected"),
        ("dag { A -> y }", "Did you mean 'A'"),
        ("graph [ node [ id 0 ] ]", "directed 1"),
        ("graph [ directed 1 edge [ source 0 target 1 ] ]", "not valid GML"),
        (b"dag { \xe2ge -> a -> y }", "not UTF-8"),
    ],
)
def test_faults(text, message, load):
    with pytest.raises(InputError, match=message):
        load(text)


def test_the_file_lies_beside_the_task_and_is_never_overwritten(cli):
    Path("sub").mkdir()
    for command, name in (("recommend", "g.csv"), ("derive", "g.yaml")):
        Path("sub/task.yaml").write_text(f"{ROLES}graph: {name}")
        Path("sub", name).write_text(text := "dag { a -> y }")
        extra = ["--for", "n.csv"] if command == "recommend" else ["--force"]
        done = cli(command, "sub/task.yaml", "--data", "h.csv", "--out", f"sub/{name}", *extra)
        assert "also the graph" in done.err or "is an input" in done.err
        assert Path("sub", name).read_text() == text


class BinaryWorld:
    """Random probability tables over yes/no variables, whose joint distribution is exact."""

    def __init__(self, parents, rng):
        self.values = dict(zip(parents, np.indices([2] * len(parents)), strict=True))
        self.factors = {}
        for name, of in parents.items():
            chance = rng.uniform(0.05, 0.95, [2] * len(of))[tuple(self.values[p] for p in of)]
            self.factors[name] = np.where(self.values[name], chance, 1 - chance)
        self.joint = np.prod(list(self.factors.values()), axis=0)

    def margin(self, table, names):
        axes = tuple(i for i, name in enumerate(self.values) if name not in names)
        return table.sum(axes, keepdims=True)

    def truth(self, altered, shown):
        kept = [factor for name, factor in self.factors.items() if name not in altered]
        return self.margin(np.prod(kept, axis=0), [*shown, *altered])

    def g_formula(self, dag, altered, shown):
        table = np.ones_like(self.margin(self.joint, dag))
        for name in dag.keys() - altered:
            of = dag[name]
            table = table * self.margin(self.joint, [name, *of]) / self.margin(self.joint, of)
        return self.margin(table, [*shown, *altered])


@pytest.mark.parametrize("alter", ["all", "one"])
def test_every_accepted_graph_gives_the_true_effects(alter, load):
    rng, accepted = np.random.default_rng(0), 0
    roles = f"context: c\nalter: {alter}\n" + ROLES.replace("{a:", "{b: {min: 0, max: 1}, a:")
    for _ in range(120):
        order = ["p", "c", *rng.permutation(list("abqr")).tolist(), "y", "s"]
        arrows = [pair for pair in combinations(order, 2) if rng.random() < 0.3] + [("a", "y")]
        arrows += [(u, str(v)) for u in "UVW" for v in rng.choice(order, 2, replace=False)]
        body = " ".join([*order, *(f"{a} -> {b}" for a, b in arrows), "{U V W} [latent]"])
        try:
            task = load(f"dag {{ {body} }}", roles)
        except InputError as error:
            assert "hidden" in str(error)
            continue
        accepted += 1
        parents = {name: list({a for a, b in arrows if b == name}) for name in [*"UVW", *order]}
        world = BinaryWorld({name: sorted(of) for name, of in parents.items()}, rng)
        for altered in [(), *task.allowed_sets]:
            found = world.g_formula(task.dag(altered), altered, "cy")
            np.testing.assert_allclose(found, world.truth(altered, "cy"), atol=1e-12)
    assert 30 < accepted < 110


def test_a_plan_is_right_where_ignoring_the_hidden_cause_is_not(load):
    """z does not cause a, but it stands on the back door a <- u -> z -> y."""
    rng = np.random.default_rng(0)
    u, noise = rng.normal(size=1500), rng.normal(size=(3, 1500))
    a, z = 0.5 + 0.3 * u + 0.2 * noise[0], u + 0.3 * noise[1]
    history = pd.DataFrame({"a": a, "z": z, "y": 1.5 - a + z + 0.3 * noise[2]})
    task = load("dag { a -> y <- z a <-> z }")
    plan = auf_bench.fit(task, history, "care").recommend(pd.DataFrame(index=[0]))
    truth = np.mean(1.5 - plan["a"].item() + z + 0.3 * noise[2] >= 1)
    assert task.adjustment_set(["a"]) == ("z",)
    assert np.corrcoef(a, history["y"])[0, 1] > 0.5 > plan["a"].item()
    assert plan["p_success"].item() == pytest.approx(truth, abs=0.04)
