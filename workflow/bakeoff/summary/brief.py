"""The tables and sentences behind the brief that opens a file's report."""

from collections.abc import Iterator, Mapping

import numpy as np

from bakeoff.core.mean import Mean, events_of
from bakeoff.policy.recommendation import Recommendation
from bakeoff.policy.rule import RuleFit, Tree
from bakeoff.policy.selection import AS_IN_FILE, Valued
from bakeoff.study.results import Case, Study, Tables
from bakeoff.summary.assembling import Row, by_scenario, more_findings
from bakeoff.summary.segments import who_responds
from bakeoff.verdict.plain import Plain
from bakeoff.verdict.sentences import Finding
from bakeoff.verdict.verdict import Verdict

FEW_EVENTS = 50
NO_ONE = Valued(0.0, Mean(0, 0), Mean(0, 0), Mean(0, 0), (0, 0))


def tables(study: Study, verdicts: Mapping[str, Verdict], tables: Tables) -> Tables:
    made, said = {}, []
    for case in study.cases:
        if advice := verdicts[case.name].recommendation:
            population = study.decision.population or case.design.n_rows
            made[case.name], own = _of_case(case, advice, population)
            said += [(case.name, *finding) for finding in own]
    return by_scenario(made) | more_findings(tables, said)


def simple_rule(case: Case, advice: Recommendation) -> tuple[str, Tree] | None:
    """The recommended model if it is a rule, and otherwise the rule that gains most."""
    rules = [e for e in case.entries if e.model.uses_decision and e.name in advice.models]
    rules.sort(key=lambda e: (e.name != advice.model, -advice.models[e.name].value.value))
    fits = ((entry.name, entry.final_fit()) for entry in rules)
    return next(((name, fit.tree) for name, fit in fits if isinstance(fit, RuleFit)), None)


def _of_case(
    case: Case, advice: Recommendation, population: int
) -> tuple[dict[str, list[Row]], list[Finding]]:
    rule = simple_rule(case, advice)
    design = case.design
    plain = Plain(advice, population, design.outcome, design.randomised, *rule or ())
    said, made = [("answer", plain.action()), ("confidence", plain.confidence())], {}
    if not advice.withheld:
        made["totals"] = list(_totals(plain))
        made["segments"], made["calibration"], on_segments = who_responds(case, advice.model)
        said += [("rule", plain.rule_worth())] if rule else []
        said += [("segments", on_segments), *(("risk", t) for t in plain.risks(_few_events(case)))]
    return made, said


def _totals(plain: Plain) -> Iterator[Row]:
    advice, decision = plain.advice, plain.advice.decision
    offers = range(1, len(decision.offers) + 1)
    best = max(offers, key=lambda arm: advice.baselines[arm].value.value)
    everyone = f"Give {decision.offers[best - 1]} to" if len(offers) > 1 else "Treat"
    plans = {"Targeted": plain.targeted()} if advice.targets else {}
    plans[plain.untargeted()] = advice.everyone
    plans.setdefault(f"{everyone} everyone", advice.baselines[best])
    plans |= {"As in the file": advice.baselines[AS_IN_FILE], "Treat no one": NO_ONE}
    chosen = NO_ONE if advice.action == "no_one" else next(iter(plans.values()))
    for name, plan in sorted(plans.items(), key=lambda named: named[1] is not chosen):
        is_over = max(plan.share_treated / decision.budget, plan.spend / decision.spend) > 1.001
        per_row = {
            "treated": plan.share_treated,
            "cost": plan.spend,
            "outcome": plan.outcome,
            "net_gain": plan.value.value,
            "lower": plan.value.lower,
            "upper": plan.value.upper,
        }
        yield {
            "plan": name,
            "recommended": plan is chosen,
            "over_limit": is_over and plan is not chosen and plan is not advice.everyone,
            "population": plain.population,
            **{key: plain.population * own for key, own in per_row.items()},
        }


def _few_events(case: Case) -> int | None:
    seed = case.seeds[0]
    observed = case.samples.held_out(seed)
    rare = events_of(observed)
    fewest = int(np.bincount(observed.arm[rare], minlength=observed.n_arms).min())
    return fewest if rare.mean() < 0.5 and fewest < FEW_EVENTS else None
