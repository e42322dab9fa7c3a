"""What Bakeoff relies on in CmdStan and CmdStanPy, tried on the manual's example program."""

import os
import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from bakeoff.core.rows import Rows
from bakeoff.errors import BakeoffError, FitError, MachineError
from bakeoff.locations import ROOT
from bakeoff.models.stan import inference as stan
from bakeoff.models.stan.program import StanProgram
from compiled import context_with
from harness import compute, plan_of, tables_of
from small_study import EXACT, small_study

PROGRAM = ROOT / "docs/examples/robust.stan"
METHODS = ["advi", "laplace", "nuts"]
RNG = np.random.default_rng(0)
X = RNG.normal(size=100)
Y = 1 + X + RNG.normal(size=100)


@pytest.fixture(scope="module")
def context(tmp_path_factory):
    return context_with([PROGRAM.read_text()], tmp_path_factory.mktemp("stan"))


def fit(context, inference, x=X, **settings):
    settings = {"program": str(PROGRAM), "inference": inference, "data": {"nu": 5}, **settings}
    model = StanProgram.model_validate(settings, context={"folder": ROOT})
    return model.fit(Rows(pd.DataFrame({"x": x}), Y, False), context)


def wrapped(context, folder, afterwards):
    """The same program, followed by a shell command whenever it has written its results."""
    ((source, real),) = context.executables.items()
    script = folder / "program"
    script.write_text(
        f'#!/bin/sh\n{shlex.quote(str(real))} "$@" || exit\n'
        f'case "$*" in info|*method=optimize*) ;; *) {afterwards} ;; esac\n'
    )
    script.chmod(0o755)
    return replace(context, executables={source: script})


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_laplace_reaches_the_mode_of_an_unscaled_variable(context, seed):
    def cost(values):
        intercept, slope, log_sigma = values
        beta = [intercept - 5 * slope, slope / 1e4]
        likelihood = stats.t.logpdf(Y, 5, intercept + slope * X, np.exp(log_sigma))
        return -likelihood.sum() - stats.norm.logpdf(beta, 0, 10).sum() - log_sigma

    intercept, slope, _ = optimize.minimize(cost, np.zeros(3)).x
    found = fit(context, "laplace", 5e4 + 1e4 * X, seed=seed).coefficients.mean
    assert found == pytest.approx([intercept - 5 * slope, slope / 1e4], rel=1e-3)


def test_laplace_fails_if_the_search_ends_short_of_the_mode(context, monkeypatch):
    monkeypatch.setitem(stan.THOROUGH_SEARCH, "iter", 2)
    with pytest.raises(FitError, match="no single peak"):
        fit(context, "laplace")


@pytest.mark.parametrize("inference", METHODS)
def test_a_failure_has_stans_own_reason(context, inference):
    with pytest.raises(FitError, match=r"variable does not exist.*name=nu; base type=double$"):
        fit(context, inference, data={})


@pytest.mark.parametrize("inference", METHODS)
def test_a_killed_stan_is_the_machines_failure(context, inference, tmp_path):
    with pytest.raises(MachineError, match="killed"):
        fit(wrapped(context, tmp_path, "kill -9 $$"), inference)


def test_a_chain_that_cannot_start_is_the_machines_failure(context, tmp_path):
    # CmdStanPy starts chains in threads, whose errors it drops.
    with pytest.raises(MachineError, match="couldn't start"):
        fit(wrapped(context, tmp_path, 'rm "$0"'), "nuts")


def test_a_value_that_bakeoff_passes_is_not_silently_replaced(tmp_path):
    model = {"kind": "stan", "program": str(PROGRAM), "data": {"nu": 5, "K": 3}}
    with pytest.raises(BakeoffError, match=r"data\.K: Bakeoff passes this name"):
        plan_of(small_study(models={"own": model}), tmp_path)


def test_weighted_rows_are_refused_before_any_job(tmp_path):
    model = {"kind": "r_learner", "effect_model": {"kind": "stan", "program": str(PROGRAM)}}
    with pytest.raises(BakeoffError, match="can't take weighted rows"):
        plan_of(small_study(models={"own": model}), tmp_path)


def test_a_fit_leaves_the_environment_alone(tmp_path):
    before = os.environ.get("CMDSTAN")
    study = compute(small_study(seeds=1, models={"m": EXACT | {"inference": "nuts"}}), tmp_path)
    assert tables_of(study)["metrics"].status.eq("ok").all()
    assert os.environ.get("CMDSTAN") == before
