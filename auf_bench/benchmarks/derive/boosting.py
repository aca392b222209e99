"""scikit-learn's gradient boosting, turned into forests of our own."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from auf_bench.arrays import Array
from auf_bench.benchmarks.derive.quantiles import SMALLEST_GROUP, knots, tidy
from auf_bench.models.trees import DEPTH, LARGEST_LEAF, LEAVES, SPLITS, Forest, Tree

_MOST_CUTS = 254


@dataclass(frozen=True)
class Bins:
    """Features (n, width) as bin numbers. The cuts lie between groups of rows, never on a row."""

    cuts: list[Array]
    codes: Array

    @classmethod
    def of(cls, features: Array) -> "Bins":
        cuts = []
        for column in features.T:
            means = np.unique(knots(column)[1])
            middles = np.unique(tidy((means[1:] + means[:-1]) / 2, float(column.std()) * 10))
            cuts.append(middles[:: len(middles) // _MOST_CUTS + 1])
        codes = [np.searchsorted(c, column) for c, column in zip(cuts, features.T, strict=True)]
        return cls(cuts, np.column_stack(codes).astype(float))


def boost(codes: Array, target: Array, rounds: int) -> Any:
    """A classifier for a target of integers, or else a regressor."""
    is_class = target.dtype.kind == "i"
    return (HistGradientBoostingClassifier if is_class else HistGradientBoostingRegressor)(
        max_iter=rounds,
        max_depth=DEPTH,
        min_samples_leaf=int(np.clip(len(target) // 100, SMALLEST_GROUP, 100)),
        l2_regularization=1.0,
        early_stopping=False,
        random_state=0,
    ).fit(codes, target)


def forests_of(model: Any, bins: Bins) -> list[Forest]:
    """One forest for each of the model's raw scores, on unbinned features.

    scikit-learn has no public view of these trees, so the tests compare with its predictions.
    """
    forests = []
    rounds = zip(*model._predictors, strict=True)
    for intercept, predictors in zip(np.ravel(model._baseline_prediction), rounds, strict=True):
        tables = [predictor.nodes for predictor in predictors]
        intercept += sum(nodes["value"][0] for nodes in tables if len(nodes) == 1)
        split = [nodes for nodes in tables if len(nodes) > 1]
        largest = max((np.abs(t["value"][t["is_leaf"] == 1]).max() for t in split), default=0.0)
        step = float(largest / LARGEST_LEAF) or 1.0
        trees = [_complete_tree(nodes, bins, step) for nodes in split]
        forests.append(Forest(kind="forest", intercept=float(intercept), step=step, trees=trees))
    return forests


def _complete_tree(nodes: Array, bins: Bins, step: float) -> Tree:
    """An early leaf becomes a repeat of the root's split, with itself on each side."""
    places, features, cuts = [0], [], []
    for position in range(SPLITS):
        node = nodes[places[position]]
        places += [places[position]] * 2 if node["is_leaf"] else [node["left"], node["right"]]
        split = nodes[0] if node["is_leaf"] else node
        features.append(feature := int(split["feature_idx"]))
        cuts.append(float(bins.cuts[feature][int(split["num_threshold"])]))
    leaves = [round(nodes["value"][place] / step) for place in places[-LEAVES:]]
    return Tree(features=features, cuts=cuts, leaves=leaves)
