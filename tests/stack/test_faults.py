"""Faults under steady traffic. The `traffic` fixture checks what must hold through all of them.

A test restarts what it killed, as the restart policy would, and otherwise lends no hand.
"""

import fcntl
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import partial

import httpx
import psycopg
import pytest
from redis import Redis

from storage import jobs, registry
from tests.backends.programs import frozen, wait_for
from tests.stack.compose import Container

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("traffic")]

EVENT = {"user_id": "ann", "bundle_id": "b0-0"}
REQUESTS = [
    ("GET", "/users/u0-0/bundles", None),
    ("POST", "/interactions", EVENT),
    ("GET", "/bundles/b0-0", None),
    ("GET", "/readyz", None),
]


def versions(operator):
    with operator.database.read() as connection:
        return {model.version for model in registry.list_all(connection)}


def assert_quick_503(replicas):
    """The first request may take some seconds to find out. Those after it must not queue up."""
    calls = [
        partial(replica.request, method, path, json=body)
        for method, path, body in REQUESTS * 10
        for replica in replicas
    ]
    began = time.monotonic()
    with ThreadPoolExecutor(8) as pool:
        responses = list(pool.map(lambda call: call(), calls))
    assert time.monotonic() - began < 20
    assert {(r.status_code, r.headers["retry-after"]) for r in responses} == {(503, "1")}
    assert [replica.get("/healthz").status_code for replica in replicas] == [200, 200]


def test_an_api_process_is_killed(stack, operator, traffic):
    for container in stack.containers["api"]:
        container.kill()
        statuses = {operator.proxy.get("/users/u0-0/bundles").status_code for _ in range(20)}
        assert statuses == {200}
        traffic.goes_on()
        container.start()
        wait_for(container.is_healthy)
        wait_for(partial(served_through_the_proxy, stack, operator, container))
    assert traffic.failures["connection"]


def served_through_the_proxy(stack, operator, container):
    """Only the proxy's requests for the popular list reach this replica."""
    operator.proxy.get("/popular/bundles")
    url = f"http://{container.address}:{stack.ports['8000']}/metrics"
    return 'route="/popular/bundles"' in operator.proxy.get(url).text


def test_a_replica_is_stopped_and_no_request_fails(stack, operator, replicas):
    container, statuses, readiness = stack["api"], set(), set()
    container.process.terminate()
    try:
        while container.process.poll() is None:
            answer = operator.proxy.post("/interactions", json=EVENT | {"event_id": 1})
            statuses.add(answer.status_code)
            with suppress(httpx.TransportError):
                readiness.add(replicas[0].get("/readyz").status_code)
    finally:
        container.process.wait(60)
        container.start()
        wait_for(container.is_healthy)
    assert 503 in readiness
    assert (statuses, "Finished server process" in container.log.read_text()) == ({200}, True)


def test_a_worker_is_stopped_and_hands_its_job_back(stack, operator):
    job = operator.training()
    assert stack["worker"].stop() == 0
    handed_back = operator.job_when(job.id, lambda job: job.reason)
    operator.proxy.post(f"/admin/jobs/{job.id}/cancel").raise_for_status()
    stack["worker"].start()
    assert (handed_back.status, "was stopped" in handed_back.reason) == ("queued", True)


def test_the_worker_is_killed_while_it_trains(stack, operator):
    job = operator.training()
    stack["worker"].replace()
    job = operator.finished(job.id)
    assert (job.attempts, job.promoted) == (2, True), job.reason


@contextmanager
def opening_blocks(path):
    """Yields a function that tells whether another process is stuck opening the file to write."""
    path.parent.mkdir()
    path.touch()
    with path.open() as file:
        fcntl.fcntl(
            file, fcntl.F_SETSIG, signal.SIGURG
        )  # the default signal would end this process
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        yield lambda: fcntl.fcntl(file, fcntl.F_GETLEASE) == fcntl.F_UNLCK


def test_the_worker_is_killed_while_it_exports(stack, operator):
    before = operator.in_service()
    job = operator.job_when(operator.enqueue(), lambda job: job.status == "running")
    half_written = stack.volumes["models"] / job.version
    with opening_blocks(half_written / "bundle.points.npy") as is_stuck:
        wait_for(is_stuck)
        stack["worker"].kill()
    assert operator.in_service() == before
    stack["worker"].start()
    done = operator.finished(job.id)
    assert (done.attempts, done.promoted) == (2, True), done.reason
    assert job.version not in versions(operator)
    wait_for(lambda: not half_written.exists())


def test_redis_is_flushed_frozen_stopped_and_restarted(stack, traffic):
    container = stack["redis"]
    with closing(Redis.from_url(stack.secret("redis_url"))) as redis:
        wait_for(lambda: redis.keys("hyperbundle:lists:*"))
        redis.flushall()
        traffic.goes_on()
    with frozen(container.process):
        traffic.goes_on()
    traffic.goes_on()
    container.stop()
    traffic.goes_on()
    container.start()
    wait_for(container.is_healthy)
    with closing(Redis.from_url(stack.secret("redis_url"))) as redis:
        wait_for(lambda: redis.keys("hyperbundle:lists:*"))
    assert not traffic.failures


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGQUIT], ids=["cleanly", "by a crash"])
def test_postgresql_is_restarted_during_a_training(stack, operator, replicas, traffic, how):
    job, container = operator.training(), stack["postgres"]
    container.stop(how)
    try:
        assert_quick_503(replicas)
    finally:
        container.start()
        wait_for(container.is_healthy)
    traffic.goes_on()
    assert operator.finished(job.id).status == "succeeded"


def test_postgresql_freezes(stack, replicas):
    with frozen(stack["postgres"].process):
        assert_quick_503(replicas)


def test_the_snapshot_in_service_is_corrupted_and_the_replicas_replaced(stack, operator, traffic):
    damaged = operator.promote_a_new_model()
    traffic.goes_on()
    with (stack.volumes["models"] / damaged / "bundle.points.npy").open("r+b") as file:
        file.seek(200)
        file.write(os.urandom(4000))
    traffic.goes_on()
    for container in stack.containers["api"]:
        container.replace()
    wait_for(lambda: operator.in_service() != damaged)
    with operator.database.read() as connection:
        [job] = jobs.find(connection, limit=1)
    assert (job.trigger, operator.finished(job.id).promoted) == ("repair", True)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can mount a small disk")
def test_the_snapshot_disk_fills_up(stack, operator, traffic):
    before, ballast = operator.in_service(), stack.volumes["models"] / "ballast"
    with suppress(OSError):
        ballast.write_bytes(bytes(64 * 2**20))
    try:
        job = operator.job_when(operator.enqueue(), lambda job: job.reason)
        assert ("No space left" in job.reason, operator.in_service()) == (True, before)
    finally:
        ballast.unlink()
    assert operator.finished(job.id).promoted
    assert not traffic.failures


@contextmanager
def frozen_outside_a_write(stack, process):
    """Frozen in a write, it would also hold up all other writers for half a minute."""
    with psycopg.connect(stack.secret("database_url"), autocommit=True) as connection:
        while True:
            with frozen(process):
                time.sleep(0.5)
                try:
                    connection.execute("SET lock_timeout = '3s'; SELECT FROM state FOR UPDATE")
                except psycopg.errors.LockNotAvailable:
                    continue
                yield
                return


def test_a_frozen_worker_loses_its_job_to_another_and_promotes_nothing(stack, operator):
    first, second = stack["worker"], Container(stack, "worker", "127.0.0.9")
    job = operator.training()
    try:
        with frozen_outside_a_write(stack, first.process):
            second.start()
            done = operator.finished(job.id)
        wait_for(lambda: f"job {job.id} succeeded" in first.log.read_text())
        assert (done.attempts, done.promoted) == (2, True), done.reason
        assert (operator.in_service(), job.version in versions(operator)) == (done.version, False)

        shared = operator.finished(operator.enqueue())
        logs = first.log.read_text() + second.log.read_text()
        assert (shared.attempts, logs.count(f"job {shared.id} started")) == (1, 1)
    finally:
        second.kill()
