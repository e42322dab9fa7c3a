"""Interval coverage of matching, IPW and AIPW

How often each 95% interval holds the population's effect, with default settings. In both worlds
the adjustment set is valid, overlap is good, a main-effects logit is the true score, and the
effect varies with the covariates.
"""

from concurrent.futures import ProcessPoolExecutor

import numpy as np
from threadpoolctl import threadpool_limits

from bakeoff.models.base import Context
from bakeoff.models.estimators.aipw import AIPW
from bakeoff.models.estimators.ipw import IPW
from bakeoff.models.estimators.matching import Matching
from bakeoff.scenarios.simulated.scenario import Simulated

SEEDS = range(1, 1001)
ROWS = 2000

# In both, a main-effects logit is the true score, and the effect varies with the covariates.
WORLDS = {
    "discrete": {
        "a": "bernoulli(0.5)",
        "b": "categorical(0.3, 0.4, 0.3)",
        "z": "bernoulli(expit(-0.8 + 0.9*a + 0.5*(b == 1) - 0.6*(b == 2)))",
        "y": "normal(a + b + z*(1 + a) + a*b, 1)",
    },
    "continuous": {
        "a": "normal(0, 1)",
        "b": "uniform(-1, 1)",
        "c": "normal(0, 1)",
        "z": "bernoulli(expit(-0.3 + 0.6*a - 0.7*b))",
        "y": "normal(a + b + 1.5*c + 0.5*a*b + z*(1 + 0.8*a + 0.5*c), 1)",
    },
}
MODELS = [kind(estimand=e) for kind in (Matching, IPW, AIPW) for e in ("ate", "att")]


def study(world: str) -> list[str]:
    threadpool_limits(1)
    scenario = Simulated(
        variables=WORLDS[world], treatment="z", outcome="y", n_train=ROWS, n_test=1
    )
    setup = scenario.prepare()
    population = scenario.population(setup)
    found = []
    for seed in SEEDS:
        sample = scenario.draw(seed, setup)
        rows, context = sample.rows.take(~sample.folds.test), Context(seed, memo=once())
        found.append([model.train(rows, context).estimates(rows)[0] for model in MODELS])
    lines = []
    for model, estimates in zip(MODELS, zip(*found, strict=True), strict=True):
        truth = getattr(population, model.estimand)
        values = np.array([e.estimate for e in estimates])
        covered = np.mean([e.lower <= truth <= e.upper for e in estimates])
        ratio = np.mean([e.se for e in estimates]) / values.std(ddof=1)
        lines.append(
            f"| {world} | {type(model).__name__.lower()} | {model.estimand} | {covered:.1%} "
            f"| {values.mean() - truth:+.4f} | {ratio:.3f} |"
        )
    return lines


def once():
    """Lets both estimands of AIPW share one seed's outcome models."""
    results = {}

    def memo(function, args, context):
        if function not in results:
            results[function] = function(*args, context)
        return results[function]

    return memo


if __name__ == "__main__":
    print(f"{len(SEEDS):,} seeds of {ROWS:,} rows. A coverage has a Monte Carlo error of 0.7%.\n")
    print("| covariates | estimator | estimand | coverage | bias | mean SE / SD |")
    print("|---|---|---|---|---|---|")
    with ProcessPoolExecutor(2) as pool:
        for lines in pool.map(study, WORLDS):
            print("\n".join(lines))
