"""Metrics: predictions and a reference in, a number out."""
