"""Read access to a study's cached results."""
