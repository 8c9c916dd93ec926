import csv
import socket

import pytest
from typer.testing import CliRunner

from app.cli import cli
from app.cli.training import NOT_PROMOTED
from app.settings import load_settings
from app.working import schedule_of
from storage.errors import HyperbundleError, InputError
from tests.service import QUICK, bearer

SETTINGS = [f"--set={name}={value}" for name, value in QUICK.items()]


@pytest.fixture
def run(backends):
    def invoke(*arguments, status=0):
        result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.stdout

    return invoke


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_import_train_and_choose_models(run, service, planted, tmp_path):
    run("import", planted.write_folder(tmp_path))
    versions = [run("train", *SETTINGS).split()[2].rstrip(":") for _ in range(2)]
    assert service.answer("u0-0")["model_version"] == versions[1]
    assert "worse than the model in service" in run(
        "train", "--model=popularity", status=NOT_PROMOTED
    )
    assert f"{versions[0]}, pinned" in run("models", "rollback")
    assert [line.split()[2] for line in run("models", "list").splitlines()[1:]] == [
        "stored",
        "pinned",
    ]
    assert "pinned" not in run("models", "release")
    run("models", "promote", versions[1])
    assert service.answer("u0-0")["model_version"] == versions[1]


@pytest.mark.parametrize(
    ("option", "message"), [("--set=margin", "KEY=VALUE"), ("--set=mu=1", "no setting 'mu'")]
)
def test_a_bad_setting_is_explained(run, service, option, message):
    with pytest.raises(HyperbundleError, match=message):
        run("train", option)


def test_check_fails_if_the_store_lacks_the_model_in_service(run, trained, monkeypatch, tmp_path):
    assert "Model store: ok (1 stored)" in run("check")
    monkeypatch.setenv("HYPERBUNDLE_MODEL_STORE", str(tmp_path / "unmounted"))
    with pytest.raises(HyperbundleError, match="lacks the model in service"):
        run("check")


def test_keys(run, service):
    secret = run("keys", "create", "[bold]shop", "--role", "admin").strip()
    assert service.get("/admin/models", headers=bearer(secret)).status_code == 200
    listing = run("keys", "list")
    assert (secret in listing, "[bold]shop" in listing) == (False, True)
    run("keys", "revoke", listing.splitlines()[1].split()[0])
    assert service.get("/admin/models", headers=bearer(secret)).status_code == 401


def test_recommend_writes_what_the_api_answers(run, trained, planted, tmp_path):
    trained.send_events({"session_id": "guest", "bundle_id": "b0-0"})
    run(
        "recommend",
        "--output",
        tmp_path / "all.csv",
        "-k",
        3,
        "--max-price",
        14,
        "--exclude",
        "b0-1",
    )
    lists = {}
    for row in rows_of(tmp_path / "all.csv"):
        lists.setdefault(row["user_id"], []).append(row["bundle_id"])
    assert lists == {
        user: trained.top(user, k=3, max_price=14, exclude="b0-1") for user in planted.bundles
    }


def test_recommend_keeps_text_as_text_and_leaves_out_the_erased(run, service, tmp_path):
    service.ok("PUT", "/bundles/kit", {"title": "=cmd()"})
    service.ok("DELETE", "/users/gone")
    (tmp_path / "users.csv").write_bytes(
        '\ufeffUser ID\r\n007\r\n\r\ngone\r\n"a,b"\r\n007\r\n'.encode()
    )
    run("recommend", "--output", tmp_path / "out.csv", "--users", tmp_path / "users.csv")
    rows = rows_of(tmp_path / "out.csv")
    assert [(row["user_id"], row["title"]) for row in rows] == [
        ("007", "'=cmd()"),
        ("a,b", "'=cmd()"),
    ]


def test_recommend_says_when_nothing_is_eligible(run, service, tmp_path):
    service.buy("ann", "kit")
    said = run("recommend", "--output", tmp_path / "out.csv", "--tag", "unused")
    assert ("for 0 users" in said, "eligible for 1" in said) == (True, True)


def test_serve_refuses_a_port_that_is_in_use(run):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="in use"):
        run("serve", "--port", taken.getsockname()[1])


def test_a_failed_recommend_leaves_the_old_file(run, tmp_path):
    (tmp_path / "out.csv").write_text("last week's")
    with pytest.raises(InputError, match="k: Input should be"):
        run("recommend", "--output", tmp_path / "out.csv", "-k", 0)
    assert (tmp_path / "out.csv").read_text() == "last week's"


@pytest.mark.parametrize(
    ("name", "value"),
    [("RETRAIN_SCHEDULE", "daily"), ("DEVICE", "gpu"), ("INDEX", "hnsw"), ("KEEP_MODELS", "0")],
)
def test_a_bad_environment_variable_is_named(monkeypatch, name, value):
    monkeypatch.setenv(f"HYPERBUNDLE_{name}", value)
    with pytest.raises(InputError, match=f"HYPERBUNDLE_{name}: "):
        load_settings()


def test_turning_the_schedule_off_stops_all_unasked_training(service, planted, monkeypatch):
    planted.store(service.database)
    with service.database.read() as connection:
        assert schedule_of(load_settings()).due(connection) == "events"
        monkeypatch.setenv("HYPERBUNDLE_RETRAIN_SCHEDULE", "off")
        assert schedule_of(load_settings()).due(connection) is None
