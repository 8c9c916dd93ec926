"""Metrics and the rate limit."""

from types import SimpleNamespace

import pytest

from app.service import rate_limit
from storage import jobs
from tests.service import CLIENT_KEY, bearer, samples


def test_metrics_count_requests_by_route_and_answers_by_source(trained):
    for user in ("u0-0", "u0-0", "stranger"):
        trained.answer(user)
    trained.ok("GET", "/popular/bundles")
    trained.get("/users/u0-0/bundles", params={"k": 0})
    trained.get("/nowhere/u0-0")
    response = trained.get("/metrics")
    found, count = samples(response), "hyperbundle_request_seconds_count"
    assert found[count, "GET", "/users/{user_id}/bundles", "200"] == 3
    assert found[count, "GET", "/users/{user_id}/bundles", "422"] == 1
    assert found[count, "GET", "other", "404"] == 1
    assert [found["hyperbundle_answers_total", s] for s in ("model", "popular")] == [2, 2]
    assert "u0-0" not in response.text
    assert trained.get("/metrics", headers=bearer(CLIENT_KEY)).status_code == 403


def test_gauges_show_the_model_and_the_jobs_alike_on_every_replica(
    trained, new_service, monkeypatch
):
    trained.buy("ann", "b0-0", "b0-1")
    trained.train("no-such-model")
    trained.ok("POST", "/admin/retrain")
    clock = jobs.clock
    monkeypatch.setattr(jobs, "clock", lambda connection: clock(connection) + 1_000_000)
    found = samples(new_service().get("/metrics"))
    outcomes = ("promoted", "not_promoted", "failed", "queued")
    assert [found["hyperbundle_jobs", outcome] for outcome in outcomes] == [1, 0, 1, 1]
    assert (found["hyperbundle_untrained_events"], found["hyperbundle_model_current"]) == (2, 1)
    assert 1000 <= found["hyperbundle_model_age_seconds"] < 1200
    assert 1000 <= found["hyperbundle_job_unattended_seconds"] < 1200


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(seconds=6015, time=lambda: clock.seconds)
    monkeypatch.setattr(rate_limit, "time", clock)
    return clock


def test_a_key_over_its_limit_waits_for_the_next_minute(new_service, clock):
    service = new_service(rate_limit=3)
    paths = ["/users/ann/bundles", "/users/ann/bundles?k=0", "/popular/bundles"] * 2
    responses = [service.get(path) for path in paths]
    assert [response.status_code for response in responses] == [200, 422, 200, 429, 429, 429]
    assert responses[-1].headers["retry-after"] == "45"
    assert "3 requests a minute" in responses[-1].json()["error"]["message"]
    assert service.get(paths[0], headers=bearer(CLIENT_KEY)).status_code == 200
    assert service.get("/readyz").status_code == 200
    clock.seconds += 45
    assert service.get(paths[0]).status_code == 200


@pytest.mark.usefixtures("clock")
@pytest.mark.parametrize(
    ("redis", "admitted"),
    [("shared", 1005), ("down", 2010)],
)
def test_processes_share_a_limit_through_redis_and_keep_their_own_without(redis, admitted):
    counts = []

    def count(_name, amount, _seconds):
        counts.append(amount)
        return sum(counts) if redis == "shared" else None

    limits = [rate_limit.RateLimit(1005, SimpleNamespace(count=count)) for _ in range(2)]
    waits = [limit.seconds_to_wait("key") for _ in range(1500) for limit in limits]
    assert waits.count(0) == admitted
    assert len(counts) < len(waits) / 10
