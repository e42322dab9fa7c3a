"""A scenario on the user's own file."""
