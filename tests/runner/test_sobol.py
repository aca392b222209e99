import numpy as np

from auf_bench.numerics.sobol import even_uniforms


def test_the_points_are_those_behind_the_published_results():
    points = even_uniforms(2, 2, np.random.default_rng(0))
    assert points.tolist() == [
        [0.5250579244457185, 0.03442822443321347],
        [0.3350045490078628, 0.7146712667308748],
    ]
