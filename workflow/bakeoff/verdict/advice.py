"""A recommendation in words."""

import math

from bakeoff.core.mean import TOO_FEW_EVENTS, Mean
from bakeoff.core.overlap import TOLERATED
from bakeoff.policy.decision import Decision
from bakeoff.policy.recommendation import Recommendation
from bakeoff.verdict.wording import figure, percent, with_interval

NO_ONE = "treat no one"
CALLS = {
    "target": "targeting pays",
    "probably": "targeting probably pays",
    "everyone": "no gain from targeting",
    "no_one": "no gain from targeting",
    "poor_overlap": "poor overlap",
    "unidentified": "unidentified",
}


def everyone(decision: Decision) -> str:
    return "treat everyone" if decision.budget >= 1 else "treat at random"


def winner(advice: Recommendation) -> str:
    return (
        advice.winning_model
        or {
            "everyone": everyone(advice.decision),
            "no_one": NO_ONE,
            "poor_overlap": "none (poor overlap)",
            "unidentified": "none (unidentified)",
        }[advice.action]
    )


def ties(advice: Recommendation) -> list[str]:
    """The policies that can't be told from the winner."""
    if advice.targets:
        behind = advice.behind_model.items()
        leads = advice.targeted.over_everyone, advice.targeted.over_no_one
        rivals = [*zip((everyone(advice.decision), NO_ONE), leads, strict=True), *behind]
        return [name for name, gap in rivals if name != advice.model and gap.lower <= 0]
    treats_all = advice.action == "everyone"
    tied = [
        name
        for name, policy in advice.models.items()
        if (policy.over_everyone if treats_all else policy.over_no_one).upper >= 0
    ]
    if not advice.everyone.value.differs_from_zero:
        tied.insert(0, NO_ONE if treats_all else everyone(advice.decision))
    return tied


def decision_sentence(advice: Recommendation) -> str:
    if advice.action == "unidentified":
        return (
            "No policy is recommended. By the graph, no set of covariates identifies the effect, "
            "so every estimate may be biased. Measure the hidden confounder, or randomise."
        )
    if advice.action == "poor_overlap":
        return _poor_overlap(advice)
    budget = advice.decision.budget
    untargeted = "everyone" if budget >= 1 else f"{_percent(budget)} at random"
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
    effect = with_interval(advice.effect)
    text = f"The doubly robust estimate of the average effect on {outcome} is {effect}."
    if math.isnan(advice.effect.df):
        text += f" There are {TOO_FEW_EVENTS}."
    if advice.overlap.poor:
        return f"{text} With this overlap it rests on extrapolation: don't rely on it."
    if advice.overlap.lacking:
        text += (
            f" This and every policy's value leave out the {percent(advice.overlap.lacking)} of "
            "rows that lack overlap."
        )
    return text if randomised else f"{text} It is causal only if no confounder is left out."


def treated_sentence(advice: Recommendation) -> str:
    text = f"The effect on the treated is {with_interval(advice.effect_on_treated)}."
    lacking = f"{percent(advice.treated_lacking)} of them had almost no chance to be controls"
    if advice.treated_lacking > TOLERATED:
        return f"{text} But {lacking}, so it rests on extrapolation: don't rely on it."
    return f"{text} {lacking}, and are left out." if advice.treated_lacking else text


def change_sentence(earlier: Mean, later: Mean) -> str:
    return (
        f"The effect has changed: it is {with_interval(earlier)} in the training file, and "
        f"{with_interval(later)} in the test file. The verdict and the policies follow the test "
        "file. The models' own estimates are of the training file."
    )


def _untargeted(advice: Recommendation, whom: str) -> str:
    value = advice.everyone.value
    text = f"Treating {whom} has a net gain of {with_interval(value)} a row"
    if value.differs_from_zero:
        return f"{text}."
    text += ", so the data can't tell that from treating no one."
    if advice.untargeted.share_treated not in (0, advice.everyone.share_treated):
        gained = with_interval(advice.untargeted.value)
        text += f" Choosing between the two on other rows gained {gained}."
    return text


def _poor_overlap(advice: Recommendation) -> str:
    below, floors = advice.overlap.below, advice.overlap.floors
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
