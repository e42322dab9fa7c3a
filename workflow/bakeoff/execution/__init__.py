"""From a config to published results: planning jobs, running them, and what each one does."""
