"""Rulings, stars, pairwise calls and sentences all follow one verdict."""

import numpy as np
import pytest

from bakeoff.core.design import Design
from bakeoff.core.mean import Mean
from bakeoff.core.overlap import Overlap
from bakeoff.policy.decision import Decision
from bakeoff.policy.offers import Effects
from bakeoff.policy.recommendation import Recommendation
from bakeoff.policy.selection import Valued
from bakeoff.verdict.sentences import across_cells, sentences
from bakeoff.verdict.verdict import Verdict
from made_up import scores_of

DESIGN = Design("y", False, "z", (), (), 100, fresh_rows=False, truth_known=False)
LOSSES = np.random.default_rng(0).normal([[1], [2]], 0.1, (2, 20))
# Model a is far ahead on everything.
BOARDS = {name: scores_of(LOSSES, name) for name in ("pred_rmse", "dr_loss", "interval_width")} | {
    name: scores_of(-LOSSES, name) for name in ("policy_value", "qini")
}


def verdict_when(action, model="a"):
    mean, overlap = Mean(1.0, 0.1), Overlap((0.05, 0.05), (0.05, 0.05), (0.2, 0.2), 0.4)
    valued = Valued(0.5, mean, mean, mean, (1.0, 1.0))
    policies = {"targeted": valued, "untargeted": valued, "everyone": valued}
    policies["models"] = {model: valued}
    rest = {"behind_model": {}, "constants": (1.0,), "refitted_constants": (), "spending": {}}
    rest |= {"effects": (Effects(mean, 1.0, mean, 0.0, None),), "overlap": overlap}
    found = Recommendation(action, Decision(), model, **policies, **rest)
    return Verdict(BOARDS, found)


@pytest.mark.parametrize(
    ("verdict", "winners", "starred"),
    [
        (Verdict(BOARDS), ["a", "a", "a"], {"pred_rmse", "dr_loss", "policy_value", "qini"}),
        (verdict_when("target"), ["a", "a", "a"], {"pred_rmse", "dr_loss", "policy_value", "qini"}),
        (verdict_when("probably"), ["a", "a", "a"], {"pred_rmse", "dr_loss"}),
        (verdict_when("target", "b"), ["a", "a", "b"], {"pred_rmse", "dr_loss"}),
        (verdict_when("everyone"), ["a", "a", "treat everyone"], {"pred_rmse", "dr_loss"}),
        (verdict_when("poor_overlap"), ["a", *["none (poor overlap)"] * 2], {"pred_rmse"}),
        (verdict_when("unidentified"), ["a", *["none (unidentified)"] * 2], {"pred_rmse"}),
    ],
)
def test_nothing_names_a_winner_that_the_rulings_do_not(verdict, winners, starred):
    assert [ruling.winner for ruling in verdict.rulings] == winners
    assert verdict.stars == {("a", metric) for metric in starred}
    said = dict(sentences(verdict, DESIGN, {"a": "valid", "b": "valid"}, BOARDS))
    assert said["prediction"].startswith("a wins")
    assert ("a wins" in said.get("individual_effects", "")) == (winners[1] == "a")
    assert (verdict.call("dr_loss", 0, 1) == "better") == (winners[1] == "a")
    closing = [text for _, text in across_cells([verdict, verdict])]
    for text, winner in zip(closing, winners, strict=True):
        assert text.endswith("none has a winner." if "none" in winner else f"{winner} wins 2.")
