"""Keeps Python's cycle collector out of long jobs."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def few_collections() -> Iterator[None]:
    """For work that makes millions of objects, none in a cycle: looking would add a fifth."""
    thresholds = gc.get_threshold()
    gc.set_threshold(1_000_000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


@contextmanager
def loading_for_good() -> Iterator[None]:
    """For what a process keeps until it ends, which each full collection would otherwise walk."""
    with few_collections():
        yield
    gc.freeze()
