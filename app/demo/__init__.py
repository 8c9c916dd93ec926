"""A small invented shop, for `hyperbundle demo`, tests and benchmarks."""
