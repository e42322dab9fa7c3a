"""Meta-learners, and the cross-fitting and regularised regressions that they build on."""
