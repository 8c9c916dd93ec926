import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from app.cli import cli
from app.service.backups import back_up, restore
from storage import jobs, log, registry, tables
from storage.errors import InputError
from tests.clicks import QUICK, events_of, walks
from tests.planted import group_of
from tests.service import QUICK as QUICK_BUNDLES
from tests.service import ids
from training import gate, models
from training.fitted import Recipe
from training.sessions import fitting
from training.sessions.settings import DEFAULT

SMDG = ["--model=smdg", *(f"--set={name}={value}" for name, value in QUICK.items())]


@pytest.fixture(autouse=True)
def _quick_defaults(monkeypatch):
    monkeypatch.setattr(
        "training.sessions.candidate.DEFAULT", Recipe(settings=QUICK).settings_over(DEFAULT)
    )
    quick = models.resolve(Recipe(settings=QUICK_BUNDLES))
    monkeypatch.setitem(models.PRESETS, "hypermlbr", quick)


@pytest.fixture
def browsed(service, planted):
    """The service with a bundle model and a session model, both from one job."""
    planted.store(service.database)
    browse(service, walks())
    job = service.train()
    assert "better than item co-occurrence" in job["reason"], job
    return service


def browse(service, sessions, prefix="s"):
    with service.database.write() as connection:
        log.append(connection, events_of(sessions, prefix))


def run(*arguments):
    result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def after(service, *items, **options):
    return service.ok("POST", "/sessions/items", {"items": items, **options})


def items(answer):
    return [entry["item_id"] for entry in answer["items"]]


def retrain(service):
    job_id = service.ok("POST", "/admin/retrain")["job_id"]
    service.worker().step()
    return service.ok("GET", f"/admin/jobs/{job_id}")


def test_from_a_file_of_clicks_to_an_answer_and_then_to_bundles(service, planted, tmp_path):
    assert after(service, "i0-0")["items"] == []
    rows = (f"{event.session_id},{event.target},view\n" for event in events_of(walks()))
    (tmp_path / "clicks.csv").write_text("session_id,item_id,type\n" + "".join(rows))
    run("import", tmp_path / "clicks.csv")
    version = run("train", *SMDG).split()[2].rstrip(":")
    answer = after(service, "i3-4", "unknown", "i3-5", k=3)
    assert (answer["source"], answer["model_version"]) == ("session", version)
    assert items(answer)[0] == "i3-6"
    with service.database.read() as connection:
        assert jobs.last_training(connection) is None  # the schedule is not put off

    planted.store(service.database)
    assert retrain(service)["promoted"]
    assert service.answer("u0-0")["source"] == "model"
    assert after(service, "i3-4", "i3-5", k=3)["items"] == answer["items"]


def test_filters_and_the_bundles_that_hold_the_next_item(browsed):
    assert "i3-5" not in items(after(browsed, "i3-5", k=1000))
    assert len(items(after(browsed, "i3-5", k=1000, include_seen=True))) == 120
    assert "i3-6" not in items(after(browsed, "i3-5", exclude=["i3-6"]))
    browsed.ok("PUT", "/items/i3-6", {"title": "Six", "tags": ["gift"], "price": 9})
    browsed.ok("PUT", "/items/new", {"tags": ["gift"], "price": 5})
    assert after(browsed, "i3-5")["items"][0]["title"] == "Six"
    assert items(after(browsed, "i3-5", tag=["gift"])) == ["i3-6", "new"]
    assert items(after(browsed, "i3-5", max_price=6)) == ["new"]
    assert after(browsed, "unknown")["source"] == "popular"

    for name, item in ("behind", "i3-3"), ("ahead", "i3-6"):
        browsed.ok("PUT", f"/bundles/{name}", {"items": [item], "tags": ["pair"]})
    for clicks, expected in (["i3-2", "i3-5"], "ahead"), (["i3-5", "i3-2"], "behind"):
        answer = browsed.ok("POST", "/sessions/bundles", {"items": clicks, "tag": ["pair"]})
        assert ids(answer)[0] == expected

    browsed.ok("PATCH", "/items/i3-6", {"available": False})
    browsed.ok("DELETE", "/items/i3-7")
    left = items(after(browsed, "i3-5"))
    assert (len(left), {"i3-6", "i3-7"} & set(left)) == (20, set())


def test_with_no_session_model_bundles_lend_their_items(service, planted):
    planted.store(service.database)
    answer = after(service, planted.contents["b3-0"][0], k=3)
    assert (answer["source"], set(map(group_of, items(answer)))) == ("popular", {3})
    job = service.train("smdg")
    assert (job["status"], "smdg needs 500 sessions" in job["reason"]) == ("failed", True)


def test_each_model_outlives_the_others_training_and_erasure(browsed, new_service, tmp_path):
    def state(service=browsed):
        return after(service, "i3-5")["items"], service.answer("u0-0")["bundles"]

    first_items, first_bundles = first = state()
    worse = browsed.train("smdg", learning_rate=1e-6)
    assert not worse["promoted"]
    assert "worse than the session model in service" in worse["reason"]

    backwards = walks(step=-1)
    browse(browsed, backwards, "later")
    assert browsed.train("smdg", max_clicks=sum(map(len, backwards)))["promoted"]
    assert (items(after(browsed, "i3-5"))[0], state()[1]) == ("i3-4", first_bundles)
    browsed.ok("POST", "/admin/models/rollback")
    assert state() == first

    before = after(browsed, "i3-5")["model_version"]
    browsed.ok("DELETE", "/users/u5-0")
    new_service(erasure_days=0).worker().step()
    assert after(browsed, "i3-5")["model_version"] != before
    assert state()[0] == first_items

    moved = new_service(
        home=tmp_path / "moved", database_url=None, redis_url=None, model_store=None
    )
    back_up(browsed.settings, tmp_path / "backup")
    restore(moved.settings, tmp_path / "backup")
    assert state(moved)[0] == first_items


def test_a_session_model_that_loses_or_fails_costs_no_bundle_model(service, planted, monkeypatch):
    planted.store(service.database)
    browse(service, walks())
    untrained = Recipe(settings=QUICK | {"learning_rate": 1e-6}).settings_over(DEFAULT)
    monkeypatch.setattr("training.sessions.candidate.DEFAULT", untrained)
    job = service.train("popularity")
    assert (job["promoted"], "no better than item co-occurrence" in job["reason"]) == (True, True)
    assert after(service, "i3-5")["source"] == "popular"

    def crash(*_, **__):
        raise RuntimeError("out of memory")

    monkeypatch.setattr(fitting, "fit", crash)
    job = retrain(service)
    assert (job["promoted"], "the session model failed" in job["reason"]) == (True, True)
    service.settings = service.settings.model_copy(update={"train_sessions": False})
    assert "session" not in retrain(service)["reason"]


@pytest.mark.parametrize("bundles_pass", [True, False])
def test_removed_clicks_leave_the_session_model(browsed, monkeypatch, bundles_pass):
    def remove(pattern):
        with browsed.database.write() as connection:
            assert log.remove(connection, tables.events.c.session_id.like(pattern))

    def trained_at():
        with browsed.database.read() as connection:
            return registry.in_service(connection).trained_at

    browse(browsed, [["i3-5", "typo"]] * 300, "wrong")
    browse(browsed, walks(seed=1), "right")
    assert browsed.train("smdg")["promoted"]
    assert items(after(browsed, "i3-5"))[0] == "typo"
    verdict = gate.Verdict(bundles_pass, "judged", {"users": 1})
    monkeypatch.setattr(gate, "judge", lambda *_: verdict)
    before = trained_at()

    remove("wrong%")
    job = retrain(browsed)
    assert items(after(browsed, "i3-5"))[0] == "i3-6"
    assert after(browsed, "typo")["source"] != "session"
    assert (trained_at() > before) == bundles_pass
    assert bundles_pass or job["metrics"]["refused"]["gate"] == verdict.figures

    remove("%")
    assert "the session model is withdrawn" in retrain(browsed)["reason"]
    assert after(browsed, "i3-5")["source"] != "session"


def test_the_gate_does_not_count_repeated_clicks(service):
    sessions = walks()
    browse(service, [[item for item in session for _ in range(2)] for session in sessions])
    judged = service.train("smdg")["metrics"]["sessions"]["gate"]["clicks"]
    assert judged == sum(len(session) - 1 for session in sessions[-60:])


def test_evaluate_on_a_folder_and_on_stored_events(service, tmp_path):
    (tmp_path / "train_sessions.txt").write_text("\n".join(map(" ".join, walks())))
    (tmp_path / "test.tsv").write_text("i0-0 i0-1\ti0-2\ni0-0\tunknown\n")
    summary = json.loads(run("evaluate", tmp_path, "--json", *SMDG))
    assert summary["test"]["hr@20"] == 0.5
    assert summary["tune"]["mrr@20"] > summary["baselines"]["cooccurrence"]["tune"]["mrr@20"]
    with pytest.raises(InputError, match="smdg needs 500 sessions"):
        run("evaluate", *SMDG)
    browse(service, walks())
    table = run("evaluate", *SMDG)
    assert ("test, co-occurrence" in table, "tail_macro_hr@20" in table) == (True, True)


@pytest.mark.slow
def test_the_process_that_serves_sessions_imports_no_torch(browsed):
    script = """
import sys
from app.api.context import Context
from app.service.options import Clicks
from app.settings import load_settings
answer = Context(load_settings()).recommender.next_items(Clicks(items=["i3-5"]))
print(answer.source, {"torch", "onnx"} & sys.modules.keys())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "session set()\n"
