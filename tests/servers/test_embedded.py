"""The embedded service, with real processes and sockets."""

import json
import os
import signal
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import quote

import pytest
from sqlalchemy import update

from app.settings import load_settings
from storage import tables
from tests.backends.programs import descendants, free_port, wait_for
from tests.servers.processes import COMMAND, resident_kilobytes, running, serving
from tests.service import ADMIN_KEY, QUICK, ids

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _no_unasked_training(monkeypatch):
    monkeypatch.setenv("HYPERBUNDLE_RETRAIN_SCHEDULE", "off")


@pytest.fixture
def home(planted, tmp_path):
    """A home with the planted data and a model."""
    subprocess.run([COMMAND, "import", planted.write_folder(tmp_path)], check=True)
    subprocess.run([COMMAND, "train", *(f"--set={k}={v}" for k, v in QUICK.items())], check=True)


@contextmanager
def readers(client, count):
    """Yields the answers so far; any error fails the test on exit."""
    answers, done = [], threading.Event()

    def read(number):
        while not done.is_set():
            answers.append(client.get(f"/users/u{number % 12}-0/bundles").raise_for_status().json())

    with ThreadPoolExecutor(count) as pool:
        futures = [pool.submit(read, number) for number in range(count)]
        try:
            yield answers
        finally:
            done.set()
    for future in futures:
        future.result()


def job_when(client, job_id, condition):
    return wait_for(lambda: condition(job := client.get(f"/admin/jobs/{job_id}").json()) and job)


def retrain(client):
    job_id = client.post("/admin/retrain").json()["job_id"]
    return job_when(client, job_id, lambda job: job["finished_at"])


@pytest.mark.usefixtures("home")
def test_retraining_and_50_swaps_under_32_readers():
    with serving() as (process, client):
        versions = [client.get("/users/u0-0/bundles").json()["model_version"]]
        with readers(client, 4) as answers:
            versions.append(retrain(client)["model_version"])
            wait_for(lambda: answers[-1]["model_version"] == versions[1])
        client.post("/interactions", json=[{"user_id": n, "bundle_id": "b0-0"} for n in range(20)])
        versions[0] = retrain(client)["model_version"]
        memory = []
        with readers(client, 32) as answers:
            for swap in range(50):
                client.post(f"/admin/models/{versions[swap % 2]}/promote").raise_for_status()
                assert (
                    client.get("/users/u0-0/bundles").json()["model_version"] == versions[swap % 2]
                )
                memory.append(resident_kilobytes(process.pid))
    lists = {(a["user_id"], a["model_version"], str(a["bundles"])) for a in answers}
    assert (
        len(lists)
        == len({entry[:2] for entry in lists})
        == len({entry[2] for entry in lists})
        == 24
    )
    assert memory[-1] < 1.05 * memory[10]


def test_an_acknowledged_event_survives_kill_9_and_no_child_does():
    with serving() as (process, client):
        client.post("/interactions", json={"user_id": "ann", "bundle_id": "kit"}).raise_for_status()
        children = descendants(process.pid)
        process.kill()
        assert children
        wait_for(lambda: not any(map(resident_kilobytes, children)))
    with serving("--no-worker", "--workers", 2) as (_, client):
        assert len(client.get("/users/ann/interactions").json()["interactions"]) == 1


@pytest.mark.usefixtures("home")
def test_a_killed_worker_is_restarted_and_its_job_picked_up():
    with serving() as (process, client):
        job_id = client.post("/admin/retrain").json()["job_id"]
        job_when(client, job_id, lambda job: job["status"] == "running")
        for pid in descendants(process.pid):
            os.kill(pid, signal.SIGKILL)
        with load_settings().open_database().write() as connection:
            connection.execute(update(tables.jobs).values(lease_until=0))  # rather than wait
        job = job_when(client, job_id, lambda job: job["finished_at"])
    assert (job["attempts"], job["promoted"]) == (2, True)


@pytest.mark.usefixtures("home")
def test_cancelling_stops_a_running_training():
    endless = ["--set=epochs=1000000", "--set=patience=1000000"]
    with serving("--no-worker") as (_, client), running("train", *endless) as training:
        job = wait_for(
            lambda: next(
                (j for j in client.get("/admin/jobs").json()["jobs"] if j["status"] == "running"),
                None,
            )
        )
        job_when(client, job["job_id"], lambda job: job["progress"] and job["progress"]["epoch"])
        client.post(f"/admin/jobs/{job['job_id']}/cancel").raise_for_status()
        assert training.wait(30) == 1


def test_odd_ids_in_paths_and_a_gigabyte_body():
    odd = ["a/b", "x/bundles", "a%2Fb", "用户", "a b", "a?b#c"]
    with serving("--no-worker") as (_, client):
        client.post("/interactions", json=[{"user_id": id_, "bundle_id": id_} for id_ in odd])
        for id_ in odd:
            answer = client.get(f"/users/{quote(id_, safe='')}/bundles").json()
            assert (answer["user_id"], set(odd) - set(ids(answer))) == (id_, {id_})
        with socket.create_connection(("127.0.0.1", client.base_url.port), timeout=10) as raw:
            head = f"Host: x\r\nAuthorization: Bearer {ADMIN_KEY}\r\nContent-Length: {2**30}"
            raw.sendall(f"POST /interactions HTTP/1.1\r\n{head}\r\n\r\n[".encode())
            assert raw.recv(100).startswith(b"HTTP/1.1 413")


def test_the_demo_prints_a_curl_line_that_works(monkeypatch, tmp_path):
    monkeypatch.setenv("HYPERBUNDLE_DATABASE_URL", f"sqlite:///{tmp_path / 'real.db'}")
    with running("demo", "--port", free_port(), stdout=subprocess.PIPE, text=True) as demo:
        line = next(line for line in demo.stdout if line.startswith("curl"))
        answer = json.loads(subprocess.check_output(line, shell=True))
        demo.terminate()
        assert demo.wait(30) == 0
    assert answer["source"] == "model"
    assert [bool(entry["title"]) for entry in answer["bundles"]] == [True] * 5
    assert not (tmp_path / "real.db").exists()
