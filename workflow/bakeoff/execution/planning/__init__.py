"""From a validated config to hashed jobs."""
