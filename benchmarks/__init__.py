"""Timings and accuracy checks. Each module is one command: `python -m benchmarks.NAME --help`."""
