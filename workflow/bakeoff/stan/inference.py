"""Running a compiled Stan program, and judging whether its answer can be trusted."""

from __future__ import annotations

import logging
import signal
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from bakeoff.data import Floats
from bakeoff.errors import FitError, MachineError

if TYPE_CHECKING:
    from cmdstanpy import CmdStanModel

Inference = Literal["advi", "nuts", "laplace"]

MAX_R_HAT = 1.05
MIN_EFFECTIVE_DRAWS = 100
MAX_DIVERGENT_SHARE = 0.01
KILL_SIGNALS = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGXFSZ)


@dataclass(frozen=True)
class Posterior:
    mean: Floats
    covariance: Floats
    diagnostics: dict[str, float]

    @classmethod
    def of(cls, draws: Floats, diagnostics: dict[str, float]) -> Posterior:
        return cls(draws.mean(axis=0), np.atleast_2d(np.cov(draws, rowvar=False)), diagnostics)


class _ExitCodes(logging.Handler):
    """CmdStanPy gives a process's exit code only to its log."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.killed = False

    def emit(self, record: logging.LogRecord) -> None:
        values = record.args if isinstance(record.args, tuple) else ()
        self.killed |= any(value == -number for value in values for number in KILL_SIGNALS)


def posterior(
    executable: Path, data: Mapping[str, Any], variable: str, inference: Inference, seed: int
) -> Posterior:
    """The posterior of one vector parameter, with Stan's default settings."""
    exit_codes, logger = _ExitCodes(), logging.getLogger("cmdstanpy")
    logger.addHandler(exit_codes)
    try:
        with tempfile.TemporaryDirectory() as folder:
            options = {"data": data, "seed": seed, "output_dir": folder}
            try:
                return METHODS[inference](_model(executable), variable, options)
            except RuntimeError as error:
                if exit_codes.killed:
                    raise MachineError("Stan's process was killed") from error
                raise FitError(f"{inference} failed: {_reason(error, Path(folder))}") from error
    finally:
        logger.removeHandler(exit_codes)


@cache
def _model(executable: Path) -> CmdStanModel:
    from cmdstanpy import CmdStanModel

    return CmdStanModel(exe_file=executable)


def _reason(error: RuntimeError, folder: Path) -> str:
    """Stan's own last words. CmdStanPy's message names temporary files, which differ each run."""
    if "may not have converged" in str(error):
        return "it did not converge"
    consoles = sorted(folder.glob("*stdout.txt"))
    lines = [line for path in consoles for line in path.read_text().splitlines() if line.strip()]
    return lines[-1].partition(" (in '")[0].strip() if lines else "Stan stopped without a message"


def _advi(model: CmdStanModel, variable: str, options: dict[str, Any]) -> Posterior:
    fit = model.variational(**options)
    return Posterior.of(np.asarray(fit.stan_variable(variable, mean=False)), {})


def _laplace(model: CmdStanModel, variable: str, options: dict[str, Any]) -> Posterior:
    fit = model.laplace_sample(**options)
    spread = Posterior.of(np.asarray(fit.stan_variable(variable)), {})
    # The approximation's mean is the mode. The mean of its draws would only add noise.
    return Posterior(np.asarray(fit.mode.stan_variable(variable)), spread.covariance, {})


def _nuts(model: CmdStanModel, variable: str, options: dict[str, Any]) -> Posterior:
    fit = model.sample(chains=4, parallel_chains=1, show_progress=False, **options)
    draws, summary = np.asarray(fit.stan_variable(variable)), fit.summary()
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


METHODS: dict[Inference, Callable[[CmdStanModel, str, dict[str, Any]], Posterior]] = {
    "advi": _advi,
    "laplace": _laplace,
    "nuts": _nuts,
}
