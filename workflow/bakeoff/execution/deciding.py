"""From a planned study to the policy that it recommends, running only the jobs that this needs."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bakeoff.core.fit import Fit, SameEffect
from bakeoff.core.rows import Rows, taken
from bakeoff.errors import BakeoffError, unknown
from bakeoff.execution.planning.plan import Plan
from bakeoff.execution.planning.vetting import once
from bakeoff.execution.running.session import complete
from bakeoff.execution.stages.replication import NOTHING
from bakeoff.models.base import Context
from bakeoff.models.distilled.lacking import learn_lacking
from bakeoff.models.distilled.student import Student
from bakeoff.models.lightgbm.inputs import FeatureLayout
from bakeoff.policy.policy import Evidence, Policy, Support
from bakeoff.policy.recommendation import Recommendation
from bakeoff.policy.rule import RuleFit, leaves
from bakeoff.scenarios.file.scenario import File
from bakeoff.study.results import Case, Entry, Study
from bakeoff.summary.judging import recommendation_for
from bakeoff.tables.new_rows import NewRows, Schema
from bakeoff.tables.notation import Notation
from bakeoff.verdict.advice import decision_sentence, rule_sentence
from bakeoff.verdict.conditions import described
from bakeoff.verdict.wording import with_interval

REMEMBERED_ROWS = 50_000
"""The fixed cut-off, and each column's spread, are learnt from at most this many."""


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
    notation = Notation(**{key: getattr(file, key) for key in Notation.model_fields})
    columns = case.samples.setup().state.columns
    return Schema(columns, file.id, notation, file.weight, case.references.settings.columns)


def policy_for(
    plan: Plan, case: Case, schema: Schema, model: str | None, cores: int | None
) -> tuple[Policy, Recommendation | None]:
    """The policy of `model`, or else the recommended one; and the study's recommendation."""
    if model is not None and not case.entry(model).model.predicts:
        raise BakeoffError(f"{model} gives only an average effect. Name another model.")
    stages = [blocks for e in case.entries for blocks in (e.fit_blocks, e.inner_blocks)]
    complete(plan, [case.select_blocks, case.references.nuisance, *stages], cores)
    advice, seed = recommendation_for(case), case.seeds[0]
    rows = case.samples.rows(seed)
    if name := model or (advice.winning_model if advice else None):
        fit, refits = _fits(plan, case, case.entry(name), cores)
    elif advice is None or advice.withheld:
        reason = (
            decision_sentence(advice) if advice else f"'{case.name}' has no recommended policy."
        )
        raise BakeoffError(f"{reason} To go ahead anyway, name a model with --model.")
    else:
        fit, refits = SameEffect(advice.constants), [*map(SameEffect, advice.refitted_constants)]
    # With a test file, the refits are inner ones, which the study had no need to distil.
    seen = rows.with_columns(case.entry(name).columns if name else ())
    refits = [
        own.distilled(seen, Context(seed).rng("distilling"), intervals=False) for own in refits
    ]
    has_own = name and case.entry(name).model.gives_row_intervals
    policy = Policy(
        schema,
        fit,
        case.references.settings,
        refits,
        seed,
        name,
        support=_support(plan, case, advice, is_recommended=model is None) if advice else None,
        intervals=fit if has_own else _intervals(plan, case, name, cores),
        offers=case.design.offers,
        largest_outcome=float(np.abs(rows.outcome).max()),
    )
    policy = replace(policy, evidence=_evidence(policy, rows, advice, is_named=bool(model)))
    return policy.knowing(_remembered(case, rows, schema)), advice


def _remembered(case: Case, rows: Rows, schema: Schema) -> NewRows:
    some = slice(REMEMBERED_ROWS)  # The rows' order is random.
    numbers = FeatureLayout.of(rows.covariates).numbers(rows.covariates.iloc[some])
    amounts = {name: own[some] for name, own in case.references.columns(case.seeds[0]).items()}
    return schema.of_numbers(numbers, amounts, taken(rows.weights, some))


def _in_words(policy: Policy) -> Iterator[str]:
    for path, leaf in leaves(policy.fit.tree) if isinstance(policy.fit, RuleFit) else ():
        if leaf.arm:
            offer = f" with {policy.offers[leaf.arm - 1]}" * (len(policy.offers) > 1)
            whom = f"where {described(path, policy.schema.columns)}" if path else "everyone"
            yield f"Treat{offer} {whom}."


def _evidence(
    policy: Policy, rows: Rows, advice: Recommendation | None, is_named: bool
) -> Evidence:
    rule = [*_in_words(policy), rule_sentence(policy.settings)]
    valued = advice and (advice.models.get(policy.source) if is_named else advice.policy)
    if valued and is_named:
        rule.append(f"On held-out rows it gains {with_interval(valued.value)} a row.")
    return Evidence(
        (decision_sentence(advice),) if advice else (),
        tuple(rule),
        (valued.value.value, valued.value.lower, valued.value.upper) if valued else None,
        len(rows),
        hashlib.sha256(rows.outcome.tobytes()).hexdigest()[:8],
    )


def _intervals(plan: Plan, case: Case, name: str | None, cores: int | None) -> Fit | None:
    """Those of the first model that gives any, and sees the same columns as this one."""
    columns = case.entry(name).columns if name else case.design.default_covariates
    able = [e for e in case.entries if e.model.gives_row_intervals and e.columns == columns]
    if not able:
        return None
    fit = _fit_on_all_rows(plan, case, able[0], cores)
    return None if isinstance(fit, str) else fit


def _support(
    plan: Plan, case: Case, advice: Recommendation, is_recommended: bool
) -> Support | None:
    if case.design.randomised and not advice.overlap.lacking:
        return None
    nuisance = case.references.nuisance
    assert nuisance is not None
    seed, selection = next(iter(case.selections().items()))

    def learn() -> dict[str, Student | None]:
        rows = case.samples.rows(seed).with_columns(case.design.default_covariates)
        fits = nuisance.read(seed, "fits")
        return {"student": learn_lacking(fits, selection.overlap, rows.covariates, Context(seed))}

    student = once(plan.jobs, "support", (nuisance.key, seed, learn_lacking), "student", learn)[1]
    return student and Support(student, advice.constants if is_recommended else None)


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
