# Ways of choosing a model, as contestants.
name: choosing
description: >-
  Four candidates are chosen among by prediction error, by two losses on effects and by policy value,
  each inside its training rows. The outcome's level is hard to learn, and the effect is simple.
seeds: 30

scenarios:
  campaign:
    variables:
      x[8]: normal(0, 1, correlation=0.3)
      z: bernoulli(expit(x1 / 2))
      y: normal(dot(x, 1 / i) + 2*sin(x1*x2) + 2*(x3*x4 > 0) + z * (0.3 + slope*(x5 - x6)), 1.5)
    parameters: {slope: 0}
    treatment: z
    outcome: y
    n_train: 2000
    n_test: 5000
    vary: {slope: [0.15, 0.5]}

models:
  lightgbm: {kind: lightgbm}
  t_trees: {kind: t_learner, base: lightgbm}
  t_learner: {kind: t_learner}
  lines: {kind: regularised, trees: false}
  by_prediction: {kind: choose, among: &all [lightgbm, t_trees, t_learner, lines], by: pred_rmse}
  by_r_loss: {kind: choose, among: *all, by: r_loss}
  by_dr_loss: {kind: choose, among: *all, by: dr_loss}
  by_policy_value: {kind: choose, among: *all, by: policy_value}
  auto: {kind: auto}

decision: {cost: 0.3}
metrics: [regret, effect_rmse, pred_rmse]
