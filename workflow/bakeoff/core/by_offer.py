"""Values for each row and offer: effects, gains and policies.

They are vectors where there is one offer, and tables of rows by offers where there are several.
"""

from collections.abc import Sequence

import numpy as np

from bakeoff.core.rows import Floats


def as_table(values: Floats) -> Floats:
    """Rows by offers, even if there is only one."""
    return values[:, None] if values.ndim == 1 else values


def squeezed(table: Floats) -> Floats:
    """The reverse of `as_table`."""
    return table[:, 0] if table.shape[1] == 1 else table


def side_by_side(by_offer: Sequence[Floats]) -> Floats:
    return by_offer[0] if len(by_offer) == 1 else np.array(by_offer).T


def over_offers(values: Floats) -> Floats:
    """Each row's sum."""
    return values if values.ndim == 1 else np.einsum("ij->i", values)


def repeated(by_offer: Sequence[float] | Floats | float, n_rows: int) -> Floats:
    """The same values for every row."""
    return squeezed(np.tile(np.asarray(by_offer, np.float64), (n_rows, 1)))
