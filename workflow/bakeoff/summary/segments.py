"""The tables of who responds. They come from the first seed's scores."""

from collections.abc import Mapping

from bakeoff.core.by_offer import as_table
from bakeoff.core.mean import Mean
from bakeoff.policy.segments import Segments, fifths, segments
from bakeoff.randomness import stream
from bakeoff.study.results import Case
from bakeoff.summary.assembling import Row
from bakeoff.tables.columns import Column
from bakeoff.verdict.conditions import described
from bakeoff.verdict.wording import listed


def columns_of(case: Case) -> Mapping[str, Column]:
    """Empty for a scenario that reads no file."""
    return getattr(case.samples.state(), "columns", {})


def who_responds(case: Case, model: str | None) -> tuple[list[Row], list[Row], str]:
    """The segments, the calibration of `model`, and a sentence on the segments."""
    seed, offers = next(iter(case.selections())), case.design.offers
    reference = case.reference(seed)
    assert reference.scores is not None
    scores, rows = reference.scores.with_overlap, case.samples.rows(seed)
    rows = rows.with_columns(case.design.default_covariates).take(case.samples.folds(seed).test)
    found = segments(rows, scores, reference.decision, stream(seed, "segments"))
    columns = columns_of(case)
    groups = [
        {"segment": described(own.path, columns), "arm": arm, "share": own.share}
        | {**_cells(effect), "net_gain": gain}
        for own in found.groups
        for arm, effect, gain in zip(offers, own.effects, own.gains, strict=True)
    ]
    calibration = []
    if model and (answers := case.entry(model).predictions(seed)) and answers.effect is not None:
        calibration = [
            {"model": model, "arm": offers[at], "fifth": own.number, "share": own.share}
            | {"predicted": own.predicted, **_cells(own.measured)}
            for at, predicted in enumerate(as_table(answers.effect).T)
            for own in fifths(predicted, scores, at + 1, reference.folds)
        ]
    return groups, calibration, _sentence(found, offers, columns)


def _cells(effect: Mean) -> Row:
    return {"effect": effect.value, "lower": effect.lower, "upper": effect.upper}


def _sentence(found: Segments, offers: tuple[str, ...], columns: Mapping[str, Column]) -> str:
    if not found.groups:
        return "The file is too small, or its cases too alike, to tell groups apart."
    arms: dict[str, list[str]] = {}
    for arm, path in found.responders.items():
        name = offers[arm - 1] if len(offers) > 1 else "Treatment"
        arms.setdefault(described(path, columns), []).append(name)
    if len(offers) > 2 and [*arms.values()] == [[*offers]]:
        arms = {next(iter(arms)): ["Every offer"]}
    said = (
        f"{listed(names)} {'has' if len(names) == 1 else 'have'} more effect where {where}."
        for where, names in arms.items()
    )
    return " ".join(said) or "The groups' effects differ by no more than chance could explain."
