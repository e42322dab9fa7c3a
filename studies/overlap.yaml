# Where the winner flips: overlap against sample size.
name: overlap
description: >-
  The effect of z levels off where x is large, which is also where nearly everyone is treated. The
  straight line is slightly wrong, and LightGBM needs rows of both arms to see the bend. slope sets
  how strongly x decides who is treated: 0 is an experiment, and at 3 the arms hardly overlap.
seeds: 50

scenarios:
  bend:
    variables:
      x: uniform(0, 10)
      z: bernoulli(expit(slope * (x - 5)))
      y: normal(0.1 + 0.2*x + z*(-2 + 0.4*min(x, 8)), 0.5)
    parameters: {slope: 1}
    treatment: z
    outcome: y
    n_test: 2000
    vary: {slope: [0, 1, 3], n_train: [200, 2000, 20000]}

models:
  lightgbm: {kind: lightgbm, num_leaves: 8}
  linear: {kind: linear, formula: x * z}

metrics: [pred_rmse, effect_rmse, average_abs_error, regret]
decision: {value: 1, cost: 0.8}
