"""What a process counts as it answers."""

import os
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram
from prometheus_client.multiprocess import MultiProcessCollector

_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)


class Meters:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        requests = Histogram(
            "hyperbundle_request_seconds",
            "Time taken to answer",
            ["method", "route", "status"],
            buckets=_BUCKETS,
            registry=self._registry,
        )
        answers = Counter(
            "hyperbundle_answers",
            "Lists served, by their source",
            ["source"],
            registry=self._registry,
        )
        Gauge(
            "hyperbundle_start_time_seconds",
            "When these counts began",
            registry=self._registry,
            multiprocess_mode="min",
        ).set_to_current_time()
        self.requests = cache(requests.labels)  # `labels` alone costs more than the counting
        self.answers = {source: answers.labels(source) for source in ("model", "popular")}

    def totals(self) -> CollectorRegistry | MultiProcessCollector:
        """Over all the processes of one `serve`, those that have ended too."""
        if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
            return MultiProcessCollector(None)  # type: ignore[no-untyped-call]
        return self._registry
