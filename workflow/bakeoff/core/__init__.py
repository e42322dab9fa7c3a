"""The in-memory core: rows, cross-fitting, scores, means and overlap."""
