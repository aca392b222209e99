"""Random generators derived from names, so that no result depends on the order of work."""

import hashlib
import json

import numpy as np


def rng_for(*axes: str | int) -> np.random.Generator:
    """The generator that belongs to these names and numbers."""
    digest = hashlib.sha256(json.dumps(axes).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest))
