"""What the command shows before any work."""

import os
import re
import tomllib
from pathlib import Path

from auf_bench.cli import commands
from auf_bench.cli.commands.experiments import BY_NAME
from auf_bench.cli.main import COMMANDS


def test_the_version_is_the_projects(cli):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert cli("--version") == (0, f"auf-bench {project['version']}\n", "")


def test_help_lists_every_command_in_order_and_each_has_its_own(cli):
    modules = {path.stem for path in Path(commands.__file__).parent.glob("[!_]*.py")}
    modules = modules - {"experiments"} | BY_NAME.keys()
    listed = re.findall(r"^\W (\w+)  ", cli("--help").out, re.MULTILINE)
    assert (tuple(listed), set(listed)) == (COMMANDS, modules)
    assert listed.index("run") < listed.index("report") < listed.index("check")
    assert [cli(name, "--help").status for name in COMMANDS] == [0] * len(COMMANDS)


def test_apples_accelerate_is_limited_unless_the_user_chose(cli, monkeypatch):
    monkeypatch.setenv("VECLIB_MAXIMUM_THREADS", "4")
    cli("--version")
    assert os.environ.pop("VECLIB_MAXIMUM_THREADS") == "4"
    cli("--version")
    assert os.environ["VECLIB_MAXIMUM_THREADS"] == "1"
