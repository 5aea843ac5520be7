"""The money machine. docs/benchmarks.md describes it."""
