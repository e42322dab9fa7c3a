"""Whom to treat: allocating a budget, choosing among policies, and acting on new rows."""
