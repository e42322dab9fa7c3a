# The four setups of Nie and Wager (2021).
name: nie_wager
description: >-
  Four meta-learners on boosted trees, and auto. A has hard confounding and an easy effect, B is a
  randomised trial, C has a constant effect under a hard baseline, and in D the arms are unrelated.
seeds: 30

scenarios:
  A:
    variables:
      x[d]: uniform(0, 1)
      w: bernoulli(clip(sin(pi*x1*x2), 0.1, 0.9))
      y: normal(sin(pi*x1*x2) + 2*(x3 - 0.5)^2 + x4 + x5/2 + (w - 0.5) * mean(x[1:2]), sigma)
    <<: &shared
      {parameters: {d: 6, sigma: 1}, treatment: w, outcome: y, n_train: 500, n_test: 500}
  B:
    variables:
      x[d]: normal(0, 1)
      w: bernoulli(0.5)
      y: normal(max(x1 + x2, x3, 0) + max(x4 + x5, 0) + (w - 0.5) * (x1 + softplus(x2)), sigma)
    <<: *shared
  C:
    variables:
      x[d]: normal(0, 1)
      w: bernoulli(expit(-x2 - x3))
      y: normal(2 * softplus(sum(x[1:3])) + w - 0.5, sigma)
    <<: *shared
  D:
    variables:
      x[d]: normal(0, 1)
      w: bernoulli(1 / (1 + sum(exp(-x[1:2]))))
      y: normal(w * max(sum(x[1:3]), 0) + (1 - w) * max(sum(x[4:5]), 0), sigma)
    <<: *shared

models:
  S: {kind: s_learner, base: &trees {kind: lightgbm, num_leaves: 4, learning_rate: 0.06}}
  T: {kind: t_learner, base: *trees}
  X: {kind: x_learner, base: *trees}
  R: {kind: r_learner, base: *trees}
  auto: {kind: auto}

metrics: [effect_rmse]
