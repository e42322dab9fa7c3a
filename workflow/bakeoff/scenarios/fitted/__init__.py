"""Simulated worlds that are fitted to a file, and so resemble it."""
