"""The data sets that come with scikit-learn: prediction only, with no treatment."""

from typing import Any, Literal

import numpy as np
from pydantic import Field
lazy from sklearn import datasets

from bakeoff.core.crossfit import Folds, fold_labels
from bakeoff.core.design import Design, Sample, Setup
from bakeoff.core.rows import Floats, Rows
from bakeoff.errors import SettingError, unknown
from bakeoff.randomness import stream
from bakeoff.scenarios.base import Scenario


class Dataset(Scenario):
    """One of scikit-learn's bundled data sets. A seed is one partition into folds."""

    dataset: Literal["breast_cancer", "diabetes", "digits", "iris", "wine"] = Field(
        description="`diabetes` has a numeric outcome; the others have classes."
    )
    positive: str | None = Field(
        None,
        description="The class that counts as 1, against all others. Needed if there are more "
        "than two; for `breast_cancer` the default is scikit-learn's, `benign`.",
    )
    folds: int = Field(5, ge=2, le=20, description="Each fold takes a turn as the test rows.")

    def prepare(self) -> Setup:
        bundle = getattr(datasets, f"load_{self.dataset}")(as_frame=True)
        columns = tuple(sorted(bundle.data.columns))
        name, outcome = self._outcome(bundle)
        binary = "target_names" in bundle
        rows = Rows(bundle.data[list(columns)].astype(np.float64), outcome, binary)
        note = f"The outcome is 1 for class '{name}': {outcome.sum():.0f} of {len(rows):,} rows."
        design = Design(
            outcome=name,
            binary_outcome=binary,
            treatment=None,
            covariates=columns,
            default_covariates=columns,
            n_rows=len(rows),
            fresh_rows=False,
            truth_known=False,
            notes=(note,) if binary else (),
        )
        return Setup(design, rows)

    def _outcome(self, bundle: Any) -> tuple[str, Floats]:
        target = bundle.target.to_numpy(np.float64)
        classes = [str(name) for name in bundle.get("target_names", ())]
        if not classes:
            if self.positive is not None:
                raise SettingError(f"{self.dataset} has no classes. Remove this key.", "positive")
            return "target", target
        if self.positive is None and len(classes) > 2:
            raise SettingError(
                f"{self.dataset} has {len(classes)} classes. Add `positive`, with the one to "
                f"predict: {', '.join(classes)}.",
                "dataset",
            )
        positive = classes[1] if self.positive is None else self.positive
        if positive not in classes:
            raise SettingError(unknown("class", positive, classes), "positive")
        return positive, (target == classes.index(positive)).astype(np.float64)

    def draw(self, seed: int, setup: Setup) -> Sample:
        assert setup.rows is not None
        labels = fold_labels(setup.rows, self.folds, stream(seed, "data", "folds"))
        return Sample(setup.rows, Folds(labels, tuple(range(self.folds))))
