"""Random streams that depend on the seed and their purpose, and on nothing else."""

import hashlib

import numpy as np


def stream(seed: int, stage: str, variable: str = "") -> np.random.Generator:
    words = (int.from_bytes(hashlib.sha256(w.encode()).digest()[:8]) for w in (stage, variable))
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=tuple(words)))
