"""What a scenario that is like a file needs the models for."""
