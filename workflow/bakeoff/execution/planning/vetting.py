"""The checks that need heavy libraries or the data. Each is cached, so it is paid for once."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from bakeoff import limits
from bakeoff.cache.keys import Runs
from bakeoff.cache.layout import CACHE, SUFFIX, WHOLE
from bakeoff.cache.records import read_or_make
from bakeoff.core.design import Design
from bakeoff.errors import SettingError
from bakeoff.execution.planning.plan import Jobs
from bakeoff.execution.stages.watched import watched
from bakeoff.models.base import Model
from bakeoff.models.vetting import adjustment_of, check_model
from bakeoff.scenarios.base import Scenario
from bakeoff.study.samples import read_setup, setup_parts


def once(jobs: Jobs, kind: str, inputs: Any, part: str, make: Callable[[], Any]) -> Any:
    key = jobs.hasher.key(inputs).digest
    path = CACHE.resolve() / kind / key / f"{WHOLE}{SUFFIX}"
    jobs.prepared.add(path)
    return path, read_or_make(path, part, make)


def prepare(jobs: Jobs, scenario: Scenario) -> tuple[Path, Design]:
    """Where the scenario's setup is stored, and its design."""

    key = jobs.hasher.key(scenario)

    def make() -> dict[str, Any]:
        setup = watched(scenario.prepare, key)
        _check_size(setup.design)
        for stamp in key.files:
            stamp.verify()
        return setup_parts(setup)

    # A design's notes name its files, though nothing else depends on what they are called.
    names = [value.name for _, value in scenario if isinstance(value, Path)]
    path, design = once(jobs, "setup", (scenario, names, setup_parts), "design", make)
    return path, design


def amounts_for(
    jobs: Jobs, scenario: Scenario, setup_path: Path, columns: dict[str, str]
) -> Path | None:
    """Where `Scenario.amounts` is stored."""
    if not columns:
        return None
    key = jobs.hasher.key(scenario)

    def make() -> dict[str, Any]:
        found = watched(partial(scenario.amounts, columns, read_setup(setup_path)), key)
        for stamp in key.files:
            stamp.verify()
        return {"amounts": found}

    path: Path = once(jobs, "setup", (scenario, columns), "amounts", make)[0]
    return path


def _check_size(design: Design) -> None:
    n_columns = len(design.covariates)
    for what, size, limit in (
        ("rows", design.n_rows, limits.MAX_ROWS),
        ("covariates", n_columns, limits.MAX_COLUMNS),
        ("values (rows × covariates)", design.n_rows * n_columns, limits.MAX_VALUES),
    ):
        if size > limit:
            raise SettingError(f"{size:,} {what} are over the limit of {limit:,}. Use fewer.")


def vet(jobs: Jobs, model: Model, design: Design) -> tuple[tuple[str, ...], str]:
    """The model's columns in this scenario, and what the causal graph says of them."""
    make = partial(jobs.run_check, partial(_vetted, model, design), jobs.hasher.key(model))
    inputs = (model, design, Runs((__name__,)))
    columns, adjustment = once(jobs, "vetted", inputs, "vetted", make)[1]
    return columns, adjustment


def _vetted(model: Model, design: Design) -> dict[str, Any]:
    check_model(model, design)
    return {"vetted": (tuple(model.columns(design)), adjustment_of(model, design))}
