"""`serve --workers`, on each stack."""

import os
import signal
import subprocess

import pytest

from tests.backends.programs import descendants, find, wait_for
from tests.servers.processes import serving
from tests.service import ADMIN_KEY, samples

pytestmark = pytest.mark.slow

CHECKS = (
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
    "ignored_auth",
)


@pytest.fixture(autouse=True)
def _each_stack(backends, monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))  # a killed server leaves its metrics behind


def test_metrics_add_up_over_processes_and_outlive_them():
    def ask(times):
        for _ in range(times):
            wait_for(lambda: client.get("/users/ann/bundles").is_success)

    with serving("--no-worker", "--workers", 2) as (process, client):
        client.headers["connection"] = "close"
        ask(30)
        for pid in descendants(process.pid):
            os.kill(pid, signal.SIGKILL)
        ask(12)
        for _ in range(6):
            assert samples(client.get("/metrics"))["hyperbundle_answers_total", "popular"] == 42


def schemathesis(client, folder, *options):
    command = [find("schemathesis"), "run", str(client.base_url.join("/openapi.json")), *options]
    command += [f"--header=Authorization: Bearer {ADMIN_KEY}", f"--checks={','.join(CHECKS)}"]
    command += ["--max-examples=20", "--seed=0", "--request-timeout=60"]
    subprocess.run([*command, "--suppress-health-check=all"], cwd=folder, check=True)


@pytest.mark.usefixtures("trained")
def test_schemathesis_finds_no_5xx_and_no_reply_outside_the_description(tmp_path):
    # Made-up ids alone would never reach the model.
    known_ids = tmp_path / "schemathesis.toml"
    known_ids.write_text('[parameters]\n"path.user_id" = "u0-0"\n"path.bundle_id" = "b0-0"\n')
    with serving("--no-worker") as (_, client):
        schemathesis(client, tmp_path, "--phases=fuzzing", "--include-tag=recommendations")
        assert samples(client.get("/metrics"))["hyperbundle_answers_total", "model"] > 0
        known_ids.unlink()
        schemathesis(client, tmp_path, "--phases=examples,coverage,fuzzing")
