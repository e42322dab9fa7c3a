"""A Bayesian average of simple effect models, for campaigns in which the signal is weak."""
