"""Small neural networks of both treatment and outcome, for what runs across the covariates' axes.

Trees need many splits to follow a slanted or curved boundary. Given a network's two outputs as
covariates, they need one.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

from bakeoff.core.rows import Floats, Rows, weights_of
from bakeoff.models.precision import weighted_sum

UNITS, MAX_COLUMNS = 8, 100
RATE = 0.1
SPARSITY, DECAY = 0.3, 0.3
FURTHEST = 5.0
"""In standard deviations."""
# Training rounds to single precision, which is twice as quick.
type Singles = NDArray[np.float32]


@dataclass(frozen=True)
class Inputs:
    """The numeric covariates, their squares and a constant. Squares make a disc a half-space."""

    columns: list[str]
    centre: Floats
    spread: Floats

    @classmethod
    def learn(cls, rows: Rows) -> Inputs:
        table = rows.covariates.select_dtypes("number")
        table = table.loc[:, table.std() > 0]
        if table.shape[1] > MAX_COLUMNS:
            nearest = table.corrwith(pd.Series(rows.outcome)).abs().nlargest(MAX_COLUMNS)
            table = table[sorted(nearest.index)]
        return cls(list(table.columns), table.mean().to_numpy(float), table.std().to_numpy(float))

    def of(self, covariates: pd.DataFrame) -> Floats:
        """A row for each input."""
        values = (covariates[self.columns].to_numpy(np.float64) - self.centre) / self.spread
        values = np.nan_to_num(values.T).clip(-FURTHEST, FURTHEST)
        squares = np.minimum((values**2 - 1) / 2, FURTHEST)
        return np.vstack([values, squares, np.ones(len(covariates))])


@dataclass(frozen=True)
class Network:
    """It has one hidden layer."""

    first: Floats
    """Inputs by units."""
    second: Floats
    """Units, and then a constant, by outputs."""

    def outputs(self, inputs: Floats) -> Floats:
        """Two rows: the log-odds of treatment, and a score for the outcome."""
        hidden = np.tanh(weighted_sum(self.first[..., None], inputs[:, None]))
        totals = weighted_sum(self.second[:-1, :, None], hidden[:, None])
        return np.asarray(totals + self.second[-1, :, None])


def fit_networks(
    inputs: Floats, rows: Rows, trained_on: NDArray[np.bool_], rng: np.random.Generator
) -> list[Network]:
    """A network for each row of `trained_on`, which masks `rows`. They learn side by side."""
    outcome = rows.outcome
    if not rows.binary_outcome:
        outcome = ((outcome - outcome.mean()) / (outcome.std() or 1)).clip(-FURTHEST, FURTHEST)
    weights = trained_on * weights_of(rows) / weights_of(rows).mean()
    table, targets, counts = (
        np.array(values, np.float32, order="C")
        for values in (inputs.T, [rows.observed.arm, outcome], weights)
    )
    n_steps, batch_size = (300, 256) if len(rows) < 10_000 else (600, 512)
    learner = _Learner(len(trained_on), len(inputs), len(rows), rows.binary_outcome, rng)
    for step, batch in enumerate(rng.integers(len(rows), size=(n_steps, batch_size)), 1):
        # The penalty comes in slowly, or it would drop an input before its use is found.
        phase = min(1, 2 * step / n_steps)
        slopes = learner.slopes(table[batch], targets[:, batch], counts[:, None, batch], phase)
        learner.move(slopes, step, RATE * ((1 - step / n_steps) ** 2 + 0.003))
    first, steepness, second = (values.astype(np.float64) for values in learner.parameters)
    return [
        Network(a.T, b.T) for a, b in zip(first * np.exp(steepness), second[..., :-1], strict=True)
    ]


class _Learner:
    """Adam's method. A unit's steepness is learnt on the log scale, so it can become a step."""

    def __init__(
        self, count: int, n_inputs: int, n_rows: int, binary: bool, rng: np.random.Generator
    ) -> None:
        first = rng.normal(size=(count, UNITS, n_inputs)) / 2
        first[..., :-1] /= np.sqrt(n_inputs)
        # The outputs take the units, a constant and, for the outcome alone, the arm.
        second = rng.normal(size=(count, 2, UNITS + 2)) / 10
        self.parameters = [
            p.astype(np.float32) for p in (first, np.zeros((count, UNITS, 1)), second)
        ]
        self.moments = [(np.zeros_like(p), np.zeros_like(p)) for p in self.parameters]
        self.noise = np.ones((count, 1), np.float32)
        self.n_rows, self.binary = n_rows, binary
        self.sparsity = SPARSITY * (n_inputs / n_rows) ** 0.5

    def slopes(self, x: Singles, y: Singles, counts: Singles, phase: float) -> list[Singles]:
        """Of the negative log-likelihood, with a group penalty on each input's weights."""
        first, steepness, second = self.parameters
        raw, gain = first @ x.T, np.exp(steepness)
        hidden = np.ones((len(first), UNITS + 2, len(x)), np.float32)
        units = np.tanh(raw * gain, out=hidden[:, :UNITS])
        hidden[:, -1], second[:, 0, -1] = y[0], 0
        scores, logistic = second @ hidden, slice(2 if self.binary else 1)
        scores[:, logistic] = 0.5 + 0.5 * np.tanh(scores[:, logistic] / 2)
        errors = scores - y
        if not self.binary:
            squares = np.square(errors[:, 1]).mean(axis=1, keepdims=True)
            self.noise += (squares + 0.02 - self.noise) / 10
            errors[:, 1] /= self.noise
        errors *= counts / len(x)
        back = (second[..., :UNITS].mT @ errors) * (1 - units * units) * gain
        of_first = back @ x
        sizes = np.sqrt(np.square(first[..., :-1]).sum(axis=1, keepdims=True) + 1e-4)
        of_first[..., :-1] += phase * self.sparsity * first[..., :-1] / (sizes * (1 + 3 * sizes))
        return [
            of_first,
            (back * raw).sum(axis=2, keepdims=True) + steepness * (DECAY / self.n_rows),
            errors @ hidden.mT + second * (DECAY / self.n_rows),
        ]

    def move(self, slopes: list[Singles], step: int, rate: float) -> None:
        rate *= (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        for values, slope, (mean, square) in zip(
            self.parameters, slopes, self.moments, strict=True
        ):
            mean += (slope - mean) / 10
            square += (slope * slope - square) / 100
            values -= rate * mean / (np.sqrt(square) + 1e-8)
