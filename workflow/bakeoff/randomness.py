"""Random streams that depend on the seed and their purpose, and on nothing else."""

import hashlib
import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


def stream(seed: int, stage: str, variable: str = "") -> np.random.Generator:
    words = (int.from_bytes(hashlib.sha256(w.encode()).digest()[:8]) for w in (stage, variable))
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=tuple(words)))


def seed_global_generators(seed: int, stage: str) -> None:
    """For a user's code, or a library, that draws from them."""
    state = int(stream(seed, stage, "global generators").integers(2**32))
    np.random.seed(state)
    random.seed(state)


@contextmanager
def global_generators_restored() -> Iterator[None]:
    numpys, pythons = np.random.get_state(legacy=False), random.getstate()
    try:
        yield
    finally:
        np.random.set_state(numpys)
        random.setstate(pythons)
