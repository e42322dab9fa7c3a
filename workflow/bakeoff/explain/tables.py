"""Tables of importances and of each explained row, and the sentences that sum them up."""

from typing import Any

import numpy as np
import pandas as pd

from bakeoff.explain.importance import ModelExplanations
from bakeoff.study.results import Study
from bakeoff.summary.assembling import more_findings

IMPORTANCE = ["scenario", "model", "method", "feature", "importance", "lower", "upper"]
IMPORTANCE += ["best_rank", "worst_rank", "output", "error"]


def tables(study: Study, tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    asked = [(c, entry) for c in study.cases for entry in c.entries if entry.explain_blocks]
    importance, methods, sentences = [], [], []
    values: dict[str, list[pd.DataFrame]] = {}
    for case, entry in asked:
        explained = ModelExplanations.load(case, entry)
        text = _sentences(explained) if explained.fits else _why_not(explained)
        sentences.append((case.name, "explanation", text))
        if not explained.fits:
            continue
        names = {"scenario": case.name, "model": entry.name}
        # A table under local/ is never published.
        table = "local/shapley_values" if case.design.private else "shapley_values"
        values.setdefault(table, []).append(_first_seed(explained, names))
        for method in explained.first.values:
            about: dict[str, Any] = {
                "output": explained.first.output,
                "error": explained.error(method),
            }
            importance.append(explained.importance(method).assign(**names, method=method, **about))
            methods.append({**names, "method": method, **about, **_how(explained, method)})

    found = {"importance": pd.DataFrame(columns=IMPORTANCE)} | more_findings(tables, sentences)
    if importance:
        found["importance"] = pd.concat(importance, ignore_index=True)[IMPORTANCE]
        found["explanations"] = pd.DataFrame(methods)
    return found | {name: pd.concat(lines, ignore_index=True) for name, lines in values.items()}


def _how(explained: ModelExplanations, method: str) -> dict[str, object]:
    fits = explained.fits.values()
    exact = "exact" if all(fit.exact for fit in fits) else "sampled"
    weights = np.mean([fit.base_weights for fit in fits], axis=0)
    shortcut = "bases weighted " + " : ".join(f"{weight:.4f}" for weight in weights)
    return {
        "algorithm": exact if method == "shapley" else shortcut,
        "fits": len(fits),
        "rows": sum(len(fit.rows) for fit in fits),
    }


def _first_seed(explained: ModelExplanations, names: dict[str, str]) -> pd.DataFrame:
    """A line for each explained row and feature."""
    seed = explained.seeds[0]
    folds = explained.case.samples.folds(seed)
    # With a train and test split, a row is known by its place among the test rows.
    labels, found = folds.label[folds.test], []
    places = explained.case.samples.fields(seed)["places"]
    places = np.arange(len(labels)) if places is None else places[folds.test].argsort().argsort()
    for fit in (fit for (its_seed, _), fit in explained.fits.items() if its_seed == seed):
        numbers = places[labels == folds.held_out[fit.fold]][fit.rows] + 1
        width = len(fit.features)
        columns = {
            "seed": seed,
            "row": np.repeat(numbers, width),
            "feature": list(fit.features) * len(numbers),
            "value": fit.inputs.ravel(),
            "shapley": fit.values["shapley"].ravel(),
            "se": fit.standard_errors.ravel(),
            "prediction": np.repeat(fit.predictions, width),
            "baseline": fit.baseline,
        }
        found.append(pd.DataFrame({**names, **columns}))
    return pd.concat(found).sort_values("row", kind="stable")


def _why_not(explained: ModelExplanations) -> str:
    failed = all(found is None for _, found in explained.entry.explanations())
    why = "its fits failed" if failed else "it gives no finite prediction of the output asked for"
    return f"{explained.entry.name} isn't explained: {why}."


def _sentences(explained: ModelExplanations) -> str:
    name, table = explained.entry.name, explained.importance("shapley")
    what = "estimated effect" if explained.first.output == "effect" else "prediction"
    top = table[table.importance > 0].head(3)
    if top.empty:
        return f"The {what} of {name} depends on no feature."
    listed = ", then ".join(f"'{feature}'" for feature in top.feature)
    text = f"The {what} of {name} depends most on {listed}."
    if len(explained.fits) > 1 and len(table) > 1:
        leads = int((explained.ranks("shapley")[top.feature.iloc[0]] == 1).sum())
        text += f" That first feature leads in {leads} of {len(explained.fits)} fits."
    if all(fit.exact for fit in explained.fits.values()):
        text += " The Shapley values are exact."
    else:
        text += f" The Shapley values have a sampling error of {explained.error('shapley'):.1%}."
    if "weighted_sum" in explained.first.values:
        error = explained.error("weighted_sum")
        text += f" The weighted sum of its bases' values is off from them by {error:,.0%}."
    return text
