"""Arithmetic that isn't worth SciPy's import time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def expit(log_odds: Any) -> NDArray[np.float64]:
    # Much more than 700 would overflow.
    chance: NDArray[np.float64] = 1 / (1 + np.exp(np.minimum(-log_odds, 700)))
    return chance
