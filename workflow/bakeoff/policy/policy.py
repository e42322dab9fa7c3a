"""An action for each new row."""

import hashlib
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bakeoff import usercode
from bakeoff.core.fit import Fit
from bakeoff.core.rows import Floats, Mask
from bakeoff.errors import BakeoffError
from bakeoff.policy.decision import Decision
from bakeoff.tables.new_rows import NewRows


def decision_list(
    new: NewRows, fit: Fit, refits: Sequence[Fit], decision: Decision, seed: int
) -> pd.DataFrame:
    """`refits` are the same model on parts of the training rows."""
    tickets = lottery(new.keys, seed)
    order = np.argsort(tickets)
    effect = _effects(fit, new, order)
    treat = treated(effect, decision, tickets)
    agree = [treated(_effects(refit, new, order), decision, tickets) == treat for refit in refits]
    table = pd.DataFrame(
        {
            "effect": effect,
            "net_gain": decision.net_gain(effect),
            "action": np.where(treat, "treat", "control"),
            "stability": np.mean(agree, axis=0) if agree else np.nan,
            "caution": new.cautions,
        }
    )
    table.insert(0, new.id_name, new.ids, allow_duplicates=True)
    return table


def lottery(keys: Sequence[str], seed: int) -> Floats:
    """A ticket for each key, the same whatever the order of the rows or the other keys."""
    digests = (hashlib.sha256(f"{seed}:{key}".encode()).digest()[:6] for key in keys)
    return np.array([int.from_bytes(digest) for digest in digests], np.float64)


def treated(effect: Floats, decision: Decision, tickets: Floats) -> Mask:
    """The rows that pay most, as many as the budget allows. Ties go to the lowest tickets."""
    chance = decision.policy(effect)
    treat: Mask = chance == 1
    tied = np.flatnonzero((chance > 0) & ~treat)
    places = int(round(decision.budget * len(effect), 6)) - np.count_nonzero(treat)
    treat[tied[np.argsort(tickets[tied])[:places]]] = True
    return treat


def _effects(fit: Fit, new: NewRows, order: NDArray[np.intp]) -> Floats:
    """Predicted in a fixed order, as a matrix product may round its last rows differently."""
    try:
        predicted = fit.predict(new.covariates.take(order).reset_index(drop=True)).effect
    except Exception as error:  # a library's, or the user's own
        raise BakeoffError(
            f"the model can't predict these rows: {usercode.describe(error)}\n"
            "Correct them, or name another model with --model."
        ) from error
    if predicted is None:
        raise BakeoffError("this model gives no effect for each row. Name another with --model.")
    effect = np.empty(len(order))
    effect[order] = predicted
    if not (finite := np.isfinite(effect)).all():
        raise BakeoffError(
            f"the model gives no finite effect for {new.id_name} {new.ids[np.argmin(finite)]}. "
            "Check that row, or name another model with --model."
        )
    return effect
