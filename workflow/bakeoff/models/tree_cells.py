"""LightGBM predictions."""

from typing import Any

import numpy as np

from bakeoff.data import Floats


def predict_by_cell(booster: Any, features: Floats) -> Floats:
    return np.asarray(booster.predict(features, num_threads=1), np.float64)
