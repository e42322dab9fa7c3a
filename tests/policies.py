"""Policies made in memory, from a model and a DataFrame."""

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from bakeoff import Context, Policy, Rows
from bakeoff.core.rows import arm_names
from bakeoff.models.base import AnyModel
from bakeoff.models.lightgbm.inputs import FeatureLayout
from bakeoff.policy.settings import DecisionSettings
from bakeoff.tables.columns import learn
from bakeoff.tables.frames import read_frame
from bakeoff.tables.new_rows import Schema
from bakeoff.tables.notation import Notation
from bakeoff.tables.table import Request

COVARIATES = ("age", "plan", "visits")


def customers(n, seed=0, n_offers=1):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "id": [f"c{seed}-{i}" for i in range(n)],
            "age": rng.normal(40, 10, n),
            "plan": rng.choice(["basic", "pro", "équipe"], n),
            "visits": np.where(rng.random(n) < 0.1, np.nan, rng.poisson(3, n)),
            "price": rng.uniform(0.5, 1.5, n),
            "z": rng.integers(n_offers + 1, size=n),
        }
    )
    effect = np.where(table.z == 1, (table.age - 38) / 5, 2.0 * (table.plan == "pro"))
    return table.assign(y=table.age / 10 + (table.z > 0) * effect + rng.normal(size=n))


def policy_of(model, past, id_name="id", **decision):
    """`model` is its settings, or a fit."""
    offers = ("coupon", "call")[: past.z.max()]
    settings = DecisionSettings(**decision).for_offers(offers)
    table = read_frame(past, "past", Request(COVARIATES), Notation())
    learnt = {name: learn(table, name, Notation()) for name in COVARIATES}
    amounts = {name: past[name].to_numpy() for name in settings.columns}
    rows = Rows(
        pd.DataFrame({name: values for name, (_, values) in learnt.items()}),
        past.y.to_numpy(float),
        binary_outcome=past.y.isin([0, 1]).all().item(),
        treatment=past.z.to_numpy("int8"),
        treatment_name="z",
        chances=np.full((len(past), len(offers) + 1), 1 / (len(offers) + 1)),
        arm_names=arm_names(offers),
        decision=settings.rule(offers, amounts),
    )
    fit = model
    if not hasattr(model, "predict"):
        fit = TypeAdapter(AnyModel).validate_python(model).train(rows, Context(1))
        fit = fit.distilled(rows, np.random.default_rng(1), intervals=True)
    columns = {name: column for name, (column, _) in learnt.items()}
    schema = Schema(columns, id_name, Notation(), amounts=settings.columns)
    numbers = FeatureLayout.of(rows.covariates).numbers(rows.covariates)
    intervals = fit if model == "auto" else None
    policy = Policy(schema, fit, settings, model="it", intervals=intervals, offers=offers)
    return policy.knowing(schema.of_numbers(numbers, amounts))
