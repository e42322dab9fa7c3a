"""Finding the columns of a regression that earlier ones already span."""

import numpy as np

from bakeoff.core.rows import Floats, Mask


def independent(matrix: Floats, tolerance: float) -> Mask:
    """Which columns keep over `tolerance` of their norm once earlier ones are projected out.

    The answer is the same for any matrix with the same sums of products, such as a QR factor.
    """
    kept, basis = np.zeros(matrix.shape[1], bool), np.empty(matrix.shape[::-1])
    for i, column in enumerate(matrix.T):
        earlier, rest = basis[: np.count_nonzero(kept)], column
        for _ in range(2):  # The second pass removes the rounding of the first.
            rest = rest - (earlier @ rest) @ earlier
        if (length := np.linalg.norm(rest)) > tolerance * np.linalg.norm(column):
            basis[len(earlier)], kept[i] = rest / length, True
    return kept
