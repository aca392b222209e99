"""Honest tasks are taken, and a refusal says all that the user needs."""

import numpy as np
import pytest

import auf_bench
from auf_bench import InputError


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("cap", "top", "is_honest"), [(0.1, 3, True), (0.5, 12, True), (0.2, 20, False), (1, 30, False)]
)
def test_a_small_cap_is_not_always_a_fraction(cap, top, is_honest, task_of, history):
    task = task_of(swap={"min: 3, max: 18": f"min: 0, max: {cap}"})
    history["rate"] = np.linspace(0, top, 200)
    if is_honest:
        auf_bench.fit(task, history, "care")
    else:
        with pytest.raises(InputError, match="look like fractions"):
            auf_bench.fit(task, history, "care")


@pytest.mark.parametrize("names", ["[region, paid?]", "[?, region]", "[a?b]"])
def test_the_advice_on_quoting_names_the_question_mark(names, task_of):
    with pytest.raises(InputError, match=r"quotes around.*\?"):
        task_of(swap={"[region, income]": names})


def test_a_list_of_valid_names_is_whole(typed, task, history):
    wide = history.drop(columns="profit").assign(**{f"x{i}": 0 for i in range(60)})
    with pytest.raises(InputError, match=r"x58, x59\.$"):
        typed(wide, task)
