"""The self-tuning regressions behind `auto`, `constant` and the nuisance model."""
