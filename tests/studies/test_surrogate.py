import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from matplotlib.path import Path
from scipy import integrate, stats

from auf_bench.experiments.studies.surrogate import Triangle

CORNERS = [[0, 0], [4, 0], [1.5, 4]]
NOISE = np.random.default_rng(0).standard_normal((40_000, 2))


@settings(derandomize=True, deadline=None, max_examples=25)
@given(arrays(float, (4, 2), elements=st.integers(-3, 3), fill=st.nothing()))
def test_the_chance_and_the_region_match_a_count(points):
    """Whole numbers put the aim on corners and sides too, and the corners in either order."""
    corners, aim = points[:3], points[3]
    assume(abs(np.linalg.det(np.diff(corners, axis=0))) > 0.5)
    triangle = Triangle(corners, np.array([[1.5, 0], [0.5, 1]]))
    outcomes = aim + NOISE @ triangle.root.T
    inside = Path(corners).contains_points(outcomes)
    assert triangle.chance(aim) == pytest.approx(inside.mean(), abs=0.01)
    margins = triangle.region.margins({"y1": outcomes[:, 0], "y2": outcomes[:, 1]})
    np.testing.assert_array_equal((margins > 0).all(axis=1), inside)


def test_the_incentre_of_the_3_4_5_triangle():
    triangle = Triangle(np.array([[0.0, 0], [4, 0], [0, 3]]), np.eye(2))
    np.testing.assert_allclose(triangle.incentre, [1, 1])


def test_with_round_noise_an_equilateral_triangle_is_best_hit_at_its_centre():
    triangle = Triangle(np.array([[-1, 0], [1, 0], [0, 3**0.5]]), 0.5 * np.eye(2))
    for aim in (triangle.best(), triangle.best_for_probit(5)):
        np.testing.assert_allclose(aim, [0, 3**-0.5], atol=2e-3)


def by_slices(y1, y2):
    """Integrate over the second outcome; given it, the first is normal and its range is known."""

    def at(height):
        first = stats.norm(y1 + 0.3 * 1.2 / 0.15 * (height - y2), 1.2 * (1 - 0.3**2) ** 0.5)
        inside = first.cdf(4 - 2.5 * height / 4) - first.cdf(1.5 * height / 4)
        return stats.norm.pdf(height, y2, 0.15) * inside

    return integrate.fixed_quad(at, 0, 4, n=200)[0]


def test_the_centre_loses_and_a_sharp_probit_does_not(conduct):
    rows, summary, figures = conduct(
        "surrogate", corners=CORNERS, noise=[1.2, 0.15], correlation=0.3, etas=[1, 20]
    )
    expected = [by_slices(y1, y2) for y1, y2 in zip(rows["y1"], rows["y2"], strict=True)]
    np.testing.assert_allclose(rows["success"], expected, atol=1e-7)
    centroid, incentre, blunt, sharp, best = expected
    grid = [by_slices(y1, y2) for y1 in np.linspace(1, 3, 9) for y2 in np.linspace(0.1, 1.5, 15)]
    assert best >= max(grid)
    assert max(centroid, incentre) < best - 0.1
    assert blunt < best - 0.05 < best - 0.002 < sharp
    assert summary["loss"].iloc[0] == pytest.approx(best - centroid, abs=5e-4)
    assert figures == ["surrogate.pdf", "surrogate.png"]
