# Three winners: prediction, effects and decisions can each pick a different model.
name: three_winners
description: >-
  The effect of z is -3 + 0.4x, so treating pays only where x > 7.5, and x also drives who is
  treated. LightGBM meets the correctly specified regression, fitted once by ADVI and once exactly.
seeds: 1000
seeds_per_job: 100

scenarios:
  confounded:
    variables:
      x: uniform(0, 10)
      z: bernoulli(expit(slope * (x - 5)))
      y: normal(0.1 + 0.2*x - 3*z + 0.4*x*z, 0.5)
    parameters: {slope: 1}
    treatment: z
    outcome: y
    n_train: 50000
    n_test: 50000

models:
  lightgbm: {kind: lightgbm}
  # The same Stan seed in every replication, as in the published analysis.
  linear_advi: {kind: linear, formula: x * z, inference: advi, seed: 123}
  linear_exact: {kind: linear, formula: x * z}

metrics: [pred_rmse, effect_rmse, bias_estimation, wrong_choice, regret]
