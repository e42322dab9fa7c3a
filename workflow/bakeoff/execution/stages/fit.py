"""The `fit` rule: one model on a block of seeds, in a process that is allowed to die."""

import logging
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

from bakeoff.cache.blocks import RETRY
from bakeoff.cache.records import Record
from bakeoff.core.fit import Fit, FitReport
from bakeoff.execution.stages import replication
from bakeoff.execution.stages.fitting import Toolchain, base_context, memo_for
from bakeoff.execution.stages.isolation import Failure, isolated
from bakeoff.execution.stages.job import JobOutput
from bakeoff.execution.stages.lending import Lender, Lending
from bakeoff.models.base import Context, Model
from bakeoff.processes import cpu_seconds
from bakeoff.randomness import seed_global_generators
from bakeoff.study.samples import Samples

if TYPE_CHECKING:
    from bakeoff.study.references import References

LOG = logging.getLogger(__name__)

Splits = Literal["outer", "inner", "none", "scores"]
REPLICATE = {
    "outer": replication.on_outer_folds,
    "inner": replication.on_inner_folds,
    "none": replication.on_all_rows,
    "scores": replication.for_scores,
}


@dataclass(frozen=True)
class FitTask:
    model: Model
    columns: tuple[str, ...]
    samples: Samples
    toolchain: Toolchain
    splits: Splits
    time_limit: float = field(compare=False)
    terms: References | None = None
    """The source of the decision, only for a model that needs it."""
    lenders: tuple[Lender, ...] = ()

    def replicate(self, context: Context) -> dict[str, Any]:
        seed_global_generators(context.seed, "fit")
        folds = self.samples.folds(context.seed)
        rows = replace(
            self.samples.rows(context.seed).with_columns(self.columns), folds=folds.label
        )
        if self.terms:
            rows = replace(rows, decision=self.terms.decision(context.seed))
        started = cpu_seconds()
        try:
            return REPLICATE[self.splits](self.model, rows, folds, context)
        finally:
            LOG.info(
                "seed %d: %.3f CPU seconds in the model", context.seed, cpu_seconds() - started
            )

    def run(self, output: JobOutput) -> None:
        memo = memo_for(output.path, self.samples.blocks.key)
        context = base_context(self.toolchain, output.scratch, memo)
        context = replace(context, memo=Lending(memo, self.lenders, self.samples))

        def compute(seed: int) -> dict[str, Any]:
            parts = self.replicate(replace(context, seed=seed))
            fit, *others = parts["fits"].values() if self.splits == "outer" else [Fit()]
            if fit.is_quick_to_ask and not others:
                parts["predictions"] = fit  # See `Samples.predictions`.
            return parts

        def failed(failure: Failure) -> dict[str, Any]:
            design = Record(self.samples.setup_path)["design"]
            is_private = design.private or not design.fresh_rows
            cause = (is_private and failure.discreet_cause) or failure.cause
            report = FitReport(cause, diagnostics=failure.diagnostics)
            return {"report": report, "cause": failure.cause, RETRY: failure.from_machine or None}

        output.write_stream(lambda seeds: isolated(compute, seeds, failed, self.time_limit))
