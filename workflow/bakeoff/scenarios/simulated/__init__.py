"""Simulated worlds, from equations or from Python, and their true effects."""
