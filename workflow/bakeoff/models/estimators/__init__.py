"""Estimators of average effects."""
