"""Shapley explanations of a fit's own output."""
