"""Gradient-boosted trees from LightGBM."""
