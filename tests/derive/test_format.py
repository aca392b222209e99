import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.special import ndtr

from auf_bench.benchmarks.loading import load_benchmark
from auf_bench.errors import InputError
from auf_bench.models.forward import forward

FIXTURE = Path(__file__).parent / "format1"
FORMULAS = FIXTURE.with_name("format2")


def _copy_damaged(fixture, folder, old, new):
    shutil.copytree(fixture, folder, dirs_exist_ok=True)
    path = folder / "tiny.fitted.json"
    path.write_text(path.read_text().replace(old, new))


def test_format_version_1_gives_its_pinned_samples():
    """The values follow from the file by hand. For the last: 2 × (4.5 - 1.875 × 1.04) = 5.1."""
    benchmark = pickle.loads(pickle.dumps(load_benchmark(FIXTURE / "tiny.yaml")))
    uniforms = np.array(
        [[0.1, 0.24, 0.26, 0.9], ndtr([-2, 1, -1.25, 1.5]), ndtr([0, 1, -0.4, -1.04])]
    )
    values = forward(benchmark.mechanisms, {}, benchmark.split_noise(uniforms))
    assert values["group"].tolist() == ["a", "a", "b", "b"]
    np.testing.assert_allclose(values["dose"], [0, 2, 0.75, 3])
    assert values["response"].tolist() == [4.0, 9.0, 2.1, 5.1]


def test_format_version_2_gives_its_pinned_samples():
    """ratio = 1 + 2 dose / max(size, 0.1), and response = √ratio × exp(z)."""
    benchmark = pickle.loads(pickle.dumps(load_benchmark(FORMULAS / "tiny.yaml")))
    known = {"size": np.array([2.0, 1.0, 0.0]), "dose": np.array([3.0, 4.0, 1.2])}
    values = forward(benchmark.mechanisms, known, benchmark.split_noise(ndtr([[0, 1, 0]] * 4)))
    assert values["ratio"].tolist() == [4.0, 9.0, 25.0]
    assert values["response"].tolist() == [2.0, 8.155, 5.0]


def test_extreme_noise_gives_finite_values():
    benchmark = load_benchmark(FIXTURE / "tiny.yaml")
    values = forward(benchmark.mechanisms, {}, benchmark.split_noise(np.tile([0.0, 1.0], (3, 1))))
    assert values["response"].tolist() == [-6.0, 20.0]


def test_sampling_needs_no_scikit_learn():
    code = (
        "import sys; sys.modules['sklearn'] = None; import auf_bench, numpy;"
        "print(auf_bench.load_benchmark('nhanes').sample(5, numpy.random.default_rng(0)).shape)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "(5, 17)"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format_version": 1', '"format_version": 3', "version 3.*up to 2. Upgrade"),
        ('"format_version": 1', '"format_version": 0', "not a file that `auf-bench derive` wrote"),
        ('"format_version": 1,', "", "not a file that `auf-bench derive` wrote"),
        ("\n}}", "", "cut short"),
        ('"weights": [0, 1]', '"weights": [0]', "dose: the scores do not fit"),
        ("[2, 0, 1, 2", "[3, 0, 1, 2", "response: the scores do not fit"),
        ("5, 6, 7]", "5, 6]", "leaves: must be at least 8 long"),
        ('"step": 0.5', '"step": NaN', "step: must be"),
        ("[0, 3, 9]", "[0, 9, 3]", "must not fall"),
        ("[-8, 0, 8]", "[-8, 8]", "differ in length"),
        ('"levels": ["a", "b"]', '"levels": ["a"]', "each level needs one score"),
        ('"levels": ["a", "b"]', '"levels": ["a", "c"]', "unknown fitted level of group 'c'"),
        ('"levels": ["a", "b"]', '"levels": [1, 2]', "fitted with the texts a, b for group"),
        ('"kind": "forest"', '"kind": "pickle"', "pickle"),
    ],
)
def test_a_damaged_generator_is_refused(tmp_path, old, new, message):
    _copy_damaged(FIXTURE, tmp_path, old, new)
    with pytest.raises(InputError, match=message):
        load_benchmark(tmp_path / "tiny.yaml")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"feature": 1', '"feature": 2', "ratio: the scores do not fit"),
        ('"weights": [2]', '"weights": [2, 3]', "ratio: the scores do not fit"),
        ('"floor": 0.1', '"floor": 0', "`floor` must be above 0"),
    ],
)
def test_a_damaged_formula_is_refused(tmp_path, old, new, message):
    _copy_damaged(FORMULAS, tmp_path, old, new)
    with pytest.raises(InputError, match=message):
        load_benchmark(tmp_path / "tiny.yaml")


def test_a_missing_generator_is_named(tmp_path):
    shutil.copy(FIXTURE / "tiny.yaml", tmp_path)
    with pytest.raises(InputError, match=r"tiny.yaml:2: .*cannot read .*tiny.fitted.json"):
        load_benchmark(tmp_path / "tiny.yaml")
