"""Small stand-ins for models that are slow to predict with."""
