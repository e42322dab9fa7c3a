"""How far the arms overlap, and how well each estimator balances them."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from bakeoff.core.rows import Floats
from bakeoff.graph.describe import names_or_nothing
from bakeoff.models.balance import Balance
from bakeoff.models.estimators.base import SCORE_BINS, score_histogram
from bakeoff.report.figure import Figure
from bakeoff.report.panels import set_margins, text_width
from bakeoff.report.style import FAINT, INK, MUTED, model_colours, model_labels, short
from bakeoff.study.results import Case, Study
from bakeoff.summary.confounding import SCORES, balances, estimator_fits

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Sheet

MOST_PANELS = 9
MOST_FEATURES = 20
ARM_COLOURS = ("#999999", "#332288")
WELL_BALANCED = 0.1


def _panels(sheet: Sheet, count: int) -> list[Axes]:
    columns = min(count, 3)
    return [sheet.add_subplot(-(-count // columns), columns, i + 1) for i in range(count)]


def overlap_figure(case: Case) -> Figure | None:
    same_scores: dict[bytes, tuple[list[str], Floats]] = {}
    for entry, fit in estimator_fits(case):
        if fit.overlap is not None:
            same_scores.setdefault(fit.overlap.tobytes(), ([], fit.overlap))[0].append(entry.name)
    shown = list(same_scores.values())[:MOST_PANELS]
    if not (shown := shown or _reference_scores(case)):
        return None

    def draw(sheet: Sheet) -> None:
        edges = np.linspace(0, 1, SCORE_BINS + 1)
        for axes, (names, counts) in zip(_panels(sheet, len(shown)), shown, strict=True):
            shares = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
            for sign, share, colour in zip((-1, 1), shares, ARM_COLOURS, strict=True):
                axes.stairs(sign * share, edges, fill=True, color=colour)
            axes.axhline(0, color=INK, linewidth=0.6)
            axes.yaxis.set_major_formatter(lambda value, _: f"{abs(value):g}%")
            axes.set(xlim=(0, 1), xlabel="propensity score")
            axes.locator_params(nbins=5)
            lines = names if len(names) <= 3 else [*names[:2], f"and {len(names) - 2} others"]
            axes.set_title("\n".join(map(short, lines)), fontsize=8.5)
        keys = [Patch(color=colour) for colour in ARM_COLOURS[::-1]]
        sheet.legend(keys, ["treated", "control"], loc="outside lower center", ncols=2)

    caption = (
        f"The share of each arm at each propensity score, in seed {case.seeds[0]}. Where only one "
        "arm has rows, the effect is extrapolated, not measured."
    )
    size = 8.0, 0.9 + 2.2 * -(-len(shown) // 3)
    return Figure("overlap", "causal", "Propensity overlap", caption, draw, size, case.name)


def _reference_scores(case: Case) -> list[tuple[list[str], Floats]]:
    """Scores that belong to no candidate: the true ones, or else the nuisance model's."""
    seed = case.seeds[0]
    reference = case.reference(seed)
    truth, scores = case.scenario.true_propensity(seed, case.samples.setup()), reference.scores
    if (known := case.samples.known(seed)) and len(case.design.offers) == 1:
        truth = known.chances[:, 1]
    found = [] if truth is None else [("true scores", truth, np.asarray(reference.treatment))]
    for at, name in enumerate(case.design.offers if truth is None else (), 1):
        if scores is not None:
            title = name if len(scores.offers) > 1 else "cross-fitted scores"
            found.append((title, (pair := scores.pair(at)).chances[:, 1], pair.observed.arm))
    varying = [own for own in found if np.ptp(own[1]) > 0][:MOST_PANELS]
    return [([title], score_histogram(chance, arm == 1)) for title, chance, arm in varying]


def balance_figure(study: Study, case: Case) -> Figure | None:
    seen = {entry.name: entry.columns for entry in case.entries}
    by_set: dict[tuple[str, ...], list[tuple[str, tuple[Balance, ...]]]] = {}
    for name, gaps in balances(case).items():
        by_set.setdefault(seen.get(name, case.design.default_covariates), []).append((name, gaps))
    if not (shown := list(by_set.items())[:MOST_PANELS]):
        return None
    colours = model_colours(study) | {SCORES: INK}
    labels = model_labels(case) | ({SCORES: SCORES} if case.design.needs_evidence else {})
    # Each panel has room for its features, and for its legend beside them.
    rows = [max(min(len(f[0][1]), MOST_FEATURES), len(f) + 1) + 1 for _, f in shown]

    def draw(sheet: Sheet) -> None:
        features = {short(b.feature) for _, fits in shown for b in fits[0][1]}
        widest = sorted(features, key=len)[-MOST_FEATURES:]
        set_margins(sheet, text_width(widest) + 0.3, text_width(labels.values()) + 0.8, 0.6, 0.55)
        sheet.subplots_adjust(hspace=1.6 * len(rows) / sum(rows))
        panels = sheet.subplots(len(shown), sharex=True, squeeze=False, height_ratios=rows)[:, 0]
        for axes, (columns, fits) in zip(panels, shown, strict=True):
            worst = sorted(fits[0][1], key=lambda b: -abs(b.before))[:MOST_FEATURES]
            at = np.arange(len(worst))
            axes.axvspan(-WELL_BALANCED, WELL_BALANCED, color=FAINT, linewidth=0)
            axes.axvline(0, color=MUTED, linewidth=0.8)
            keys: list[Line2D] = axes.plot([b.before for b in worst], at, "o", c=INK, mfc="none")
            for i, (name, own) in enumerate(fits):
                after = {b.feature: b.after for b in own}
                dodge = 0.6 * ((i + 0.5) / len(fits) - 0.5)
                gaps = [after.get(b.feature, np.nan) for b in worst]
                keys += axes.plot(gaps, at + dodge, "o", color=colours[name], ms=4.5)
            names = ["before", *(labels[name] for name, _ in fits)]
            axes.legend(keys, names, loc="center left", bbox_to_anchor=(1, 0.5), fontsize=8)
            axes.set_yticks(at, [short(b.feature) for b in worst])
            axes.set_ylim(len(worst) - 0.5, -0.5)
            axes.set_title(short(f"adjusted for {names_or_nothing(columns)}", 70), fontsize=8.5)
        panels[-1].set_xlabel("treated mean minus control mean, in standard deviations")

    caption = (
        f"Up to {MOST_FEATURES} of the least balanced covariates in seed {case.seeds[0]}, before "
        f"and after adjustment. The band marks gaps under {WELL_BALANCED}. Balance shows that an "
        "adjustment did its job, not that the set is valid: a collider can be balanced too."
    )
    size = 8.0, 1.0 + 0.22 * sum(rows) + 0.3 * len(shown)
    return Figure("balance", "causal", "Covariate balance", caption, draw, size, case.name)
