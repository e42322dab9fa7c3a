name: own_parts
seeds: 4
scenarios:
  fatigue: {kind: my_scenario.py:Fatigue, noise: 0.5, n_train: 500}
models:
  quadratic: {kind: my_model.py:Polynomial, degree: 2}
  ridge: {kind: sklearn, estimator: sklearn.linear_model.Ridge, params: {alpha: 10}}
  robust: {kind: stan, program: robust.stan, formula: x * z, data: {nu: 4}, inference: laplace}
metrics: [effect_rmse, my_metric.py:WorstError]
