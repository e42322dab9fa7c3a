# Bad controls: what must stay out of a propensity score.
name: bad_controls
description: >-
  Giving a hotel guest a different room raises the chance of cancelling by 0.095, mostly through
  complaints. Matching, weighting and a T-learner each adjust for three sets: the causes of the
  room change, those plus a mediator, and those plus a collider.
seeds: 200
seeds_per_job: 200

scenarios:
  bookings:
    variables:
      hotel: bernoulli(0.5)
      changes: bernoulli(0.2 + 0.2*hotel)
      room: bernoulli(0.1 + 0.15*hotel + 0.3*changes)
      complaint: bernoulli(0.05 + 0.4*room)
      cancelled: bernoulli(0.1 + 0.1*hotel + 0.15*changes + 0.007*room + 0.22*complaint)
      voucher: bernoulli(0.05 + 0.3*room + 0.5*cancelled)
    treatment: room
    outcome: cancelled
    n_train: 10000
    n_test: 2000

models:
  unadjusted: {kind: difference}

  # With no covariates listed, a model gets a valid set: here, changes and hotel.
  matching_parents: {kind: matching}
  ipw_parents: {kind: ipw}
  # With every interaction, a logit of 0/1 covariates assumes nothing about the outcome.
  t_parents: {kind: t_learner, base: {kind: logit, formula: changes * hotel}}

  matching_mediator: {kind: matching, covariates: [changes, hotel, complaint]}
  ipw_mediator: {kind: ipw, covariates: [changes, hotel, complaint]}
  t_mediator:
    kind: t_learner
    base: {kind: logit, formula: changes * hotel * complaint}
    covariates: [changes, hotel, complaint]

  matching_collider: {kind: matching, covariates: [changes, hotel, voucher]}
  ipw_collider: {kind: ipw, covariates: [changes, hotel, voucher]}
  t_collider:
    kind: t_learner
    base: {kind: logit, formula: changes * hotel * voucher}
    covariates: [changes, hotel, voucher]

metrics: [pred_rmse, effect_rmse, average_error, average_abs_error, coverage]
