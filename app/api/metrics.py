"""The route that Prometheus scrapes. Gauges are read from the database, so replicas agree."""

from collections.abc import Iterator
from dataclasses import dataclass

from fastapi import Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from sqlalchemy import Connection
from starlette.concurrency import run_in_threadpool

from app.api.context import Context, Service
from app.api.guards import router_for
from storage import histories, jobs, registry

router = router_for("admin", "health")

_OUTCOMES = ("queued", "running", "promoted", "not_promoted", "failed", "cancelled")


@dataclass
class _Scrape:
    service: Context
    is_model_current: bool

    def collect(self) -> Iterator[Metric]:
        yield from self.service.meters.totals().collect()
        yield _gauge(
            "model_current", "1 if this process serves the model in service", self.is_model_current
        )
        if (redis := self.service.redis) is not None:
            yield _gauge("redis_up", "1 if this process can use Redis", redis.is_available())
        with self.service.database.read() as connection:
            yield from _model_gauges(connection)
            yield from _job_gauges(connection)


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def metrics(service: Service) -> Response:
    """In the Prometheus text format."""
    recommender = service.recommender
    is_current = recommender.refresh().state.model_version == recommender.model.version
    text = await run_in_threadpool(generate_latest, _Scrape(service, is_current))
    return PlainTextResponse(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _model_gauges(connection: Connection) -> Iterator[Metric]:
    model = registry.in_service(connection)
    untrained = histories.count_after(connection, model.position if model else 0)
    yield _gauge("untrained_events", "Events that the model in service has not seen", untrained)
    if model is not None:
        age = (jobs.clock(connection) - model.trained_at) / 1000
        yield _gauge("model_age_seconds", "Time since the bundle model in service was trained", age)


def _job_gauges(connection: Connection) -> Iterator[Metric]:
    counts = dict.fromkeys(_OUTCOMES, 0)
    for (status, promoted), count in jobs.count_by_outcome(connection).items():
        success = "promoted" if promoted else "not_promoted"
        counts[success if status == "succeeded" else status] += count
    by_outcome = GaugeMetricFamily("hyperbundle_jobs", "Jobs so far", labels=["outcome"])
    for outcome, count in counts.items():
        by_outcome.add_metric([outcome], count)
    yield by_outcome
    unattended = jobs.unattended_ms(connection) / 1000
    yield _gauge(
        "job_unattended_seconds", "Time that a job has been due with no worker", unattended
    )


def _gauge(name: str, description: str, value: float) -> Metric:
    return GaugeMetricFamily(f"hyperbundle_{name}", description, value)
