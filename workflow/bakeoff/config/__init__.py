"""From a YAML file to validated settings."""
