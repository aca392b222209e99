import pytest

from auf_bench import load_benchmark

# Setting a gives y ~ N(a + x, 1). Past practice is uniform, at a mean of 2.
LINE = """\
variables:
  x: uniform(-0.5, 0.5)
  a: uniform(0, 4)
  y: a + x + normal(0, 1)
context: [x]
actions: {{a: {{min: 0, max: 4{action}}}}}
{keys}
"""


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def line(tmp_path):
    """Write NAME.yaml with further keys of the file and of its action, and load it."""

    def build(keys, action="", name="line"):
        text = LINE.format(keys=keys, action=f", {action}" if action else "")
        (tmp_path / f"{name}.yaml").write_text(text)
        return load_benchmark(tmp_path / f"{name}.yaml")

    return build
