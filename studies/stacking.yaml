# Stacking: does a stack beat its bases, and what does it depend on?
name: stacking
description: >-
  A tuned random forest and tuned gradient boosting classify 569 breast tumours, alone, blended and
  stacked. Every step, from choosing terms to tuning, sees only training rows. The stack is then
  explained by its own Shapley values, and by a published shortcut for comparison.
seeds: 2
seeds_per_job: 1

scenarios:
  breast_cancer: {dataset: breast_cancer, folds: 3}

# Each model takes the best 30 of the 465 columns and pairwise products, by ANOVA F.
# The forest and the boosting each appear in three models, and are tuned once.
models:
  forest:
    kind: random_forest
    tune: &forest_search
      grid: {min_samples_leaf: [3, 5, 7], max_depth: [5, 8, 10]}
      metric: auc
    interactions: true
    select: 30
  boosting:
    kind: gradient_boosting
    tune: &boosting_search
      grid: {max_depth: [3, 5, 8], learning_rate: [0.01, 0.1, 0.2]}
      metric: auc
    interactions: true
    select: 30
  blend:
    kind: stack
    method: blend
    bases: &bases
      - {kind: random_forest, tune: *forest_search}
      - {kind: gradient_boosting, tune: *boosting_search}
    interactions: true
    select: 30
  stack:
    kind: stack
    bases: *bases
    interactions: true
    select: 30

metrics: [log_loss, auc, brier]

explain:
  models: [stack]
  features: terms
  methods: [shapley, weighted_sum]
  rows: 569
