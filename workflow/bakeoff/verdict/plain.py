"""A recommendation for a reader who knows no statistics. Amounts are totals, in round numbers."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from bakeoff.core.mean import Mean
from bakeoff.core.rows import Floats
from bakeoff.policy.offers import LEAST_SHARE
from bakeoff.policy.recommendation import Recommendation
from bakeoff.policy.rule import Tree, leaves
from bakeoff.policy.selection import Valued
from bakeoff.verdict.wording import about, counted, listed, percent, with_range

NO_ONE = "treating no one"
WITHHELD = {
    "poor_overlap": "Too many of the treated have no one like them among the untreated, or the "
    "other way round, so there is no fair comparison. A randomised trial would settle it.",
    "unidentified": "Something that wasn't measured affects both who was treated and the result, "
    "so there is no fair comparison. A randomised trial would settle it.",
}


@dataclass(frozen=True)
class Plain:
    advice: Recommendation
    population: int
    outcome: str
    randomised: bool
    rule: str | None = None
    tree: Tree | None = None
    """The model that is shown as the simple rule, and its fit on all rows."""

    def action(self) -> str:
        advice = self.advice
        if advice.withheld:
            return "Don't decide from this file."
        if not advice.targets:
            return f"{self.untargeted() if advice.action == 'everyone' else 'Treat no one'}."
        picker = "the simple rule" if advice.model == self.rule else f"the model “{advice.model}”"
        if len(shares := self._shares()) == 1:
            return f"Treat the {percent(shares[0])} that {picker} picks."
        largest_first = sorted(zip(shares, advice.decision.offers, strict=True), reverse=True)
        given = [f"{arm} to {percent(own)}" for own, arm in largest_first if own >= LEAST_SHARE]
        return f"Give {listed(given) or 'the offers'}, as {picker} picks."

    def targeted(self) -> Valued:
        """What the recommended model treats and spends, with the gain of the way it was chosen.

        That gain is free of the luck of being picked, but some folds may have treated other rows.
        """
        chosen, decision, shares = self.advice.targeted, self.advice.decision, self._shares()
        spend = self._model.spend if decision.by_row else float(np.sum(shares * decision.cost))
        outcome = chosen.outcome + (spend - chosen.spend) / (np.mean(decision.value) or math.inf)
        return replace(chosen, share_treated=shares.sum(), spend=spend, outcome=float(outcome))

    def _shares(self) -> Floats:
        """Of the rows that get each offer. A rule's are those that the page draws."""
        if self.tree and self.rule == self.advice.model:
            arms, shares = zip(*((end.arm, end.share) for _, end in leaves(self.tree)), strict=True)
            return np.bincount(arms, shares, 1 + len(self.advice.constants))[1:].astype(float)
        return np.array(
            [use.share for use in self.advice.policy.uses] or [self._model.share_treated]
        )

    @property
    def _model(self) -> Valued:
        return self.advice.models[str(self.advice.model)]

    def untargeted(self, treat: str = "Treat", give: str = "Give") -> str:
        """The best plan that treats someone, and needs no model."""
        decision, constants = self.advice.decision, self.advice.constants
        if decision.goes_by_amounts(constants):
            return f"{treat} by value and cost alone"
        shares = zip(decision.offers, decision.best_lottery(constants), strict=True)
        whom = {arm: "everyone" if own == 1 else percent(own) for arm, own in shares if own}
        text = f"{give} {listed(f'{arm} to {own}' for arm, own in whom.items())}"
        text = text if len(constants) > 1 else f"{treat} {listed(whom.values())}"
        return text + " at random" * ("everyone" not in whom.values())

    def confidence(self) -> str:
        """Its first sentence is a label."""
        advice = self.advice
        if advice.withheld:
            return f"No fair test. {WITHHELD[advice.action]}"
        lead, rival = advice.everyone.value, NO_ONE
        if advice.targets:
            lead, rival = advice.targeted.from_targeting, self._rival(advice.targeted)
        elif advice.action == "no_one":
            lead, rival = -lead, self.untargeted("treating", "giving")
        if math.isnan(lead.lower):
            return "Not proven. The outcome is too rare in this file to say how sure that is."
        if advice.action == "target" or (not advice.targets and lead.lower > 0):
            label = "Good evidence" if self.randomised else "Good evidence, if nothing is hidden"
            text = f"{label}. It beats {rival} by {self._total(lead)}."
        elif lead.se == 0:
            text = "Best bet, not proven. The file is too small to test it."
        else:
            pays = advice.targets and advice.targeted.over_no_one.lower > 0 and rival != NO_ONE
            opening = "It clearly pays, but beside" if pays else "Beside"
            text = f"Best bet, not proven. {opening} {rival} it {self._could(lead)}."
        return text + " No model was shown to do better." * (not advice.targets)

    def rule_worth(self) -> str:
        """What the simple rule gives up."""
        advice = self.advice
        assert self.rule is not None
        if advice.winning_model == self.rule:
            return "It gives up nothing: no other model did clearly better."
        lead, rival = advice.models[self.rule].from_targeting, self._rival(advice.models[self.rule])
        if advice.targets and self.rule in advice.behind_model:
            lead, rival = -advice.behind_model[self.rule], f"the model “{advice.model}”"
        if lead.se == 0 == lead.value:
            return f"It comes to the same as {rival}."
        if lead.lower > 0:
            return f"In this test it beat {rival} by {self._total(lead)}."
        if lead.value > 0:
            return f"It does about as well as {rival}: beside that, it {self._could(lead)}."
        text = f"Beside {rival}, it gives up {self._total(-lead)}"
        return text + ("." if lead.differs_from_zero else ", which may be chance.")

    def risks(self, n_events: int | None) -> Iterator[str]:
        """`n_events` is how many there were in the arm with the fewest, if they are rare."""
        advice = self.advice
        if advice.withheld:
            return
        if advice.overlap.lacking >= 0.005:
            yield (
                f"Gaps in the comparison. For {percent(advice.overlap.lacking)} of the file, "
                "nearly all similar cases were treated alike. The totals assume that they respond "
                "like the rest."
            )
        if any(own.earlier for own in advice.effects):
            yield (
                "Change over time. The effect differs between the two files. These figures follow "
                "the test file, and it may move again."
            )
        if n_events is not None:
            yield (
                "Few events. One of the groups compared shows the rarer outcome only "
                f"{counted(n_events, 'time')}, so a handful of cases could change the answer."
            )

    def _rival(self, policy: Valued) -> str:
        is_no_one = policy.from_targeting is policy.over_no_one
        return NO_ONE if is_no_one else self.untargeted("treating", "giving")

    def _total(self, mean: Mean) -> str:
        value, span = with_range(
            *(self.population * x for x in (mean.value, mean.lower, mean.upper))
        )
        return f"about {value}{self._unit}" + f" (range: {span})" * bool(span)

    def _could(self, lead: Mean) -> str:
        if math.isnan(lead.lower):
            return "could gain or lose"
        gained, lost = (about(self.population * max(end, 0)) for end in (lead.upper, -lead.lower))
        return f"could gain up to {gained}{self._unit}" + f" or lose up to {lost}" * (lost != "0")

    @property
    def _unit(self) -> str:
        """With no value and no cost, a gain is just the outcome's."""
        decision = self.advice.decision
        is_plain = np.all(decision.value == 1) and not np.any(decision.cost)
        return f" in {self.outcome if is_plain else 'net gain'}"
