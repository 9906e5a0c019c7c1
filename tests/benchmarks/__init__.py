"""Run by hand, as `python -m tests.benchmarks.NAME`. Each prints a table of docs/benchmarks.md."""
