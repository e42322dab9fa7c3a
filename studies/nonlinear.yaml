# Where the winner flips: a world in which the linear model is wrong.
name: nonlinear
description: >-
  The effect of z is a straight line in x plus a wave. With wave 0 the linear model is right. As
  the wave grows, its bias overtakes LightGBM's noise, sooner for some questions than for others.
seeds: 50

scenarios:
  wavy:
    variables:
      x: uniform(0, 10)
      z: bernoulli(expit(0.4 * (x - 5)))
      y: normal(0.1 + 0.2*x + z*(-3 + 0.4*x + wave*sin(x)), 0.5)
    parameters: {wave: 0}
    treatment: z
    outcome: y
    n_test: 2000
    vary: {n_train: [500, 5000], wave: [0, 0.1, 0.25, 0.5, 1]}

models:
  lightgbm: {kind: lightgbm, num_leaves: 8}
  linear: {kind: linear, formula: x * z}

metrics: [pred_rmse, effect_rmse, average_abs_error, regret]
