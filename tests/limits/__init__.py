"""Each limit on input, at each door. tests/benchmarks/limits.py times the same cases."""
