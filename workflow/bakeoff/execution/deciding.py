"""From a planned study to the policy that it recommends, running only the jobs that this needs."""

import numpy as np

from bakeoff.core.fit import Fit, SameEffect
from bakeoff.errors import BakeoffError, unknown
from bakeoff.execution.planning.plan import Plan
from bakeoff.execution.running.session import complete
from bakeoff.execution.stages.replication import NOTHING
from bakeoff.policy.policy import Policy, Support
from bakeoff.policy.recommendation import Recommendation
from bakeoff.scenarios.file.scenario import File
from bakeoff.study.results import Case, Entry, Study
from bakeoff.summary.judging import recommendation_for
from bakeoff.tables.new_rows import Schema
from bakeoff.verdict.advice import decision_sentence


def file_case(study: Study, name: str | None) -> Case:
    found = {
        case.name: case
        for case in study.cases
        if isinstance(case.scenario, File) and case.design.treatment is not None
    }
    if not found:
        raise BakeoffError(
            "deciding needs a scenario with a `file` and a `treatment`. "
            "`bakeoff init --data` writes one."
        )
    if name is None and len(found) > 1:
        raise BakeoffError(f"choose a scenario with --scenario: {', '.join(found)}.")
    if name is not None and name not in found:
        raise BakeoffError(unknown("file scenario", name, found))
    return found[name or next(iter(found))]


def schema_of(case: Case) -> Schema:
    file = case.scenario
    assert isinstance(file, File)
    return Schema(
        case.samples.setup().state.columns,
        file.id,
        file,
        file.weight,
        case.references.settings.columns,
    )


def policy_for(
    plan: Plan, case: Case, schema: Schema, model: str | None, cores: int | None
) -> tuple[Policy, Recommendation | None]:
    """The policy of `model`, or else the recommended one; and the study's recommendation."""
    if model is not None and not case.entry(model).model.predicts:
        raise BakeoffError(f"{model} gives only an average effect. Name another model.")
    stages = [blocks for e in case.entries for blocks in (e.fit_blocks, e.inner_blocks)]
    complete(plan, [case.select_blocks, case.references.nuisance, *stages], cores)
    advice = recommendation_for(case)
    if name := model or (advice.winning_model if advice else None):
        fit, refits = _fits(plan, case, case.entry(name), cores)
    elif advice is None or advice.withheld:
        reason = (
            decision_sentence(advice) if advice else f"'{case.name}' has no recommended policy."
        )
        raise BakeoffError(f"{reason} To go ahead anyway, name a model with --model.")
    else:
        fit, refits = SameEffect(advice.constants), [*map(SameEffect, advice.refitted_constants)]
    seed = case.seeds[0]
    settings, largest = case.references.settings, np.abs(case.samples.observed(seed).outcome).max()
    support = _support(case, advice, is_recommended=model is None) if advice else None
    intervals = _intervals(plan, case, name, cores)
    about_past = support, intervals, case.design.offers, float(largest)
    return Policy(schema, fit, settings, refits, seed, name, *about_past), advice


def _intervals(plan: Plan, case: Case, name: str | None, cores: int | None) -> Fit | None:
    """The named model's if it gives any, or else those of the first that sees the same columns."""
    columns = case.entry(name).columns if name else case.design.default_covariates
    able = [e for e in case.entries if e.model.gives_row_intervals and e.columns == columns]
    if not able:
        return None
    fit = _fit_on_all_rows(plan, case, next((e for e in able if e.name == name), able[0]), cores)
    return None if isinstance(fit, str) else fit


def _support(case: Case, advice: Recommendation, is_recommended: bool) -> Support | None:
    if case.design.randomised and not advice.overlap.lacking:
        return None
    assert case.references.nuisance is not None
    seed, selection = next(iter(case.selections().items()))
    fits = case.references.nuisance.read(seed, "fits")
    return Support(selection.overlap, fits, advice.constants if is_recommended else None)


def _fits(plan: Plan, case: Case, entry: Entry, cores: int | None) -> tuple[Fit, list[Fit]]:
    """The model's fit on all rows, and those that left some out."""
    if isinstance(whole := _fit_on_all_rows(plan, case, entry, cores), str):
        raise BakeoffError(f"the fit on all rows failed: {whole}")
    return whole, [fit for s in case.seeds for left_out, fit in entry.fits(s).items() if left_out]


def _fit_on_all_rows(plan: Plan, case: Case, entry: Entry, cores: int | None) -> Fit | str:
    """Or why it failed. The study has made it already, unless there is a test file."""
    if (made := entry.fits(case.seeds[0]).get(NOTHING)) is not None:
        return made
    blocks = plan.fit_on_all_rows(case, entry)
    complete(plan, [blocks], cores)
    seed, report = next(blocks.each("report"))
    found: Fit | str = report.failure or blocks.read(seed, "fits")[NOTHING]
    return found
