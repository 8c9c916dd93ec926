"""The shop's requests to this server, summed from the counts that Prometheus scrapes."""

import socket
from collections import Counter, defaultdict
from datetime import UTC, datetime

from pydantic import BaseModel, Field

from app.api.meters import Meters

_NOT_THE_SHOPS = ("/admin", "/console", "/docs", "/openapi.json", "/healthz", "/readyz", "/metrics")


class RouteTraffic(BaseModel):
    route: str
    requests: int
    refused: int = Field(description="With a 4xx status")
    failed: int = Field(description="With a 5xx status")
    median_under: float | None = Field(description="Seconds; null past the histogram's end")
    p99_under: float | None


class Traffic(BaseModel):
    host: str
    started_at: datetime
    read_at: datetime
    answers: dict[str, int] = Field(description="Lists served, by source")
    total: RouteTraffic
    routes: list[RouteTraffic]


class _Tally:
    def __init__(self) -> None:
        self.by_status_class = Counter[str]()
        self.at_most = Counter[float]()  # how many requests took at most so many seconds

    def summary(self, route: str) -> RouteTraffic:
        return RouteTraffic(
            route=route,
            requests=self.by_status_class.total(),
            refused=self.by_status_class["4"],
            failed=self.by_status_class["5"],
            median_under=self._bound(0.5),
            p99_under=self._bound(0.99),
        )

    def _bound(self, share: float) -> float | None:
        """A histogram knows only which bucket a quantile is in."""
        needed = share * self.by_status_class.total()
        bounds = (s for s, count in self.at_most.items() if count >= needed and s < float("inf"))
        return min(bounds, default=None)


def read_traffic(meters: Meters) -> Traffic:
    total, routes = _Tally(), defaultdict[str, _Tally](_Tally)
    answers, started_at = {}, 0.0
    for sample in (sample for family in meters.totals().collect() for sample in family.samples):
        labels, count = sample.labels, int(sample.value)
        if sample.name == "hyperbundle_start_time_seconds":
            started_at = sample.value
        elif sample.name == "hyperbundle_answers_total":
            answers[labels["source"]] = count
        elif sample.name == "hyperbundle_request_seconds_bucket" and _is_the_shops(labels["route"]):
            for tally in (total, routes[f"{labels['method']} {labels['route']}"]):
                tally.at_most[float(labels["le"])] += count
                if labels["le"] == "+Inf":
                    tally.by_status_class[labels["status"][0]] += count
    summaries = (tally.summary(route) for route, tally in routes.items())
    return Traffic(
        host=socket.gethostname(),
        started_at=datetime.fromtimestamp(started_at, UTC),
        read_at=datetime.now(UTC),
        answers=answers,
        total=total.summary("all"),
        routes=sorted(summaries, key=lambda route: -route.requests),
    )


def _is_the_shops(route: str) -> bool:
    return route.startswith("/") and not route.startswith(_NOT_THE_SHOPS)
