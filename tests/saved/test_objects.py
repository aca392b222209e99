"""The generic encoder of a fit."""

import json

import numpy as np
import pandas as pd
import pytest

from auf_bench.advice.saved.objects import NotPlainError, decode, encode
from auf_bench.methods.chain.regression.features import Features
from auf_bench.tables.columns import Unit
from auf_bench.tables.dataset import Dataset


def again(value):
    entries, arrays = encode(value)
    return decode(json.loads(json.dumps(entries)), [array.copy() for array in arrays])


def test_values_keep_their_types_and_what_they_share():
    shared = [0.1 + 0.2, -np.inf, 2**70, "\0é", None, True]
    value = {(1, frozenset("ab")): shared, Unit(True): shared, "x": np.float32(0.1), 2.0: {3}}
    found = again(value)
    assert found == value
    assert list(map(type, found)) == list(map(type, value))
    assert type(found["x"]) is np.float32
    assert found[Unit(True)] is found[1, frozenset("ab")]


def test_frames_keep_their_blanks_types_and_index():
    frame = pd.DataFrame({"a": [1.5, np.nan, 2], "b": ["NA", None, ""], "c": [True, False, True]})
    for value in (frame, frame.iloc[[2, 0]], frame[[]], frame[:0], frame.astype(object)[["a"]]):
        pd.testing.assert_frame_equal(again(value), value, check_column_type=False)


def test_arrays_keep_their_layout_and_nothing_of_their_neighbours():
    rng = np.random.default_rng(0)
    whole = rng.normal(size=(6, 7, 8))
    for _ in range(200):
        cuts = tuple(slice(rng.integers(3), None, rng.choice([1, 1, 2, -1])) for _ in range(3))
        view = whole[cuts].transpose(rng.permutation(3))
        view = np.broadcast_to(view[:1], view.shape) if rng.random() < 0.2 else view
        found = again(view)
        assert np.array_equal(found, view)
        assert (found.flags.c_contiguous, found.flags.f_contiguous) == (
            view.flags.c_contiguous,
            view.flags.f_contiguous,
        )
        assert found.sum() == view.sum()
        assert encode(view)[1][0].size == view.size


def test_caches_are_left_out():
    features, data = Features.products([(0, 1)], 2), Dataset(pd.DataFrame({"a": [1.0]}), np.ones(1))
    before = encode([features, data])[0]
    matrix, _ = features.matrix(np.array([[2.0], [3.0]])), data.folds
    assert encode([features, data])[0] == before
    assert again(features).matrix(np.array([[2.0], [3.0]])) == matrix == 6


def test_only_classes_of_a_fit_are_written_or_built():
    with pytest.raises(NotPlainError):
        encode([print])
    for module, name in [
        ("collections", "Counter"),  # not ours
        ("auf_bench.tables.sources", "Path"),  # only imported there
        ("auf_bench.tables.sources", "read_table"),  # no class
        ("auf_bench.api.sources", "ModelSource"),  # no part of a fit
    ]:
        with pytest.raises(NotPlainError):
            decode([("dict", []), ("object", [module, name, [0]])], [])
