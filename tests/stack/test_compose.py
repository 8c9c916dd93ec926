"""The compose files, as far as they can be checked without a Docker engine."""

import json
import re
import subprocess
import tomllib
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import psycopg
import pytest
import yaml
from redis import AuthenticationError, Redis
from sqlalchemy import make_url

from tests.backends.programs import find, wait_for
from tests.planted import group_of
from tests.service import bearer, ids
from tests.stack.compose import ROOT, compose_config

pytestmark = pytest.mark.slow

BASE, GPU = "docker-compose.yml", "docker-compose.gpu.yml"
DOCKERFILE = (ROOT / "docker/Dockerfile").read_text()


def extras_of(service):
    default = re.search(r"ARG EXTRAS=(.*)", DOCKERFILE)[1]
    return set(service["build"].get("args", {}).get("EXTRAS", default).split(","))


def test_only_the_proxy_is_published_and_nothing_runs_as_root():
    services = compose_config(BASE)["services"]
    published = [(name, p["host_ip"]) for name, s in services.items() for p in s.get("ports", [])]
    assert published == [("proxy", "127.0.0.1")]
    built_as = re.findall(r"USER (\w+)", DOCKERFILE)[-1]
    users = {built_as if "build" in service else service["user"] for service in services.values()}
    assert not users & {"root", "0"}


def test_only_the_workers_have_torch_and_only_the_override_asks_for_a_gpu():
    plain, gpu = compose_config(BASE)["services"], compose_config(BASE, GPU)["services"]
    api, worker, gpu_worker = map(extras_of, (plain["api"], plain["worker"], gpu["worker"]))
    assert (worker - api, gpu_worker ^ worker) == ({"train", "text"}, {"faiss", "faiss-gpu"})
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert worker | gpu_worker <= project["optional-dependencies"].keys()
    assert "nvidia" not in json.dumps(plain)
    assert gpu["worker"]["deploy"]["resources"]["reservations"]["devices"][0]["driver"] == "nvidia"
    assert gpu["worker"]["environment"]["HYPERBUNDLE_DEVICE"] == "cuda"


def test_the_stack_learns_and_recommends_through_its_proxy(stack, operator):
    proxy, client = operator.proxy, bearer(stack.secret("api_key"))
    events = [{"user_id": "a/b", "bundle_id": f"b3-{number}"} for number in range(4)]
    assert proxy.post("/interactions", json=events, headers=client).json()["accepted"] == 4
    excluded = [f"bundle-number-{number}" for number in range(1000)]
    answer = proxy.get("/users/a%2Fb/bundles", params={"exclude": excluded}, headers=client).json()
    assert (answer["user_id"], answer["source"], group_of(ids(answer)[0])) == ("a/b", "model", 3)
    assert proxy.get("/admin/models", headers=client).status_code == 403
    assert "libtorch" not in Path(f"/proc/{stack['api'].process.pid}/maps").read_text()


def test_requests_over_a_limit_are_refused_in_json(stack, operator):
    connection = HTTPConnection("127.0.0.1", stack.ports["8080"], timeout=60)
    connection.request("GET", f"/popular/bundles?tag={'x' * 66_000}")
    with closing(connection), connection.getresponse() as response:
        assert (response.status, json.load(response)["error"]["status"]) == (414, 414)
    deep = operator.proxy.post("/interactions", content="[" * 10_000)
    assert "recursion limit" in deep.json()["error"]["message"]


def test_the_servers_need_their_passwords_which_a_second_start_keeps(stack):
    database, redis = stack.secret("database_url"), stack.secret("redis_url")
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        psycopg.connect(database, password="hyperbundle")
    with pytest.raises(AuthenticationError), Redis("127.0.0.1", stack.ports["6379"]) as client:
        client.ping()
    stack["secrets"].start()
    assert stack["secrets"].process.wait(60) == 0
    assert (stack.secret("database_url"), stack.secret("redis_url")) == (database, redis)


def test_logs_are_json_with_no_secret_or_user_in_them(stack, operator):
    operator.proxy.get("/users/somebody/bundles")
    operator.proxy.get("/admin/models", headers=bearer("a-wrong-key"))
    logs = {name: stack[name].log.read_text() for name in ("api", "worker", "proxy")}
    passwords = [make_url(stack.secret(f"{name}_url")).password for name in ("database", "redis")]
    private = [*passwords, stack.secret("api_key"), stack.secret("admin_key")]
    everything = "".join(logs.values())
    assert [text for text in (*private, "somebody", "a-wrong-key") if text in everything] == []
    records = [json.loads(line) for line in (logs["api"] + logs["worker"]).splitlines()]
    assert all({"timestamp", "level", "message"} <= record.keys() for record in records)
    assert any("job_id" in record for record in records)


def test_a_backup_is_taken_in_the_worker(stack, operator):
    result = stack["worker"].run("hyperbundle", "backup", "/backups/today")
    assert result.returncode == 0, result.stderr
    assert (stack.volumes["backups"] / "today/models" / operator.in_service()).is_dir()


def test_the_alert_rules_are_valid_and_name_real_metrics_and_runbook_entries(operator):
    rules_file = ROOT / "docker/alerts.yml"
    subprocess.run([find("promtool"), "check", "rules", rules_file], check=True)
    wait_for(lambda: operator.proxy.get("/healthz").is_success)
    scrape = operator.proxy.get("/metrics").text
    subprocess.run([find("promtool"), "check", "metrics"], input=scrape.encode(), check=True)
    runbook = (ROOT / "docs/runbook.md").read_text()
    for rule in yaml.safe_load(rules_file.read_text())["groups"][0]["rules"]:
        assert rule["alert"] in runbook
        for name in re.findall(r"hyperbundle_\w+", rule["expr"]):
            assert re.search(rf"^{name}\b", scrape, re.MULTILINE)
