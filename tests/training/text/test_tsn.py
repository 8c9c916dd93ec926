"""What TSN promises beyond the contract of every model."""

import csv
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from app.cli import cli
from serving.history import History
from serving.ranker import Ranker
from serving.snapshot import Manifest
from storage import log
from tests.planted import GROUPS, QUICK_TSN, group_of
from tests.servers.processes import COMMAND, serving
from tests.service import ids
from training import models
from training.exporter import export
from training.fitted import Recipe
from training.folder import read_folder
from training.text import refit

TOPICS = "咖啡 面包 绿茶 瑜伽 跑步 自行车 帐篷 烧烤 园艺 水彩 护肤 宠物".split()  # noqa: SIM905
SETTINGS = [f"--set={name}={value}" for name, value in QUICK_TSN.items()]


def recipe(**settings):
    return Recipe(model="tsn", settings=QUICK_TSN | settings)


def write_chinese_shop(planted, folder):
    """Bundles have no items, and their titles no spaces."""
    titles = [(id_, f"精选{TOPICS[group_of(id_)]}礼盒") for id_ in planted.contents]
    orders = [(user, id_) for user, taken in planted.bundles.items() for id_ in taken]
    for name, rows in {
        "bundles": [("bundle_id", "title"), *titles],
        "orders": [("user_id", "bundle_id"), *orders],
    }.items():
        with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)
    return [str(folder / "bundles.csv"), str(folder / "orders.csv")]


def keenest_group(service, bundle):
    """The group whose user scores the bundle highest."""

    def score(group):
        entries = service.answer(f"u{group}-0", k=100)["bundles"]
        return {entry["bundle_id"]: entry["score"] for entry in entries}.get(bundle, -np.inf)

    return max(range(GROUPS), key=score)


def test_from_chinese_files_to_a_new_bundles_place(new_service, planted, tmp_path):
    service = new_service()
    for command in (["import", *write_chinese_shop(planted, tmp_path)], ["train", "--model=tsn"]):
        options = SETTINGS if command[0] == "train" else []
        assert CliRunner().invoke(cli, command + options, catch_exceptions=False).exit_code == 0
    before = service.answer("u6-0", k=4)
    assert (before["source"], {group_of(id_) for id_ in ids(before)}) == ("model", {6})

    service.ok("PUT", "/bundles/new", {"title": "超轻双人帐篷"})
    assert keenest_group(service, "new") == 6
    assert "new" in service.top("u6-0", k=5)
    service.ok("PATCH", "/bundles/new", {"title": "手冲咖啡"})
    assert keenest_group(service, "new") == 0
    after = service.answer("u0-0", k=20)
    assert after["model_version"] == before["model_version"]
    assert new_service().answer("u0-0", k=20)["bundles"] == after["bundles"]


def test_every_part_of_a_text_places_a_bundle(service, planted):
    planted.store(service.database)
    job = service.train("tsn", **QUICK_TSN)
    assert job["promoted"], job["reason"]
    service.ok("PUT", "/bundles/tagged", {"tags": ["group1"]})
    service.ok("PUT", "/bundles/described", {"description": "<b>Group2</b>, gift-wrapped"})
    service.ok("PUT", "/bundles/filled", {"items": ["novelty"]})
    service.ok("PUT", "/bundles/foreign", {"title": "Wholly unheard of"})
    assert set(service.top("u3-0", k=100)[-2:]) == {"filled", "foreign"}
    service.ok("PUT", "/items/novelty", {"title": "For group3"})
    assert [keenest_group(service, b) for b in ("tagged", "described", "filled")] == [1, 2, 3]

    service.ok("PUT", "/bundles/b4-0", {"title": "B5", "tags": ["group5"]})
    assert keenest_group(service, "b4-0") == 5


@pytest.mark.parametrize("graph", ["both", "user", "none"])
def test_serving_computes_the_trained_vector_from_the_text(planted, graph):
    data = planted.dataset()
    [view, _] = models.fit(recipe(graph=graph), data, epochs=1).views
    placed = [view.text.place(data.catalogue.text_of(n), n) for n in range(len(data.bundles))]
    np.testing.assert_allclose(placed, view.bundles, atol=1e-5)
    assert (view.text.gates == 1).all() == (graph != "both")


def test_a_users_list_follows_the_text_of_what_they_take(planted):
    data = planted.dataset()
    ranker = Ranker(export(models.fit(recipe(), data), data, Manifest(model="")), data.catalogue)

    def favourite(user, history):
        return group_of(data.bundles.ids[ranker.scan(ranker.query(user, history)).argmax()])

    assert favourite(None, History(items={"i2-0": 1.0, "i2-1": 1.0})) == 2
    assert favourite("u0-0", History({"b7-0": 1.0}, {"i7-0": 1.0})) == 7


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, ["towers", "cnn", "cnn", "towers", "cnn"]),
        ({"first": "cnn"}, ["cnn", "cnn", "towers", "cnn", "towers"]),
        ({"two_stage": False}, ["cnn towers"] * 4),
        ({"graph": "none"}, ["towers"] * 4),
    ],
)
def test_a_step_reaches_only_the_network_whose_turn_it_is(planted, settings, expected):
    kind, chosen = models.resolve(recipe(**settings))
    model, reached = kind(planted.dataset(), chosen, torch.device("cpu")), []
    for loss in model.losses(epoch=1, steps=4):
        model.zero_grad()
        loss.backward()
        names = [name for name, weight in model.named_parameters() if weight.grad is not None]
        reached.append(" ".join(sorted({"towers" if "tower" in n else "cnn" for n in names})))
    assert reached == expected


def test_only_a_broken_refit_is_refused(planted):
    data, cases = planted.dataset(), planted.cases()
    first, second = (
        export(models.fit(recipe(graph="none", seed=seed), data), data, Manifest(model=""))
        for seed in (0, 1)
    )
    broken = replace(second, views=[replace(v, points=v.points[::-1]) for v in second.views])
    candidate, *refits = (Ranker(snapshot, data.catalogue) for snapshot in (first, second, broken))
    assert [refit.is_broken(ranker, candidate, cases) for ranker in refits] == [False, True]


def test_a_catalogue_with_no_text_is_explained(service, planted):
    with service.database.write() as connection:
        log.append(connection, planted.events())
    job = service.train("tsn")
    assert (job["status"], job["attempts"]) == ("failed", 1)
    assert "no bundle has a title, a description, tags or titled items" in job["reason"]


def test_a_missing_library_is_explained(service, planted, monkeypatch):
    monkeypatch.setitem(sys.modules, "jieba", None)
    monkeypatch.delitem(sys.modules, "training.text.documents", raising=False)
    monkeypatch.delattr("training.text.documents", raising=False)
    planted.store(service.database)
    assert "needs the `text` extra" in service.train("tsn")["reason"]


def test_a_research_folder_may_name_its_products(planted, tmp_path):
    (tmp_path / "bundles.tsv").write_text('bundle\tname\nb0-0\t"Best" of\n')
    first, second = planted.contents["b0-0"][:2]
    (tmp_path / "items.tsv").write_text(f"item\tname\ttags\n{first}\tA\tx|y\n{second}\tB\ty\n")
    catalogue = read_folder(planted.write_folder(tmp_path)).catalogue
    assert catalogue.text_of(0).split("\n") == ['"Best" of', "y", "x", "A", "B"]


@pytest.mark.slow
def test_the_api_needs_neither_torch_nor_the_text_libraries(planted, tmp_path, monkeypatch):
    subprocess.run([COMMAND, "import", *write_chinese_shop(planted, tmp_path)], check=True)
    subprocess.run([COMMAND, "train", "--model=tsn", *SETTINGS], check=True)
    hide(("torch", "gensim", "jieba"), tmp_path, monkeypatch)
    with serving("--no-worker") as (_, client):
        client.put("/bundles/new", json={"title": "超轻双人帐篷"}).raise_for_status()
        assert "new" in ids(client.get("/users/u6-0/bundles?k=5").json())


@pytest.mark.slow
def test_other_models_do_without_the_text_libraries(planted, tmp_path, monkeypatch):
    hide(("gensim", "jieba"), tmp_path, monkeypatch)
    command = [COMMAND, "evaluate", planted.write_folder(tmp_path), "--set=epochs=1"]
    subprocess.run(command, check=True)
    refused = subprocess.run([*command, "--model=tsn"], capture_output=True, text=True)
    assert "needs the `text` extra" in refused.stderr


def hide(libraries, folder, monkeypatch):
    """From the processes that are started afterwards."""
    for name in libraries:
        (folder / f"{name}.py").write_text("raise ModuleNotFoundError(__name__)")
    monkeypatch.setenv("PYTHONPATH", str(folder))
