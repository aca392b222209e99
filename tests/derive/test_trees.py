import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax

from auf_bench.benchmarks.derive.boosting import Bins, boost, forests_of
from auf_bench.models.trees import Forest, Tree


@pytest.mark.parametrize("levels", [0, 2, 4])
@pytest.mark.parametrize("rows", [25, 1500])
def test_forests_predict_what_scikit_learn_does(levels, rows):
    rng = np.random.default_rng(0)
    x, fresh = rng.normal(size=(rows, 4)), 2 * rng.normal(size=(500, 4))
    x[:, 2], x[:, 3] = x[:, 2] > 0, 7
    y = np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2] + rng.normal(0, 0.3, rows)
    target = np.argsort(np.argsort(y)) * levels // rows if levels else y
    bins = Bins.of(x)
    model = boost(bins.codes, target, 20)
    fresh[: len(bins.cuts[0]), 0] = bins.cuts[0]
    codes = np.column_stack(
        [np.searchsorted(c, f) for c, f in zip(bins.cuts, fresh.T, strict=True)]
    )
    scores = np.column_stack([forest([*fresh.T]) for forest in forests_of(model, bins)])
    if not levels:
        np.testing.assert_allclose(scores[:, 0], model.predict(codes), atol=2e-4)
        return
    scores = np.hstack([0 * scores, scores]) if levels == 2 else scores
    np.testing.assert_allclose(softmax(scores, axis=1), model.predict_proba(codes), atol=2e-4)


def walk(tree, point):
    node = 0
    while node < 7:
        node = 2 * node + 1 + (point[tree.features[node]] > tree.cuts[node])
    return tree.leaves[node - 7]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.lists(st.lists(st.booleans(), max_size=3), min_size=1, max_size=9),
    st.integers(0, 20),
    st.integers(0, 99),
)
def test_any_broadcast_gives_exactly_what_walking_the_trees_gives(varies, count, seed):
    rng = np.random.default_rng(seed)
    shapes = [[(2, 3, 4)[i - len(v)] if b else 1 for i, b in enumerate(v)] for v in varies]
    features = [np.asarray(rng.integers(0, 5, shape), dtype=float) for shape in shapes]
    trees = [
        Tree(
            features=rng.choice(rng.integers(len(shapes), size=3), 7).tolist(),
            cuts=rng.integers(0, 5, 7).tolist(),
            leaves=rng.integers(-999, 999, 8).tolist(),
        )
        for _ in range(count)
    ]
    forest = Forest(kind="forest", intercept=3.0, step=0.5, trees=trees)
    points = np.stack([np.broadcast_to(x, (2, 3, 4)).ravel() for x in features], axis=1)
    expected = [3 + 0.5 * sum(walk(tree, point) for tree in trees) for point in points]
    assert np.broadcast_to(forest(features), (2, 3, 4)).ravel().tolist() == expected
