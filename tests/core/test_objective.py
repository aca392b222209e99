"""The one rule that chooses, and what is charged."""

import numpy as np
import pytest

TASK = """
context: [x]
actions:
  a: {min: 0, max: 4, cost: 2 * a + x}
  b: {values: [no, yes], baseline: no, cost: 1 + 4 * (b == "yes")}
graph: {a: [x], y: [a, b, x], z: [a]}
goal: y > 1
"""
# Four candidates: chance, expected and cost.
MEANS = np.array([[0.2, 0.6, 0.8, 0.9], [9.0, 5.0, 4.0, 8.0], [0.0, 1.0, 3.0, 8.0]])


@pytest.mark.parametrize(
    ("keys", "order"),
    [
        ("", [3, 2, 1, 0]),
        ("worth: 12", [2, 1, 3, 0]),
        ("enough: 0.6", [1, 2, 3, 0]),
        ("enough: 0.95", [3, 2, 1, 0]),
        ("maximize: z", [0, 1, 2, 3]),
        ("minimize: z", [1, 2, 0, 3]),
        ("maximize: z\nworth: 40\nenough: 0.5", [3, 2, 1, 0]),
    ],
)
def test_candidates_rank_by_the_rule(load, keys, order):
    merit = load(TASK + keys).objective.merit(*MEANS)
    assert np.argsort(-merit).tolist() == order


def test_both_quantities_make_one(load):
    task = load(TASK + "maximize: a * y\nminimize: z")
    assert task.outcomes == ("y", "z")
    assert task.objective.quantity({"a": np.array(2.0), "y": np.array(4.0), "z": np.array(3)}) == 5


def test_past_practice_is_charged_only_under_alter_all(load):
    together, apart = load(TASK), load(TASK + "alter: one")
    assert (together.charged(()), together.offers_past_practice) == (("a", "b"), False)
    assert (apart.charged(()), apart.offers_past_practice) == (("b",), True)


def test_a_constraint_names_only_actions_that_are_set_together(refusal):
    message = refusal(TASK + 'alter: one\nconstraints: a <= 1 + (b == "yes")')
    assert "names a, which is left to itself when b is set" in message
