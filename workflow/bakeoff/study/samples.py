"""How a scenario's rows are stored and read back.

Covariates, observations and the truth are separate parts: a fit never loads the truth, and
scoring never loads the covariates. Rows that all seeds share are stored once, with the setup.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from bakeoff.cache.blocks import Blocks
from bakeoff.cache.records import Record
from bakeoff.core.crossfit import Folds
from bakeoff.core.design import Known, Sample, Setup
from bakeoff.core.fit import Fit, Predictions
from bakeoff.core.rows import Floats, Observed, Rows


def _row_parts(rows: Rows | None) -> dict[str, Any]:
    if rows is None:
        return {}
    observed = {name: value for name, value in vars(rows).items() if name != "covariates"}
    return {"covariates": rows.covariates, "observed": observed}


def setup_parts(setup: Setup) -> dict[str, Any]:
    bare = replace(setup, rows=None, true_effect=None)
    return {"design": setup.design, "setup": bare, "truth": setup.true_effect} | _row_parts(
        setup.rows
    )


def sample_parts(sample: Sample, setup: Setup) -> dict[str, Any]:
    truth = None if sample.true_effect is setup.true_effect else sample.true_effect
    rows = None if sample.rows is setup.rows else sample.rows
    return {"folds": sample.folds, "truth": truth, "known": sample.known} | _row_parts(rows)


def read_setup(path: Path) -> Setup:
    record = Record(path)
    rows = Rows(record["covariates"], **record["observed"]) if "observed" in record.spans else None
    setup: Setup = replace(record["setup"], rows=rows, true_effect=record["truth"])
    return setup


@dataclass(frozen=True)
class Samples:
    blocks: Blocks
    setup_path: Path = field(compare=False)

    @cached_property
    def _shared(self) -> dict[str, Any]:
        return {}

    def _read(self, seed: int, part: str) -> Any:
        if (own := self.blocks.read(seed, part)) is not None:
            return own
        if part not in self._shared:
            self._shared[part] = Record(self.setup_path)[part]
        return self._shared[part]

    def setup(self) -> Setup:
        return read_setup(self.setup_path)

    def state(self) -> Any:
        """That of the setup, without loading its rows."""
        return Record(self.setup_path)["setup"].state

    def folds(self, seed: int) -> Folds:
        folds: Folds = self._read(seed, "folds")
        return folds

    def fields(self, seed: int) -> dict[str, Any]:
        """Those of `Rows`, but for the covariates."""
        return dict(self._read(seed, "observed"))

    def observed(self, seed: int) -> Observed:
        fields = self.fields(seed)
        design = fields["weights"], fields["clusters"], len(fields["arm_names"]), fields["chances"]
        return Observed(fields["treatment"], fields["outcome"], *design)

    def held_out(self, seed: int) -> Observed:
        return self.observed(seed).take(self.folds(seed).test)

    def rows(self, seed: int) -> Rows:
        return Rows(self._read(seed, "covariates"), **self.fields(seed))

    def predictions(self, fits: Blocks, seed: int) -> Predictions | None:
        """For the held-out rows, or None if the fit failed. A quick fit may stand for them."""
        found: Predictions | Fit | None = fits.read(seed, "predictions")
        if not isinstance(found, Fit):
            return found
        test = self.folds(seed).test
        treatment = self.fields(seed)["treatment"]
        covariates = self._read(seed, "covariates")[test]
        return found.predict(covariates, None if treatment is None else treatment[test])

    def true_effect(self, seed: int) -> Floats | None:
        truth: Floats | None = self._read(seed, "truth")
        return truth

    def known(self, seed: int) -> Known | None:
        known: Known | None = self.blocks.read(seed, "known")
        return known

    def sample(self, seed: int) -> Sample:
        return Sample(self.rows(seed), self.folds(seed), self.true_effect(seed), self.known(seed))
