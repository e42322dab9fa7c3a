"""A candidate that is also a model of the study lends its stored fits to whatever chooses it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bakeoff.cache.blocks import Blocks
from bakeoff.core.rows import Rows
from bakeoff.models.base import Context, Memo, Model
from bakeoff.study.samples import Samples

type Lender = tuple[Model, tuple[str, ...], Blocks]
"""A model, its columns and its outer fits."""


@dataclass(frozen=True)
class Lending:
    """A memo that first looks among the lenders' fits."""

    memo: Memo
    lenders: tuple[Lender, ...]
    samples: Samples

    def __call__(
        self, function: Callable[..., Any], args: tuple[Any, ...], context: Context
    ) -> Any:
        for model, columns, blocks in self.lenders if function is Model.train else ():
            if (model, columns) == (args[0], tuple(args[1].covariates)):
                rows, folds = self.samples.rows(context.seed), self.samples.folds(context.seed)
                for left_out, fit in (blocks.read(context.seed, "fits") or {}).items():
                    if _same(rows.take(~folds.mask(left_out)).with_columns(columns), args[1]):
                        return fit
        return self.memo(function, args, context)


def _same(ours: Rows, theirs: Rows) -> bool:
    return ours.covariates.equals(theirs.covariates) and all(
        np.array_equal(getattr(ours, name), getattr(theirs, name))
        for name in ("outcome", "treatment", "weights")
    )
