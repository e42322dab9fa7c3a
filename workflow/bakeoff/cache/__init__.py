"""Content-addressed storage of every stage's output."""
