"""A recommendation in words."""

import math
from collections.abc import Iterator

from bakeoff.core.mean import TOO_FEW_EVENTS
from bakeoff.core.overlap import TOLERATED
from bakeoff.core.rows import arm_names
from bakeoff.limits import MAX_ARMS
from bakeoff.policy.decision import Constants, Decision
from bakeoff.policy.recommendation import Recommendation
from bakeoff.policy.settings import DecisionSettings
from bakeoff.policy.spending import ALL_OFFERS, FLAT, counts_rows
from bakeoff.verdict.wording import figure, listed, percent, with_interval

NO_ONE = "treat no one"
CALLS = {
    "target": "targeting pays",
    "probably": "targeting probably pays",
    "everyone": "no gain from targeting",
    "no_one": "no gain from targeting",
    "poor_overlap": "poor overlap",
    "unidentified": "unidentified",
}


def everyone(decision: Decision, constants: Constants) -> str:
    """The name of the best untargeted policy that treats someone."""
    return f"treat {_whom(decision, constants, with_shares=False)}"


def _whom(decision: Decision, constants: Constants, with_shares: bool = True) -> str:
    if decision.goes_by_amounts(constants):
        return "by value and cost alone"
    shares = zip(decision.offers, decision.best_lottery(constants), strict=True)
    given = {f" with {arm}" * (len(constants) > 1): share for arm, share in shares if share > 0}
    if max(given.values()) == 1:
        return f"everyone{next(iter(given))}"
    if not with_shares:
        return f"at random{' and'.join(given)}"
    return " and ".join(f"{_percent(share)} at random{offer}" for offer, share in given.items())


def rule_sentence(settings: DecisionSettings) -> str:
    def amount(given: float | str) -> str:
        return f"its {given}" if isinstance(given, str) else f"{given:g}"

    each = settings.cost if isinstance(settings.cost, dict) else {"": settings.cost}
    cost = listed((amount(own) + f" for {arm}" * bool(arm) for arm, own in each.items()), MAX_ARMS)
    text = f"A row is worth treating if {amount(settings.value)} × its effect is more than {cost}"
    text += f", for at most {100 * settings.budget:g}% of rows" * (settings.budget < 1)
    return text + (f", within a spend of {settings.spend:g} a row." if settings.spend else ".")


def winner(advice: Recommendation) -> str:
    return (
        advice.winning_model
        or {
            "everyone": everyone(advice.decision, advice.constants),
            "no_one": NO_ONE,
            "poor_overlap": "none (poor overlap)",
            "unidentified": "none (unidentified)",
        }[advice.action]
    )


def ties(advice: Recommendation) -> list[str]:
    """The policies that can't be told from the winner."""
    untargeted = everyone(advice.decision, advice.constants)
    if advice.targets:
        behind = advice.behind_model.items()
        leads = advice.targeted.over_everyone, advice.targeted.over_no_one
        rivals = [*zip((untargeted, NO_ONE), leads, strict=True), *behind]
        return [name for name, gap in rivals if name != advice.model and gap.lower <= 0]
    treats_all = advice.action == "everyone"
    tied = [
        name
        for name, policy in advice.models.items()
        if (policy.over_everyone if treats_all else policy.over_no_one).upper >= 0
    ]
    if not advice.everyone.value.differs_from_zero:
        tied.insert(0, NO_ONE if treats_all else untargeted)
    return tied


def decision_sentence(advice: Recommendation) -> str:
    if advice.action == "unidentified":
        return (
            "No policy is recommended. By the graph, no set of covariates identifies the effect, "
            "so every estimate may be biased. Measure the hidden confounder, or randomise."
        )
    if advice.action == "poor_overlap":
        return _poor_overlap(advice)
    untargeted = _whom(advice.decision, advice.constants)
    if advice.targets:
        return _targeted(advice, untargeted)
    text = f"No model beats treating {untargeted if advice.action == 'everyone' else 'no one'}."
    if advice.model is None:
        text += " No model's effects vary between rows, so targeting went untested."
    elif (gain := advice.models[advice.model].from_targeting).se == 0:
        text += " Targeting would treat the same rows."
    else:
        text += f" Targeting with {advice.model} would add {with_interval(gain)} a row."
    return f"{text} {_untargeted(advice, untargeted)}"


def _targeted(advice: Recommendation, untargeted: str) -> str:
    rival = untargeted if advice.everyone.value.value > 0 else "no one"
    policy, gain = advice.targeted, advice.targeted.from_targeting
    text = (
        f"{CALLS[advice.action].capitalize()}: use {advice.model}. Targeting treats "
        f"{policy.share_treated:.0%} of the rows, for a net gain of "
        f"{with_interval(policy.value)} a row"
    )
    if advice.action == "target":
        return f"{text}, which is {with_interval(gain)} more than treating {rival}."
    text += ". That is the best bet, but it isn't proven"
    if gain.se == 0:
        return f"{text}: with a fold held out, too few rows were left to choose it."
    text += f": on held-out rows it adds {with_interval(gain)} to treating {rival}"
    return (
        f"{text}, so it could lose {figure(-gain.lower)} a row." if gain.lower < 0 else f"{text}."
    )


def effect_sentence(advice: Recommendation, outcome: str, randomised: bool) -> str:
    effects = zip(advice.effects, _whose(advice), strict=True)
    effect = listed((f"{with_interval(own.on_all)}{whose}" for own, whose in effects), MAX_ARMS)
    text = f"The doubly robust estimate of the average effect on {outcome} is {effect}."
    if math.isnan(advice.effects[0].on_all.df):
        text += f" There are {TOO_FEW_EVENTS}."
    if advice.overlap.poor:
        return f"{text} With this overlap it rests on extrapolation: don't rely on it."
    if advice.overlap.lacking:
        text += (
            f" This and every policy's value leave out the {percent(advice.overlap.lacking)} of "
            "rows that lack overlap."
        )
    return text if randomised else f"{text} It is causal only if no confounder is left out."


def treated_sentences(advice: Recommendation) -> Iterator[str]:
    for own, whose in zip(advice.effects, _whose(advice), strict=True):
        text = f"The effect on the treated{whose} is {with_interval(own.on_treated)}."
        lacking = f"{percent(own.treated_lacking)} of them had almost no chance to be controls"
        if own.treated_lacking > TOLERATED:
            yield f"{text} But {lacking}, so it rests on extrapolation: don't rely on it."
        else:
            yield f"{text} {lacking}, and are left out." if own.treated_lacking else text


def change_sentences(advice: Recommendation) -> Iterator[str]:
    for own, whose in zip(advice.effects, _whose(advice), strict=True):
        if own.earlier:
            yield (
                f"The effect{whose} has changed: it is {with_interval(own.earlier)} in the "
                f"training file, and {with_interval(own.on_all)} in the test file. The verdict and "
                "the policies follow the test file. The models' own estimates are of the training "
                "file."
            )


def offer_sentences(advice: Recommendation) -> Iterator[str]:
    """Which offers are worth keeping, and how much money is worth spending."""
    if advice.withheld:
        return
    uses = list(zip(advice.decision.offers, advice.policy.uses, strict=False))
    for call, opening in (("keep", "Keep"), ("unproven", "Used, but not proven to be needed:")):
        for arm, use in (named for named in uses if named[1].call == call):
            yield (
                f"{opening} {arm}. It goes to {percent(use.share)} of the rows, and adds "
                f"{with_interval(use.adds)} a row to what the other offers could gain."
            )
    if dropped := [arm for arm, use in uses if use.call == "drop"]:
        yield f"Not worth its cost here, beside the other choices: {listed(dropped, MAX_ARMS)}."
    curve = advice.spending.get(ALL_OFFERS if advice.targets else FLAT)
    if curve and not counts_rows(advice.decision) and (enough := curve[0]).spend:
        yield (
            f"More money stops paying at about {figure(enough.spend)} a row, where the net gain is "
            f"{with_interval(enough.value)}."
        )


def _whose(advice: Recommendation) -> list[str]:
    offers = advice.decision.offers
    return [f" for {arm}" * (len(offers) > 1) for arm in offers]


def _untargeted(advice: Recommendation, whom: str) -> str:
    value = advice.everyone.value
    text = f"Treating {whom} has a net gain of {with_interval(value)} a row"
    if value.differs_from_zero:
        return f"{text}."
    text += ", so the data can't tell that from treating no one."
    chosen = advice.untargeted
    if chosen.share_treated and not math.isclose(chosen.value.value, value.value):
        gained = with_interval(chosen.value)
        text += f" Choosing between the two on other rows gained {gained}."
    return text


def _poor_overlap(advice: Recommendation) -> str:
    below, floors = advice.overlap.below, advice.overlap.floors
    if len(below) > 2:
        names = arm_names(advice.decision.offers)
        rare = zip(names, below, strict=True)
        where = listed(f"of {arm} for {share:.0%}" for arm, share in rare if share >= 0.005)
        return (
            f"Poor overlap: no policy is recommended. There was almost no chance {where} of the "
            "rows. Keep only the kinds of rows found in every arm, or compare fewer arms."
        )
    sides = (
        (below[1], f"under {_percent(floors[1])}"),
        (below[0], f"over {_percent(1 - floors[0])}"),
    )
    where = " and ".join(f"{bound} for {share:.0%}" for share, bound in sides if share >= 0.005)
    return (
        f"Poor overlap: no policy is recommended. The chance of treatment is {where} of the rows, "
        "so the other arm holds almost no one like them. Keep only the kinds of rows found in both "
        "arms, or estimate the effect on the smaller arm alone, as `estimand: att` does for the "
        "treated."
    )


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%"
