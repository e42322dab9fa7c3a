"""Models made of other models: tuned, stacked, or given new features."""
