"""Measures recado, and its peers on the same job. See docs/contributing/benchmarks.md."""
