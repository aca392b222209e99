import pytest


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def constrained(task_of):
    """A task on the context x and the outcome y. Letters stand for actions from 0 to 10."""

    def build(actions, *constraints, extra=""):
        if isinstance(actions, str):
            actions = dict.fromkeys(actions, "min: 0, max: 10")
        lines = [f"  {name}: {{{entry}}}" for name, entry in actions.items()]
        lines += ["constraints:", *(f"  - {rule}" for rule in constraints)] * bool(constraints)
        head = "context: [x]\ngoal: y >= 2\nconfounders: []\nactions:\n"
        return task_of(head + "\n".join(lines) + f"\n{extra}")

    return build
