import pandas as pd
import pytest

from auf_bench.display.style import styled
from auf_bench.experiments.studies.base import build_study

# Once a is set, y is normal with mean -x - 0.4 a and variance 0.4² + 0.3² = 0.5², so every truth
# has a closed form. u confounds a, and all but hides its effect.
GAUSSIAN = """
variables:
  x: uniform(-0.5, 0.5)
  u: normal(0, 0.4)
  a: u + normal(0, 0.5)
  y: u - x - 0.4 * a + normal(0, 0.3)
context: [x]
actions: {a: {min: -1, max: 1}}
goal: [GOAL]
"""


@pytest.fixture(scope="session")
def gaussian(tmp_path_factory):
    """The path of the Gaussian benchmark with a given goal."""

    def write(goal):
        path = tmp_path_factory.mktemp("benchmark") / "gaussian.yaml"
        path.write_text(GAUSSIAN.replace("GOAL", goal))
        return str(path)

    return write


@pytest.fixture(scope="session")
def conduct(tmp_path_factory):
    """Compute and present a study: its rows, its summary, and the names of its figures."""

    def run(name, **settings):
        study, figures = build_study(name, settings), tmp_path_factory.mktemp("figures")
        rows = pd.concat([study.compute(part) for part in study.parts()], ignore_index=True)
        with styled():
            summary = study.present(rows, figures)
        return rows, summary, sorted(path.name for path in figures.iterdir())

    return run
