"""Structural equations: parsing them, drawing from them, and their true effects."""
