"""Causal graphs and valid adjustment."""
