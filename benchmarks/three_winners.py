"""The three-winners study

`config.yaml` from an empty cache with Stan already compiled: 1,000 seeds, three models, every
intermediate saved, and the report. Both peers use joblib on the same two cores and save nothing.
The plain port fits LightGBM and runs ADVI on all rows (8 seeds, scaled). The bare loop fits
LightGBM and least squares (200 seeds, scaled). Their start-up is left out.
"""

import runpy
import tempfile
import time
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from measuring import (
    RUN,
    SNAKEMAKE,
    cold_run,
    cost_of,
    default_study,
    median_wall,
    print_table,
    write_config,
)

from bakeoff.locations import ROOT
from bakeoff.models.stan.build import executable_bytes
from bakeoff.models.stan.installation import find_cmdstan

ROWS, SEEDS = 50_000, 1000
ROW_BY_ROW = """
data { int N; vector[N] x; vector[N] z; vector[N] y; }
parameters { vector[4] beta; real<lower=0> sigma; }
model { y ~ normal(beta[1] + beta[2] * x + beta[3] * z + beta[4] * x .* z, sigma); }
"""


def draw(rng):
    x = rng.uniform(0, 10, ROWS)
    z = (rng.random(ROWS) < 1 / (1 + np.exp(5 - x))) * 1.0
    return x, z, rng.normal(0.1 + 0.2 * x - 3 * z + 0.4 * x * z, 0.5)


def replicate(seed, stan_executable):
    import lightgbm

    rng = np.random.default_rng(seed)
    (x, z, y), (new_x, new_z, new_y) = draw(rng), draw(rng)
    table = lightgbm.Dataset(np.column_stack([x, z]), y, categorical_feature=[1])
    trees = lightgbm.train({"objective": "regression", "num_threads": 1, "verbose": -1}, table)
    if stan_executable:
        from cmdstanpy import CmdStanModel

        model, data = CmdStanModel(exe_file=stan_executable), {"N": ROWS, "x": x, "z": z, "y": y}
        b = model.variational(data, seed=123).stan_variable("beta", mean=False).mean(axis=0)
    else:
        b = np.linalg.lstsq(np.column_stack([np.ones(ROWS), x, z, x * z]), y)[0]
    arms = [np.column_stack([new_x, np.full(ROWS, arm)]) for arm in (0, 1)]
    by_trees = [trees.predict(features, num_threads=1) for features in arms]
    by_line = [b[0] + b[1] * new_x + arm * (b[2] + b[3] * new_x) for arm in (0, 1)]
    truth, scores = -3 + 0.4 * new_x, []
    for control, treated in (by_trees, by_line):
        effect, residual = treated - control, np.where(new_z, treated, control) - new_y
        scores += [np.sqrt(np.mean(residual**2)), np.sqrt(np.mean((effect - truth) ** 2))]
        scores += [np.mean(truth - effect), np.mean(truth * effect < 0)]
    return scores


def peer_seconds(n_seeds, stan_executable=None):
    with Parallel(n_jobs=2) as parallel:
        parallel(delayed(replicate)(seed, None) for seed in range(4))
        started = time.perf_counter()
        parallel(delayed(replicate)(seed, stan_executable) for seed in range(n_seeds))
        return (time.perf_counter() - started) * SEEDS / n_seeds


def main(scratch):
    study, empty, config = scratch / "study", scratch / "empty", default_study()
    study.mkdir()
    empty.mkdir()
    (empty / "Snakefile").touch()
    program = scratch / "row_by_row"
    program.write_bytes(executable_bytes(ROW_BY_ROW, find_cmdstan()))
    program.chmod(0o755)
    cold_run(config | {"seeds": 1, "report": False})

    port, bare = peer_seconds(8, program), peer_seconds(200)
    write_config(config, study)
    full = cost_of(RUN, study)
    cache = sum(path.stat().st_size for path in study.glob(".bakeoff/cache/*/*/*"))
    nothing, floor = median_wall(RUN, study), median_wall(SNAKEMAKE, empty)
    write_config(config | {"metrics": [*config["metrics"][1:], "pred_mae"]}, study)
    swapped = cost_of(RUN, study).wall
    with_edited_source = runpy.run_path(ROOT / "tests" / "checkout.py")["with_edited_source"]
    edited = cost_of(RUN, study, with_edited_source(scratch, "metrics/effects.py")).wall

    def seconds(value):
        return f"{value:,.1f} s"

    print_table(
        ["", "measured", "peer", "ratio", "target"],
        [
            [
                "Against the plain port",
                seconds(full.wall),
                seconds(port),
                f"{port / full.wall:.0f}× faster",
                "25× or more",
            ],
            [
                "Against the bare loop",
                seconds(full.wall),
                seconds(bare),
                f"{full.wall / bare:.2f}×",
                "0.5× or less",
            ],
            [
                "Nothing to do, against an empty Snakefile",
                seconds(nothing),
                seconds(floor),
                f"{nothing / floor:.2f}×",
                "2× or less",
            ],
            [
                "Other metrics, against the full run",
                seconds(swapped),
                seconds(full.wall),
                f"{swapped / full.wall:.0%}",
                "10% or less",
            ],
            [
                "An edited metric, against the full run",
                seconds(edited),
                seconds(full.wall),
                f"{edited / full.wall:.0%}",
                "25% or less",
            ],
            ["Largest process", f"{full.peak_mb:.0f} MB", "", "", "600 MB or less"],
            ["Cache", f"{cache / 1e9:.2f} GB", "", "", "2.2 GB or less"],
        ],
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
