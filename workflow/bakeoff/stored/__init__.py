"""How rows and references are laid out in the cache, and read back."""
