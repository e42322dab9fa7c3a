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

UNITS, JOINTS = 28, 8
"""The sizes of the two hidden layers."""
STEPS = 12
"""The first units see one covariate each. With fewer weights to learn, they find a threshold."""
MAX_COLUMNS = 100
RATE = 0.12
SPARSITY, DECAY = 0.6, 1.0
FURTHEST = 5.0
"""In standard deviations."""
# Training rounds to single precision, which is twice as quick.
type Singles = NDArray[np.float32]


@dataclass(frozen=True)
class Inputs:
    """The numeric covariates, their squares and a constant. Squares make a disc a half-space."""

    columns: list[str]
    """Those most correlated with the outcome come first."""
    centre: Floats
    spread: Floats

    @classmethod
    def learn(cls, rows: Rows) -> Inputs:
        table = rows.covariates.select_dtypes("number")
        table = table.loc[:, table.std() > 0]
        standard = ((table - table.mean()) / table.std()).fillna(0).to_numpy(float)
        nearness = np.abs((rows.outcome - rows.outcome.mean()) @ standard)
        table = table.iloc[:, np.argsort(-nearness, kind="stable")[:MAX_COLUMNS]]
        return cls(list(table.columns), table.mean().to_numpy(float), table.std().to_numpy(float))

    def of(self, covariates: pd.DataFrame) -> Floats:
        """A row for each input."""
        values = (covariates[self.columns].to_numpy(np.float64) - self.centre) / self.spread
        values = np.nan_to_num(values.T).clip(-FURTHEST, FURTHEST)
        squares = np.minimum((values**2 - 1) / 2, FURTHEST)
        return np.vstack([values, squares, np.ones(len(covariates))])


@dataclass(frozen=True)
class Network:
    """Two hidden layers, both of which feed the outputs. Each matrix is inputs by units."""

    first: Floats
    second: Floats
    last: Floats

    def outputs(self, inputs: Floats) -> Floats:
        """Two rows: the log-odds of treatment, and a score for the outcome."""

        def layer(weights: Floats, values: Floats) -> Floats:
            return weighted_sum(weights[..., None], values[:, None])

        hidden = np.vstack([inputs[-1], np.tanh(layer(self.first, inputs))])
        return layer(self.last, np.vstack([hidden, np.tanh(layer(self.second, hidden))]))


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
    n_steps, batch_size = (400, 256) if len(rows) < 10_000 else (600, 512)
    if len(rows) < 800:  # Longer training would learn so few rows by heart.
        n_steps, batch_size = len(rows) // 2, 128
    learner = _Learner(len(trained_on), len(inputs), len(rows), rows.binary_outcome, rng)
    for step, batch in enumerate(rng.integers(len(rows), size=(n_steps, batch_size)), 1):
        # The penalty comes in slowly, or it would drop an input before its use is found.
        phase = min(1, 2 * step / n_steps)
        slopes = learner.slopes(table[batch], targets[:, batch], counts[:, None, batch], phase)
        learner.move(slopes, step, RATE * ((1 - step / n_steps) ** 2 + 0.003))
    first, steep, second, steeper, last = (p.astype(np.float64) for p in learner.parameters)
    layers = first * np.exp(steep), second * np.exp(steeper), last[..., :-1]
    return [Network(a.T, b.T, c.T) for a, b, c in zip(*layers, strict=True)]


class _Learner:
    """Adam's method. A unit's steepness is learnt on the log scale, so it can become a step."""

    def __init__(
        self, count: int, n_inputs: int, n_rows: int, binary: bool, rng: np.random.Generator
    ) -> None:
        first = rng.normal(size=(count, UNITS, n_inputs)) / 2
        first[..., :-1] /= np.sqrt(n_inputs)
        self.connected = np.ones((UNITS, n_inputs), np.float32)
        if n_columns := n_inputs // 2:
            own = np.eye(n_inputs - 1)[np.arange(STEPS) % n_columns]
            self.connected[:STEPS, :-1], first[:, :STEPS, :-1] = own, 3 * own
        second = rng.normal(size=(count, JOINTS, 1 + UNITS)) / 3
        # The outputs take a constant, the units and, for the outcome alone, the arm.
        last = rng.normal(size=(count, 2, 2 + UNITS + JOINTS)) / 10
        starts = first, np.zeros((count, UNITS, 1)), second, np.zeros((count, JOINTS, 1)), last
        self.parameters = [values.astype(np.float32) for values in starts]
        self.moments = [(np.zeros_like(p), np.zeros_like(p)) for p in self.parameters]
        self.noise = np.ones((count, 1), np.float32)
        self.n_rows, self.binary = n_rows, binary
        self.sparsity = SPARSITY * (n_inputs / n_rows) ** 0.5

    def slopes(self, x: Singles, y: Singles, counts: Singles, phase: float) -> list[Singles]:
        """Of the negative log-likelihood, with a group penalty on each input's weights."""
        first, steep, second, steeper, last = self.parameters
        hidden = np.ones((len(first), last.shape[2], len(x)), np.float32)
        lower, upper = hidden[:, : 1 + UNITS], hidden[:, 1 + UNITS : -1]
        into_units = np.exp(steep) * first @ x.T
        units = np.tanh(into_units, out=lower[:, 1:])
        into_joints = np.exp(steeper) * second @ lower
        joints = np.tanh(into_joints, out=upper)
        hidden[:, -1], last[:, 0, -1] = y[0], 0
        scores, logistic = last @ hidden, slice(2 if self.binary else 1)
        scores[:, logistic] = 0.5 + 0.5 * np.tanh(scores[:, logistic] / 2)
        errors = scores - y
        if not self.binary:
            squares = np.square(errors[:, 1]).mean(axis=1, keepdims=True)
            self.noise += (squares + 0.02 - self.noise) / 10
            errors[:, 1] /= self.noise
        errors *= counts / len(x)
        back = last.mT @ errors
        at_joints = back[:, 1 + UNITS : -1] * (1 - joints * joints)
        at_units = back[:, 1 : 1 + UNITS] + (np.exp(steeper) * second)[..., 1:].mT @ at_joints
        of_first = (at_units * (1 - units * units)) @ x * np.exp(steep)
        of_second = at_joints @ lower.mT * np.exp(steeper)
        of_steep, of_steeper = (
            (slope * weights).sum(axis=2, keepdims=True)
            for slope, weights in ((of_first, first), (of_second, second))
        )
        sizes = np.sqrt(np.square(first[..., :-1]).sum(axis=1, keepdims=True) + 1e-4)
        of_first[..., :-1] += phase * self.sparsity * first[..., :-1] / (sizes * (1 + 3 * sizes))
        rest = zip(
            (of_steep, of_second, of_steeper, errors @ hidden.mT), self.parameters[1:], strict=True
        )
        of_first *= self.connected
        return [of_first, *(slope + values * (DECAY / self.n_rows) for slope, values in rest)]

    def move(self, slopes: list[Singles], step: int, rate: float) -> None:
        rate *= (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        for values, slope, (mean, square) in zip(
            self.parameters, slopes, self.moments, strict=True
        ):
            mean += (slope - mean) / 10
            square += (slope * slope - square) / 100
            values -= rate * mean / (np.sqrt(square) + 1e-8)
