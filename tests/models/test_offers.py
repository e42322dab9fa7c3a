"""Models on three offers, whose assignment is confounded."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from bakeoff import registry
from bakeoff.core.rows import Rows, arm_names
from bakeoff.models.auto import Auto
from bakeoff.models.base import Context
from bakeoff.models.pairs import fit_in_pairs

CONTEXT = Context(1)
LINE = {"base": {"kind": "regularised", "trees": False}}


def campaign(n, seed=0, lean=1.0, effects=lambda t: [1 + t.a, 2 - t.a, 0 * t.a]):
    """The third offer takes the rows where `a` is high, so the others' rows are not typical."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.uniform(-1.7, 1.7, (n, 4)), columns=list("abcd"))
    odds = np.exp(lean * np.outer(table.a, [0, 0.2, -0.2, 1.2]))
    chances = odds / odds.sum(axis=1, keepdims=True)
    arm = (rng.random((n, 1)) > chances.cumsum(axis=1)[:, :-1]).sum(axis=1).astype(np.int8)
    truth = np.column_stack(effects(table))
    outcome = 2 * table.a - table.b + np.choose(arm, [0, *truth.T]) + rng.normal(size=n)
    return Rows(table, outcome.to_numpy(), False, arm, "z", arm_names=arm_names("xyz")), truth


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("auto", {}),
        ("constant", {}),
        ("lightgbm", {"num_leaves": 8}),
        ("linear", {"formula": "z * (a + b)"}),
        ("ipw", {}),
        ("aipw", {}),
        *((f"{letter}_learner", LINE) for letter in ("s", "t", "x", "dr", "r")),
    ],
)
def test_each_offers_effect_is_found_on_everyone_and_on_each_row(kind, settings):
    rows, truth = campaign(8_000)
    fit = registry.load(registry.MODELS[kind]).model_validate(settings).train(rows, CONTEXT)
    found = [own for own in fit.estimates(rows) if own.estimand == "ate"]
    assert [own.arm for own in found] == [1, 2, 3]
    assert [own.estimate for own in found] == pytest.approx([1, 2, 0], abs=0.15)
    for own, true in zip(found, [1, 2, 0], strict=True):
        assert np.isnan(own.se) or abs(own.estimate - true) < 3.5 * own.se
    # The first offer's rows and the controls alone would miss by more than is allowed above.
    assert truth[rows.treatment < 2, 0].mean() < 1 - 0.15
    effect = fit.predict(rows.covariates).effect
    if effect is not None and kind != "constant":
        assert np.sqrt(np.mean((effect - truth) ** 2)) < 0.3


def test_a_regressions_interval_for_everyone_covers():
    model, held = registry.load(registry.MODELS["linear"])(formula="z * (a + b)"), []
    for seed in range(60):
        rows = campaign(600, seed)[0]
        found = [e for e in model.train(rows, CONTEXT).estimates(rows) if e.estimand == "ate"]
        held += [e.lower <= true <= e.upper for e, true in zip(found, [1, 2, 0], strict=True)]
    assert 0.9 <= np.mean(held) < 1


def test_auto_learns_a_pattern_that_offers_share_from_all_of_them():
    errors = []
    for seed in range(3):
        rows, truth = campaign(2_000, seed, 0, lambda t: [k + 0.25 * t.c for k in (1, 1.5, 2)])
        rows = replace(rows, chances=np.full((2_000, 4), 0.25))
        fits = Auto().train(rows, CONTEXT), fit_in_pairs(Auto(), rows, CONTEXT)
        errors.append(
            [(f.predict(rows.covariates).effect - truth).var(axis=0).mean() for f in fits]
        )
    together, apart = np.mean(errors, axis=0)
    assert together < 0.8 * apart
