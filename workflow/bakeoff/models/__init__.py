"""Models: training rows in, a reloadable fit out."""
