"""A package, so that benchmarks/verdict.py, which is also on the path, cannot shadow it."""
