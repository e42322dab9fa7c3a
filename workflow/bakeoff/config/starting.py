"""The models and metrics that a study of the user's own rows starts with."""

from typing import Any

from ruamel.yaml import YAML

STARTING = """\
models:
  auto: {kind: auto}                   # a Bayesian average that grows into trees
  lightgbm: {kind: lightgbm}           # one model of the outcome, with treatment as a feature
  t_learner: {kind: t_learner}         # one model for each arm
  rule: {kind: policy_tree, depth: 2}  # a rule of two questions, which a person can read
  constant: {kind: constant}           # the same effect for everyone: the one to beat

metrics: [policy_value, dr_loss, r_loss, qini]"""


def starting_models() -> dict[str, Any]:
    return dict(YAML(typ="safe", pure=True).load(STARTING))
