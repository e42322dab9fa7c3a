"""Propensity matching against MatchIt

One nearest neighbour with replacement, the logit score included, on one thread. Bakeoff's time
also covers the estimate, its standard error and the balance; MatchIt's is `matchit()` alone. With
ties the estimates differ, because Bakeoff averages all tied neighbours.

R and MatchIt come from conda-forge, unless `BAKEOFF_RSCRIPT` names an Rscript that has it.
"""

import asyncio
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import rattler
from threadpoolctl import threadpool_limits

from bakeoff.core.rows import Rows
from bakeoff.home import bakeoff_home
from bakeoff.models.base import Context
from bakeoff.models.estimators.matching import Matching

ROWS, COVARIATES, REPEATS = 1_000_000, 5, 2

MATCHIT = """
args <- commandArgs(TRUE); n <- as.integer(args[2]); p <- as.integer(args[3])
suppressMessages(library(MatchIt))
d <- as.data.frame(matrix(readBin(args[1], "double", n * (p + 2)), n))
names(d) <- c(paste0("x", 1:p), "z", "y")
terms <- reformulate(paste0("x", 1:p), "z")
spent <- system.time(m <- matchit(terms, d, method = "nearest", replace = TRUE))
means <- sapply(0:1, function(arm) weighted.mean(d$y[d$z == arm], m$weights[d$z == arm]))
cat(spent[["user.self"]] + spent[["sys.self"]], format(diff(means), digits = 12))
"""


def table(n: int, tied: bool) -> Rows:
    rng = np.random.default_rng(1)
    x = rng.choice([-1.0, 1.0], (n, COVARIATES)) if tied else rng.normal(size=(n, COVARIATES))
    log_odds = x @ np.linspace(0.5, -0.3, COVARIATES) - 1
    z = (rng.random(n) < 1 / (1 + np.exp(-log_odds))).astype(np.int8)
    covariates = pd.DataFrame(x, columns=[f"x{i + 1}" for i in range(COVARIATES)])
    return Rows(covariates, x.sum(axis=1) + z + rng.normal(size=n), treatment=z)


def bakeoff(rows: Rows) -> tuple[float, float]:
    start = time.process_time()
    fit = Matching(estimand="att").train(rows, Context(1))
    return time.process_time() - start, fit.estimates(rows)[0].estimate


def matchit(rscript: str, rows: Rows) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        data, program = Path(folder, "rows.bin"), Path(folder, "match.R")
        np.vstack([rows.covariates.T, rows.treatment, rows.outcome]).tofile(data)
        program.write_text(MATCHIT)
        command = [rscript, program, data, str(len(rows)), str(COVARIATES)]
        one_thread = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        seconds, estimate = subprocess.check_output(command, env=one_thread).split()
    return float(seconds), float(estimate)


async def installed_rscript() -> str:
    machine, prefix = rattler.VirtualPackage.detect(), bakeoff_home() / "matchit"
    records = await rattler.solve(["conda-forge"], ["r-matchit"], virtual_packages=machine)
    await rattler.install(records, prefix, show_progress=False, execute_link_scripts=False)
    return str(prefix / "bin" / "Rscript")


def main() -> None:
    rscript = os.environ.get("BAKEOFF_RSCRIPT") or asyncio.run(installed_rscript())
    threadpool_limits(1)
    print(f"The ATT (truly 1) on {COVARIATES} covariates. CPU seconds, best of {REPEATS}.\n")
    print("| scores | rows | Bakeoff | MatchIt | MatchIt / Bakeoff | Bakeoff's ATT | MatchIt's |")
    print("|---|---|---|---|---|---|---|")
    for tied, n in ((False, ROWS), (True, ROWS // 4), (True, ROWS)):
        rows = table(n, tied)
        ours, estimate = min(bakeoff(rows) for _ in range(REPEATS))
        theirs, other = min(matchit(rscript, rows) for _ in range(REPEATS))
        print(
            f"| {'32 values' if tied else 'distinct'} | {n:,} | {ours:.2f} | {theirs:.2f} "
            f"| {theirs / ours:.1f} | {estimate:.5f} | {other:.5f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
