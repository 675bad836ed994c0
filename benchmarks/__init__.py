"""Benchmarks that write the tables under docs/. Each module runs as `python -m benchmarks.NAME CORPUS`."""
