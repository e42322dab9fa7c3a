"""Running a compiled Stan program, and judging whether its answer can be trusted."""

import json
import logging
import re
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
lazy import pandas as pd
lazy from cmdstanpy import CmdStanMCMC, CmdStanModel
lazy from stanio.json import dump_stan_json

from bakeoff.core.rows import Floats
from bakeoff.errors import FitError, MachineError
from bakeoff.models.regression.posterior import Posterior

Inference = Literal["advi", "nuts", "laplace"]

MAX_R_HAT = 1.05
MIN_EFFECTIVE_DRAWS = 100
MAX_DIVERGENT_SHARE = 0.01
LAPLACE_DRAWS = 1000
MAX_SDS_FROM_MODE = 0.1
# Stan's Hessian is from finite differences, so less than this may be a flat ridge.
MIN_CURVATURE = 1e-9
# Stan's stopping rules can be met far from the mode. Here it goes on while it can, and the
# gradient where it stops decides whether that is the mode.
THOROUGH_SEARCH = {
    "algorithm": "lbfgs",
    "tol_rel_obj": 1.0,
    "tol_rel_grad": 1.0,
    "tol_param": 1e-16,
    "require_converged": False,
}
KILL_SIGNALS = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGXFSZ)


@dataclass(frozen=True)
class Program:
    """A compiled program, and the vector in it whose posterior is wanted."""

    executable: Path
    cmdstan: Path
    variable: str
    is_first_parameter: bool = False
    """The vector is declared first and unbounded, so Stan's own coordinates start with it."""

    def posterior(self, data: Mapping[str, Any], inference: Inference, seed: int) -> Posterior:
        with tempfile.TemporaryDirectory() as name, _kills_as_machine_errors():
            folder = Path(name)
            # CmdStanPy would write this for each process, with Python's slow encoder.
            (folder / "data.json").write_text(dump_stan_json(data))
            options = {"data": folder / "data.json", "seed": seed, "output_dir": folder}
            method = {"advi": _advi, "laplace": _laplace, "nuts": _nuts}[inference]
            try:
                return method(self, options)
            except RuntimeError as error:
                raise FitError(f"{inference} failed: {_reason(error, folder)}") from error

    def values_in(self, fit: Any) -> Floats:
        if self.variable not in fit.metadata.stan_vars:
            raise FitError(
                f"the program has no output `{self.variable}`. "
                "Declare it under parameters or transformed parameters."
            )
        return np.asarray(fit.stan_variable(self.variable))


@cache
def _model(program: Program) -> CmdStanModel:
    return CmdStanModel(exe_file=program.executable)


@contextmanager
def _kills_as_machine_errors() -> Iterator[None]:
    """CmdStanPy gives exit codes only to its log, and may return a killed process's draws."""
    logged: list[object] = []

    def intercept(record: logging.LogRecord) -> bool:
        if record.levelno == logging.ERROR:
            logged.extend(record.args or ())
        # Its advice is for its own callers. What matters here becomes a failure or a diagnostic.
        return False

    logger = logging.getLogger("cmdstanpy")
    logger.addFilter(intercept)
    try:
        yield
    finally:
        logger.removeFilter(intercept)
        if any(-number in logged for number in KILL_SIGNALS):
            raise MachineError("Stan's process was killed")


def _reason(error: RuntimeError, folder: Path) -> str:
    """Stan's last line of output. CmdStanPy's message names files that differ in each run."""
    if "may not have converged" in str(error):
        return "it did not converge"
    paths = sorted(folder.glob("*stdout*.txt"), key=lambda path: (path.stat().st_mtime_ns, path))
    # A chain that ends well gives its time.
    consoles = [text for text in map(Path.read_text, paths) if "Elapsed Time" not in text]
    if not consoles or not all(consoles):
        raise MachineError("Stan's process couldn't start") from error
    reason = consoles[-1].strip().splitlines()[-1].partition(" (in '")[0].strip()
    # The message is published, so it loses values, as in "Random variable[7] is 98.6, but ...".
    return re.sub(r"(\[[\d, ]+\])? (is|=) -?\d[\d.e+-]*", " is out of range", reason)


def _advi(program: Program, options: dict[str, Any]) -> Posterior:
    return Posterior.of(program.values_in(_model(program).variational(**options)), {})


def _laplace(program: Program, options: dict[str, Any]) -> Posterior:
    count = 1 if program.is_first_parameter else LAPLACE_DRAWS
    fit = _model(program).laplace_sample(
        draws=count, sig_figs=17, save_diagnostics=True, opt_args=THOROUGH_SEARCH, **options
    )
    # The approximation's mean is the mode. The mean of its draws would only add noise.
    mean, draws = program.values_in(fit.mode), program.values_in(fit)
    if len(draws) < count:
        raise RuntimeError("CmdStanPy doesn't check that Stan finished drawing")
    at_mode = json.loads(Path(str(fit.diagnostic_file)).read_text())
    covariance = _covariance_at_peak(np.array(at_mode["gradient"]), np.array(at_mode["Hessian"]))
    if program.is_first_parameter:
        return Posterior(mean, covariance[: len(mean), : len(mean)], {})
    return replace(Posterior.of(draws, {}), mean=mean)


def _covariance_at_peak(gradient: Floats, hessian: Floats) -> Floats:
    """Stan draws from wherever it stopped, without checking that this is a peak."""
    scale = np.sqrt(np.abs(np.diag(hessian)))
    if np.isfinite(hessian).all() and scale.all():
        scales = np.outer(scale, scale)
        if np.linalg.eigvalsh(-hessian / scales)[0] > MIN_CURVATURE:
            covariance: Floats = np.linalg.inv(-hessian / scales) / scales
            if gradient @ covariance @ gradient < MAX_SDS_FROM_MODE**2:
                return covariance
    raise FitError("laplace failed: it found no single peak. Scale the variables, or use nuts")


def _nuts(program: Program, options: dict[str, Any]) -> Posterior:
    fit = _model(program).sample(chains=4, parallel_chains=1, show_progress=False, **options)
    draws, summary = program.values_in(fit), _summary(program, fit, options["output_dir"])
    diagnostics = {
        "r_hat": float(summary["R_hat"].max()),
        "effective_draws": float(summary["ESS_bulk"].min()),
        "divergences": float(fit.method_variables()["divergent__"].sum()),
    }
    problems = {
        f"R-hat is above {MAX_R_HAT}": not diagnostics["r_hat"] <= MAX_R_HAT,
        f"fewer than {MIN_EFFECTIVE_DRAWS} effective draws": (
            diagnostics["effective_draws"] < MIN_EFFECTIVE_DRAWS
        ),
        f"over {MAX_DIVERGENT_SHARE:.0%} of transitions diverged": (
            diagnostics["divergences"] > MAX_DIVERGENT_SHARE * len(draws)
        ),
    }
    if found := [problem for problem, present in problems.items() if present]:
        raise FitError(f"nuts did not converge: {'; '.join(found)}", diagnostics)
    return Posterior.of(draws, diagnostics)


def _summary(program: Program, fit: CmdStanMCMC, folder: Path) -> pd.DataFrame:
    """`fit.summary()` could find CmdStan only through the whole process's environment."""
    table = folder / "summary.csv"
    command = [f"{program.cmdstan}/bin/stansummary", "--sig_figs=6", f"--csv_filename={table}"]
    done = subprocess.run([*command, *fit.csv_files], capture_output=True, text=True, check=False)
    if done.returncode:
        raise MachineError(f"stansummary stopped with code {done.returncode}. {done.stderr}")
    summary = pd.read_csv(table, index_col=0, comment="#")
    # The sampler's own columns, such as its step size, aren't meant to mix.
    return summary[(summary.index == "lp__") | ~summary.index.str.endswith("__")]
