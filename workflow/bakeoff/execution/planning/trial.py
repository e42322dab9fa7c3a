"""A trial fit, which refuses the settings that a library would fail on with every seed."""

import multiprocessing
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

import numpy as np

from bakeoff import usercode
from bakeoff.core.design import Design
from bakeoff.core.rows import Floats, Rows
from bakeoff.errors import FitError, Place, SettingError
from bakeoff.execution.planning.plan import Jobs
from bakeoff.execution.planning.vetting import once
from bakeoff.execution.stages.replication import checked_fit, checked_predictions
from bakeoff.models.base import Context, Model, models_in
from bakeoff.models.compose.wrapper import Wrapper
from bakeoff.models.vetting import check_model
from bakeoff.parts import Part
from bakeoff.processes import die_with_parent, kill_tree
from bakeoff.randomness import seed_global_generators, stream
from bakeoff.scenarios.base import Scenario
from bakeoff.study.samples import read_setup

FEW_ROWS = 200
MOST_SPLITS = 20
MOST_SECONDS = 60
# Settings that only multiply the work. EconML grows its trees in fours.
CAPS = {"folds": 2} | dict.fromkeys(("iterations", "max_iter", "n_estimators", "num_iterations"), 4)


@dataclass(frozen=True)
class Split:
    seed: int
    training: Rows
    test: Rows

    def few_rows(self) -> Split:
        rng, sides = stream(self.seed, "trial"), (self.training, self.test)
        return Split(self.seed, *(s.take(rng.permutation(len(s))[:FEW_ROWS]) for s in sides))

    def error_of(self, model: Model) -> Exception | None:
        seed_global_generators(self.seed, "fit")
        try:
            fit = checked_fit(model, self.training, Context(self.seed, runs_stan=False))
            checked_predictions(fit, self.test)
        except Exception as error:
            return error
        return None

    def ignores_weights(self, model: Model) -> bool:
        """Whether very uneven weights change none of its answers. It may be a learner's base."""
        uneven = np.exp(2 * stream(self.seed, "trial", "weights").normal(size=len(self.training)))
        for treated in (True, False):
            rows, test = (
                side if treated else side.supervised(side.outcome, side.binary_outcome)
                for side in (self.training, self.test)
            )
            with suppress(Exception):
                even = self._answers(model, replace(rows, weights=np.ones(len(rows))), test)
                weighted = self._answers(model, replace(rows, weights=uneven / uneven.mean()), test)
                return any(
                    len(a) and np.array_equal(a, b) for a, b in zip(even, weighted, strict=True)
                )
        return False

    def _answers(self, model: Model, training: Rows, test: Rows) -> tuple[Floats, Floats]:
        """Its predictions, and its average effects."""
        seed_global_generators(self.seed, "fit")
        fit = checked_fit(model, training, Context(self.seed, runs_stan=False))
        given = [v for v in vars(checked_predictions(fit, test)).values() if v is not None]
        return np.ravel(given), np.array([found.estimate for found in fit.estimates(training)])


@dataclass(frozen=True)
class Tryout:
    model: Model
    columns: tuple[str, ...]
    scenario: Scenario
    design: Design = field(compare=False)
    setup_path: Path = field(compare=False)
    seeds: Sequence[int] = field(compare=False)

    def splits(self) -> Iterator[Split]:
        """The study's own first, then those of further seeds."""
        setup = read_setup(self.setup_path)
        for seed in chain(self.seeds, count(max(self.seeds) + 1)):
            sample = self.scenario.draw(seed, setup)
            rows, folds = sample.rows.with_columns(self.columns), sample.folds
            for left_out in folds.outer:
                unseen = folds.mask(left_out if self.model.predicts else folds.main)
                yield Split(seed, rows.take(~unseen), rows.take(folds.mask(left_out)))

    def refusal(self) -> SettingError | None:
        """Only the model as it was written, failing on all its training rows, is refused."""
        first = next(self.splits())
        few = first.few_rows()
        inner = models_in(self.model)
        if any(map(_is_users, self.model.walk())):
            return _unweighted(filter(_is_users, inner), few)
        for turn in range(max(len(part.trial_versions(quick=True)) for part in inner)):
            quick, whole = (_version(self.model, turn, quick) for quick in (True, False))
            if few.error_of(quick) is None or not self._lasting_error(quick, MOST_SPLITS):
                continue
            if error := self._lasting_error(whole, 2):
                # LightGBM ends with a place in its own source.
                reason = " ".join(usercode.describe(error).partition(" at /")[0].split())
                place = self._culprit(first, turn)
                cure = "Change or remove this" if place else "Change its settings"
                return SettingError(f"every trial fit failed. {cure}. {reason}", *place)
        return None

    def _lasting_error(self, model: Model, n_splits: int) -> Exception | None:
        """A `FitError` speaks of the data, and a lack of memory or disk of the machine."""
        for split in islice(self.splits(), n_splits):
            error = split.error_of(model)
            if isinstance(error, FitError | MemoryError | OSError | None):
                return None
        return error

    def _culprit(self, split: Split, turn: int) -> Place:
        """The setting without which the model works, if there is one."""
        for path, place in _free_settings(self.model):
            with suppress(ValueError):  # It may be one that is required.
                if split.error_of(_version(_without(self.model, path), turn, quick=True)) is None:
                    return place
        return ()


def try_out(jobs: Jobs, cells: Sequence[Tryout], time_limit: float) -> None:
    """Raise `SettingError` if the model fails in all these cells of a grid."""
    model = cells[0].model
    has_users = any(map(_is_users, model.walk()))
    if not (cells[0].design.weighted if has_users else any(_free_settings(model))):
        return
    subject = jobs.hasher.key([model, *filter(_is_users, [cells[0].scenario])])
    check = partial(_tried, cells, min(time_limit, MOST_SECONDS))
    once(jobs, "tried", cells, "tried", partial(jobs.run_check, check, subject))


def _unweighted(models: Iterable[Model], split: Split) -> SettingError | None:
    for model in filter(split.ignores_weights, models):
        return SettingError(
            f"{type(model).__name__} gives the same answer whatever the weights, and this scenario "
            "has a `weight`. Have it use `rows.weights`, or use another model."
        )
    return None


def _is_users(part: Part) -> bool:
    return not type(part).__module__.startswith("bakeoff.")


def _tried(cells: Sequence[Tryout], seconds: float) -> dict[str, Any]:
    """In a fork, since a library may print, hang, crash or change global state."""
    # This imports the model's libraries, once for all forks.
    check_model(cells[0].model, cells[0].design)
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def work() -> None:
        die_with_parent()
        with Path(os.devnull).open("w") as nowhere:
            for descriptor in (1, 2):
                os.dup2(nowhere.fileno(), descriptor)
        refusal = cells[0].refusal()
        sender.send(refusal if refusal and all(cell.refusal() for cell in cells[1:]) else None)

    fork = multiprocessing.get_context("fork").Process(target=work)
    with sender:
        fork.start()
    try:
        with receiver, suppress(EOFError):
            if receiver.poll(seconds) and (refusal := receiver.recv()):
                raise refusal
    finally:
        assert fork.pid is not None
        kill_tree(fork.pid)
        fork.join()
    return {"tried": True}


def _items(holder: Any) -> dict[Any, Any]:
    if isinstance(holder, list | tuple):
        return dict(enumerate(holder))
    return dict(holder) if isinstance(holder, Part | Mapping) else {}


def _rebuilt(holder: Any, items: dict[Any, Any]) -> Any:
    if isinstance(holder, list | tuple):
        return type(holder)(items.values())
    return holder.model_construct(**items) if isinstance(holder, Part) else items


def _free_settings(value: Any) -> Iterator[tuple[Place, Place]]:
    """The path to each, and its place in the config, where wrappers don't show."""
    if isinstance(value, Model):
        yield from ((place, place) for place in value.free_settings())
    for key, item in _items(value).items():
        shown = () if isinstance(value, Wrapper) else (key,)
        yield from (((key, *path), (*shown, *place)) for path, place in _free_settings(item))


def _without(holder: Any, path: Place) -> Any:
    items, (key, *rest) = _items(holder), path
    if rest:
        items[key] = _without(items[key], tuple(rest))
    else:
        del items[key]
    return _rebuilt(holder, items)


def _version(value: Any, turn: int, quick: bool) -> Any:
    """With each model, however deep, replaced by one of its `trial_versions`."""
    if isinstance(value, Model):
        versions = value.trial_versions(quick)
        value = versions[turn % len(versions)]
    items = {key: _version(item, turn, quick) for key, item in _items(value).items()}
    if quick:
        items |= {k: min(items[k], most) for k, most in CAPS.items() if type(items.get(k)) is int}
    return _rebuilt(value, items) if items else value
