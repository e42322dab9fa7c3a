"""The columns of a regression whose coefficients may differ by arm."""

from dataclasses import dataclass

import numpy as np

from bakeoff.core.rows import Arms, Floats


@dataclass(frozen=True)
class Columns:
    """A basis and, given a treatment, the basis times the centred treatment.

    The second half is never built: within an arm it is a multiple of the first, so sums over the
    rows are taken arm by arm, for a quarter of the work.
    """

    blocks: list[Floats]
    """For each arm, a row for each basis column."""
    members: list[slice]
    """Each arm's rows."""
    factors: Floats
    """For each arm, what multiplies the basis in each half."""

    @classmethod
    def of(cls, basis: Floats, treatment: Arms | None, weights: Floats) -> Columns:
        """The controls must come first."""
        if treatment is None:
            return cls([basis], [slice(None)], np.ones((1, 1)))
        n_controls, share = np.count_nonzero(treatment == 0), np.average(treatment, weights=weights)
        members = [slice(n_controls), slice(n_controls, None)]
        factors = np.array([[1, -share], [1, 1 - share]])
        return cls([basis[:, rows] for rows in members], members, factors)

    def __len__(self) -> int:
        return len(self.factors) * len(self.blocks[0])

    def by_arm(self, coefficients: Floats) -> Floats:
        """The basis's coefficients in each arm."""
        return self.factors @ coefficients.reshape(len(self.factors), -1)

    def scores(self, coefficients: Floats) -> Floats:
        pairs = zip(self.by_arm(coefficients), self.blocks, strict=True)
        return np.concatenate([own @ block for own, block in pairs])

    def moments(self, values: Floats) -> Floats:
        """Each column's sum of products with `values`."""
        sums = [block @ values[rows] for block, rows in zip(self.blocks, self.members, strict=True)]
        return (self.factors.T @ np.array(sums)).ravel()

    def gram(self, weights: Floats) -> Floats:
        """The weighted sum of products of each pair of columns."""
        gram = np.zeros((len(self), len(self)))
        for block, rows, factor in zip(self.blocks, self.members, self.factors, strict=True):
            weighted = block * np.sqrt(weights[rows])
            gram += np.kron(np.outer(factor, factor), weighted @ weighted.T)
        return gram
