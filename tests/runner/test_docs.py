"""The examples in the docs are valid, and the plug-in is worth having as an example."""

import re
import runpy
from pathlib import Path

from auf_bench import load_benchmark, load_task
from auf_bench.experiments.runner.scenario import Scenario
from auf_bench.methods.no_action import Passive
from auf_bench.problem.decisions import checked

DOCS = Path(__file__).resolve().parents[2] / "docs"


def example(page, language):
    text = (DOCS / page).read_text(encoding="utf-8")
    return re.search(f"```{language}\n(.*?)```", text, re.DOTALL)[1]


def test_the_example_experiment(project):
    project.write("e.yaml", example("experiments.md", "yaml"))
    assert f"{(6 * 2 + 1) * (20 + 20 + 10)} cells" in project.run("--dry-run").out


def test_the_example_plugin_beats_doing_nothing(project):
    project.write("nearest.py", example("plugins.md", "python"))
    project.write("e.yaml", example("plugins.md", "yaml"))
    assert "nearest[neighbours=10]" in project.run("--dry-run").out
    scenario = Scenario(load_benchmark("bank"), 0, contexts=50, draws=200)
    task, contexts = scenario.benchmark.task, scenario.contexts
    method = runpy.run_path(project.folder / "nearest.py")["Nearest"]()
    answer = method.fit(task, scenario.rows(500), None).decide(contexts)
    success = scenario.worlds.score(checked(answer, task, contexts, trusted=False).actions)
    assert success.mean() > scenario.no_action.mean()


def test_the_examples_of_stages(project):
    text = (DOCS / "stages.md").read_text(encoding="utf-8")
    for index, keys in enumerate(re.findall("```yaml\n(.*?)```", text, re.DOTALL)):
        project.write(f"{index}.yaml", keys)
        assert load_task(project.folder / f"{index}.yaml").is_staged
    project.write("imitate.py", example("stages.md", "python"))
    scenario = Scenario(load_benchmark("titration"), 0, contexts=50, draws=20)
    task, play = scenario.benchmark.task, scenario.episodes.play
    method = runpy.run_path(project.folder / "imitate.py")["Imitate"]()
    played = play(method.fit(task, scenario.rows(1000), None), trusted=False)
    assert played.means.chance.mean() > 2 * play(Passive(task)).means.chance.mean()
