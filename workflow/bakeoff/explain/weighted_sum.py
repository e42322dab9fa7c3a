"""A published shortcut for stacks, kept so that its error can be measured.

It adds up the bases' values, each on the base's own scale, with weights from the bases'
correlations with the held-out labels. The meta-model plays no part.
"""

import numpy as np

from bakeoff.core.fit import Fit
from bakeoff.core.rows import Floats, Rows
from bakeoff.explain.outputs import Linked, Output
from bakeoff.models.compose.features import EngineeredFit
from bakeoff.models.compose.resampling import predicted_outcome
from bakeoff.models.compose.stack import StackFit
from bakeoff.models.compose.tuning import TunedFit


def bases_of(fit: Fit) -> tuple[Fit, ...]:
    """The bases of a stack, as fits of the same columns as `fit`. Empty for any other fit."""
    if isinstance(fit, TunedFit):
        return bases_of(fit.inner)
    if isinstance(fit, EngineeredFit):
        return tuple(EngineeredFit(base, fit.terms) for base in bases_of(fit.inner))
    return fit.bases if isinstance(fit, StackFit) else ()


def correlation_weights(bases: tuple[Fit, ...], held_out: Rows) -> Floats:
    def correlation(predicted: Floats) -> float:
        varies = np.ptp(predicted) > 0 and np.ptp(held_out.outcome) > 0
        return float(np.corrcoef(predicted, held_out.outcome)[0, 1]) if varies else 0.0

    found = np.array([correlation(predicted_outcome(base, held_out)) for base in bases])
    return found / found.sum() if found.sum() else np.full(len(bases), 1 / len(bases))


def on_own_scale(run: Output, read: Output) -> tuple[Output, Output]:
    """What TreeSHAP explains: log-odds for boosted classifiers, probabilities for forests."""
    return (read.parts[0], read.parts[0]) if isinstance(read, Linked) else (run, read)
