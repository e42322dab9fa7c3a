"""Random campaigns with a known truth, on real covariates and simulated ones."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from bakeoff.core.rows import Rows
from bakeoff.policy.decision import Decision

NEW_ROWS = 10_000
ROWS = {2_000: 0.25, 5_000: 0.3, 12_000: 0.27, 30_000: 0.13, 100_000: 0.05}
WIDTHS = {5: 0.2, 10: 0.3, 20: 0.25, 50: 0.15, 100: 0.1}
# The SD of the effects, in standard errors of the average effect.
BANDS = {"none": (0, 0), "weak": (1.5, 3.5), "moderate": (3.5, 8), "strong": (8, 25)}
REAL = {
    "hillstrom/hillstrom.csv": "recency history mens womens zip_code newbie channel",
    "pension/sipp1991.csv": "age inc fsize educ db marr twoearn pira hown",
    "voting/social_pressure.csv.gz": "sex yob g2000 g2002 p2000 p2002 p2004 hh_size p2004_mean",
}


def mixed_covariates(n: int, width: int, rng: np.random.Generator) -> pd.DataFrame:
    """Correlated normal, skewed, count, binary and categorical columns."""
    latent = rng.normal(size=(n, 4)) @ rng.normal(0, 0.35, (4, width)) + rng.normal(size=(n, width))
    kinds = [
        lambda x: x,
        lambda x: np.exp(0.7 * x),
        lambda x: rng.poisson(np.exp(0.5 + 0.5 * x)).astype(float),
        lambda x: (x > rng.uniform(-0.5, 1)).astype(float),
        lambda x: np.round(np.tanh(x), 1),
        lambda x: pd.Categorical(rng.permutation(list("abcdef"))[np.digitize(x, np.arange(-2, 3))]),
    ]
    return pd.DataFrame({f"x{i:02}": kinds[i % 6](x) for i, x in enumerate(latent.T)})


def standard(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / values.std()


def random_function(table: pd.DataFrame, n_terms: int, rng: np.random.Generator) -> np.ndarray:
    """A sum of lines, steps, kinks, waves and squares, alone or in products of two or three."""

    def factor() -> np.ndarray:
        column = table.iloc[:, rng.integers(table.shape[1])]
        if column.dtype == "category":
            return rng.normal(size=6)[column.cat.codes]
        x = standard(column.to_numpy()).clip(-3, 3)
        cut = min(np.quantile(x, rng.uniform(0.2, 0.8)), x.max() - 0.5)
        return [x, 2.0 * (x > cut), np.maximum(x - cut, 0), np.sin(2 * x), x**2 / 2][
            rng.integers(5)
        ]

    orders = rng.choice([1, 2, 3], n_terms, p=[0.55, 0.35, 0.1])
    return standard(sum(rng.normal() * np.prod([factor() for _ in range(k)], 0) for k in orders))


@dataclass(frozen=True)
class World:
    band: str
    outcome: str
    randomised: bool
    past: pd.DataFrame
    """The covariates, then `z` and `y`."""
    new: pd.DataFrame
    effect: np.ndarray
    """Of each new row."""
    decision: Decision

    def value(self, policy):
        return float(np.mean(policy * self.decision.net_gain(self.effect)))

    def regret(self, policy):
        """The share forgone of what the best policy gains over a coin."""
        best = self.value(self.decision.policy(self.effect))
        return (best - self.value(policy)) / (best - self.value(self.decision.budget / 2))


def world(number, n=None, spare=0, widths=WIDTHS):
    """The effects are scaled for a file of `n` rows. `past` has `spare` rows more."""
    rng, band = np.random.default_rng([16, number]), list(BANDS)[number % 4]
    n, outcome = n or pick(ROWS, rng), ("binary", "zero-heavy", "continuous")[number % 3]
    table = covariates(n + spare + NEW_ROWS, widths, rng)
    level = random_function(table, rng.integers(2, 10), rng).clip(-3, 3)
    randomised = bool(rng.random() < 0.65)
    chance = np.full(len(table), rng.choice([0.5, 0.5, 0.5, 2 / 3, 0.85, 0.25]))
    if not randomised:
        lean = standard(level + random_function(table, 3, rng))
        chance = 0.1 + 0.8 * expit(rng.uniform(0.4, 1.2) * lean)
    z = rng.random(len(table)) < chance

    control, scale, respond = OUTCOMES[outcome](level, rng)
    noise = np.std(respond(np.zeros(len(table)))[0] - control)
    error = noise * np.sqrt(np.mean(1 / (chance * (1 - chance))) / n)
    if band == "none":
        wanted = np.full(len(table), error * rng.uniform(2, 8))
    else:
        wanted = effect_shape(table, level, scale, rng) * error * rng.uniform(*BANDS[band])
    treated, effect = respond(wanted)
    y = np.where(z, treated, respond(np.zeros(len(table)))[0])

    margin = effect.std() * rng.uniform(-0.7, 0.7)
    if band == "none":
        margin = error * rng.choice([-1, 1]) * rng.uniform(0.5, 3)
    budget = rng.choice([1, 1, 1, 0.1, 0.2, 0.4])
    # A budget matters most where treatment is cheap.
    cost = max(effect.mean() + margin, 0) * (rng.choice([0, 0.5, 1]) if budget < 1 else 1)
    n += spare
    past, new = table[:n].assign(z=z[:n].astype(int), y=y[:n]), table[n:].reset_index(drop=True)
    decision = Decision(cost=float(cost), budget=float(budget))
    return World(band, outcome, randomised, past, new, effect[n:], decision)


@dataclass(frozen=True)
class OffersWorld(World):
    """`z` counts the arms from 0, and `effect` has a column for each offer."""

    def value(self, policy):
        return float(np.mean(np.sum(policy * self.decision.net_gain(self.effect), axis=1)))

    def regret(self, policy):
        """The share forgone of what the best policy gains over an arm drawn by lot."""
        n_offers = self.effect.shape[1]
        by_lot = self.decision.lotteries()[:n_offers].sum(axis=0) / (n_offers + 1)
        best = self.value(self.decision.policy(self.effect))
        return (best - self.value(policy)) / (best - self.value(by_lot))


def offers_world(number, n_offers=None, n=None, spare=0, widths=(5, 10, 20)):
    """Three to six arms. The offers' effects share a shape to any degree, from none to all."""
    rng, band = np.random.default_rng([17, number]), list(BANDS)[number % 4]
    n_offers, outcome = n_offers or 2 + number // 4 % 4, list(OUTCOMES)[number % 3]
    per_arm = int(rng.choice([800, 1_500, 3_000]))
    n = n or (n_offers + 1) * per_arm
    table = mixed_covariates(n + spare + NEW_ROWS, int(rng.choice(widths)), rng)
    level = random_function(table, rng.integers(2, 10), rng).clip(-3, 3)
    randomised, odds = bool(rng.random() < 0.7), np.ones((len(table), n_offers + 1))
    odds[:, 0] = rng.choice([1, 1, 2])
    for arm in range(1, n_offers + 1) if not randomised else ():
        odds[:, arm] = 0.4 + 1.2 * expit(standard(level + random_function(table, 3, rng)))
    chances = odds / odds.sum(axis=1, keepdims=True)
    z = (rng.random((len(table), 1)) > chances.cumsum(axis=1)[:, :-1]).sum(axis=1)

    control, scale, respond = OUTCOMES[outcome](level, rng)
    outcomes = [respond(np.zeros(len(table)))[0]]
    error = np.std(outcomes[0] - control) * np.sqrt(np.mean(1 / chances[:, :2]) * 2 / n)
    common, shared, effects = effect_shape(table, level, scale, rng), rng.random(), []
    size = error * (rng.uniform(2, 8) if band == "none" else rng.uniform(*BANDS[band]))
    for _ in range(n_offers):
        shape = shared * common + (1 - shared) * effect_shape(table, level, scale, rng)
        shape = np.ones(len(table)) if band == "none" else shape / shape.std()
        treated, effect = respond(shape * size * rng.uniform(0.4, 1.4))
        outcomes, effects = [*outcomes, treated], [*effects, effect]
    effect = np.column_stack(effects)
    cost = np.maximum(effect.mean(axis=0), error) * rng.uniform(0.3, 1.3, n_offers)
    spend = float(rng.choice([np.inf, 0.15, 0.4]) * cost.mean())
    names = tuple(map(str, range(1, n_offers + 1)))
    decision = Decision(cost=cost, budget=float(rng.choice([1, 1, 0.3])), spend=spend, offers=names)
    n += spare
    past = table[:n].assign(z=z[:n], y=np.choose(z, outcomes)[:n])
    new = table[n:].reset_index(drop=True)
    return OffersWorld(band, outcome, randomised, past, new, effect[n:], decision)


def as_rows(campaign, table):
    arm, names = table["z"].to_numpy(np.int8), ("0", *campaign.decision.offers)
    shares = np.bincount(campaign.past["z"]) / len(campaign.past)
    chances = np.tile(shares, (len(arm), 1)) if campaign.randomised else None
    covariates, binary = table[campaign.new.columns], campaign.outcome == "binary"
    given = covariates.reset_index(drop=True), table["y"].to_numpy(float), binary, arm, "z"
    return Rows(*given, chances=chances, arm_names=names)


def pick(chances, rng):
    return int(rng.choice(list(chances), p=list(chances.values())))


def covariates(n, widths, rng):
    if rng.random() < 0.6:
        return mixed_covariates(n, pick(widths, rng), rng)
    name = rng.choice(list(REAL))
    table = pd.read_csv(Path(os.environ["BAKEOFF_REFERENCE_DATA"], name))[REAL[name].split()]
    table = table.sample(n, replace=n > len(table), random_state=rng, ignore_index=True)
    kinds = {name: float if own.dtype.kind in "if" else "category" for name, own in table.items()}
    return table.astype(kinds).sort_index(axis=1)


def effect_shape(table, level, scale, rng):
    """With an SD of 1. It may follow the outcome's level, or be in proportion to its scale."""
    numbers = table.select_dtypes("number").apply(standard).clip(-3, 3).to_numpy()
    lines = numbers @ rng.normal(size=numbers.shape[1])
    varying = lines if rng.random() < 0.2 else random_function(table, rng.integers(1, 6), rng)
    varying = standard(standard(varying) + rng.choice([0, 0, 0.7, -0.7]) * level).clip(-4, 4)
    shape = (rng.uniform(0.3, 2.5) + varying) * (scale if rng.random() < 0.5 else 1)
    return shape / shape.std()


# Each gives the mean under control, what an effect may be in proportion to, and a function from
# wanted effects to outcomes and the effects that they truly have.


def rate(level, low, high, rng):
    typical = np.exp(rng.uniform(np.log(low), np.log(high)))
    return expit(logit(typical) + rng.uniform(0.3, 1) * level)


def binary(level, rng):
    control = rate(level, 0.015, 0.4, rng)

    def respond(wanted):
        chance = (control + wanted).clip(0.1 * control, 0.995)
        return 1.0 * (rng.random(len(level)) < chance), chance - control

    return control, control * (1 - control), respond


def zero_heavy(level, rng):
    buys, spread = rate(level, 0.02, 0.3, rng), rng.uniform(0.5, 1.2)
    amount = 50 * np.exp(rng.uniform(0, 0.4) * (level + rng.choice([-1, 1]) * np.sin(level)))
    control, by_buying = buys * amount, rng.choice([1, 1, 0.5, 0])

    def respond(wanted):
        mean = np.maximum(control + wanted, 0.1 * control)
        chance = np.minimum(buys * (mean / control) ** by_buying, 0.995)
        spend = mean / chance * rng.lognormal(-(spread**2) / 2, spread, len(level))
        return (spend * (rng.random(len(level)) < chance)).round(2), mean - control

    return control, control, respond


def continuous(level, rng):
    form, growth = rng.choice(["normal", "heavy tails", "skewed"]), np.exp(0.4 * level)
    control = 3 * growth if rng.random() < 0.5 else 5 + rng.uniform(0.3, 2) * level
    spread = 2 * growth if rng.random() < 0.5 else 2

    def respond(wanted):
        noise = rng.standard_t(3 if form == "heavy tails" else 1_000, len(level))
        noise = standard(np.exp(0.9 * noise) if form == "skewed" else noise)
        return control + wanted + spread * noise, wanted

    return control, growth, respond


OUTCOMES = {"binary": binary, "zero-heavy": zero_heavy, "continuous": continuous}
