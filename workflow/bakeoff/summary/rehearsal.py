"""Tables and sentences about worlds like a file: their likeness, and the next experiment's size."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bakeoff.core.by_offer import over_offers, squeezed
from bakeoff.core.rows import Floats
from bakeoff.core.scores import Scores
from bakeoff.policy.experiment import NO_LEAD, Experiments, leads, untargeted_policies
from bakeoff.scenarios.fitted.scenario import Like
from bakeoff.study.results import Case, Study, Tables
from bakeoff.summary.assembling import as_findings
from bakeoff.verdict.rehearsal import on_likeness, on_models, on_sizes


@dataclass(frozen=True)
class Rehearsal:
    """The cells of a scenario that differ only in `n_train`."""

    family: str
    label: str
    """Their other settings that vary."""
    models: list[str]
    """At each size, the one with the least regret."""
    experiments: Experiments


def tables(study: Study, tables: Tables) -> Tables:
    cases = [case for case in study.cases if isinstance(case.scenario, Like)]
    if not cases:
        return {}
    said, likeness, sizes = [], [], []
    rulings = tables["verdict"].query("metric == 'regret'").set_index("scenario")
    for case in cases:
        if case.name in rulings.index and _is_as_found(case):
            leader, tied = (rulings.loc[case.name, key] for key in ("leader", "tied_with"))
            said.append((case.family, "size", on_models(str(leader), str(tied))))
    for found in rehearsals(cases):
        own, population = found.experiments, study.decision.population
        prefix = f"With {found.label}: " * bool(found.label)
        said += [
            (found.family, "size", prefix + t) for t in on_sizes(own, found.models, population)
        ]
        columns = {
            "n_train": own.sizes.astype(int),
            "model": found.models,
            "value": own.values.mean(axis=1),
            "captured": own.captured,
            "shown_to_pay": own.chances(own.sizes).mean(axis=1),
            "total": own.totals(population, own.sizes) if population else np.nan,
        }
        sizes.append(pd.DataFrame({"scenario": found.family, "cell": found.label, **columns}))
    for family, case in {case.family: case for case in cases}.items():
        assert case.references.truth is not None
        table = case.references.truth.whole("likeness")
        said.append((family, "likeness", on_likeness(table["worlds"].iloc[-1])))
        likeness.append(pd.DataFrame({"scenario": family, **table}))
    findings = [as_findings(said), tables["findings"]]
    made = {"findings": findings, "likeness": likeness, "sizes": sizes}
    return {name: pd.concat(own, ignore_index=True) for name, own in made.items() if own}


def rehearsals(cases: list[Case]) -> Iterator[Rehearsal]:
    groups: dict[tuple[str, str], dict[int, Case]] = {}
    for case in cases:
        label = ", ".join(f"{key}={own}" for key, own in case.cell.items() if key != "n_train")
        groups.setdefault((case.family, label), {})[case.design.n_train] = case
    for (family, label), cells in groups.items():
        sizes = sorted(cells)
        each = [_played(cells[size]) for size in sizes]
        names = [name for name in each[0][1] if all(name in own for _, own in each)]
        if not names:
            continue
        played = np.array([[own[name] for name in names] for _, own in each])
        values, shown = played[..., 0], played[..., 1:]
        best, at = values.mean(axis=2).argmax(axis=1), np.arange(len(sizes))
        # A model that treats all alike may earn most, but it can show nothing about targeting.
        surest = shown.min(axis=3).clip(0).mean(axis=2).argmax(axis=1)
        truth, by_chance, *untargeted = each[-1][0].mean(axis=0)
        plain = truth, max(0, *untargeted), by_chance, _file_size(cells[sizes[0]])
        found = Experiments(
            np.array(sizes, np.float64), values[at, best], shown[at, surest], *plain
        )
        yield Rehearsal(family, label, [names[i] for i in best], found)


def _file_size(case: Case) -> int:
    return int(case.samples.state().n_training)


def _is_as_found(case: Case) -> bool:
    """Whether it has the file's own size and heterogeneity, and nothing else varies."""
    assert isinstance(case.scenario, Like)
    is_plain = case.cell.keys() <= {"n_train", "heterogeneity"}
    return is_plain and (case.design.n_train, case.scenario.heterogeneity) == (_file_size(case), 1)


def _played(case: Case) -> tuple[Floats, dict[str, Floats]]:
    """For each seed: the values of some fixed policies, and each model's value and `leads`.

    Those policies follow the true effects, give arms by chance, and then treat all rows alike.
    """
    fixed, failed = [], [0.0, NO_LEAD, NO_LEAD]
    models = {entry.name: np.tile(failed, (len(case.seeds), 1)) for entry in case.entries}
    answered = set()
    for at, seed in enumerate(case.seeds):
        reference, known = case.reference(seed), case.samples.known(seed)
        assert known is not None and reference.true_effect is not None
        observed = case.samples.held_out(seed)
        scores, decision = Scores(observed, known.expected, known.chances), reference.decision
        effect, gain, weights = reference.true_effect, reference.gain, reference.weights
        rivals = untargeted_policies(effect, decision, weights)
        each = decision.policy(effect, weights), squeezed(known.chances[:, 1:]), *rivals
        fixed.append([scores.mean(over_offers(own * gain)).value for own in each])
        for entry in case.entries:
            if (found := entry.predictions(seed)) and found.effect is not None:
                if (own := found.policy) is None:
                    own = decision.policy(found.effect, weights)
                shown = leads(own, rivals, gain, scores, decision, case.design.n_train)
                models[entry.name][at] = scores.mean(over_offers(own * gain)).value, *shown
                answered.add(entry.name)
    return np.array(fixed), {name: own for name, own in models.items() if name in answered}
