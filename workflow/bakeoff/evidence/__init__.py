"""Choosing and valuing a policy where the truth is unknown."""
