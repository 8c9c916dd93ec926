import csv
import json
import math
from xml.etree import ElementTree

import numpy as np
import pytest
from typer.testing import CliRunner

from app.cli import cli
from storage import log
from storage.errors import InputError
from storage.records import Event
from tests.service import QUICK
from training import accuracy
from training.folder import read_folder
from training.report.charts import line_chart, ticks

SETTINGS = [f"--set={name}={value}" for name, value in QUICK.items()]


def evaluate(*arguments):
    result = CliRunner().invoke(
        cli, ["evaluate", *map(str, arguments), "--json"], catch_exceptions=False
    )
    return json.loads(result.stdout)


def write(folder, **files):
    for name, text in files.items():
        (folder / f"user_bundle_{name}.txt").write_text(text)
    return folder


def test_recall_and_ndcg_by_hand():
    hits, wanted = np.array([[1, 0, 1], [0, 1, 0], [1, 1, 1]], bool), np.array([2, 1, 9])
    assert accuracy.recall(hits, wanted, 2) == pytest.approx([1 / 2, 1, 2 / 9])
    second = 1 / math.log2(3)
    assert accuracy.ndcg(hits, wanted, 3) == pytest.approx([1.5 / (1 + second), second, 1])


def test_hit_rate_and_reciprocal_rank_by_hand():
    hits = np.array([[1, 0, 1], [0, 1, 1], [0, 0, 1]], bool)
    assert accuracy.hit_rate(hits, 2).tolist() == [1, 1, 0]
    assert accuracy.reciprocal_rank(hits, 2).tolist() == [1, 1 / 2, 0]


def test_popularity_on_a_folder_small_enough_to_check_by_hand(tmp_path):
    # By popularity: a, b, c, d, e. Ann's list is b, c, d, e: only training bundles are left out.
    train = "ann\ta\nbob\ta\nbob\tb\ncy\ta\ncy\tb\ncy\tc\ndi\ta\ndi\tb\ndi\tc\ndi\td\n"
    write(tmp_path, train=train, tune="ann\tb\nbob\te\n", test="ann\tc\nann\tunseen\nnew\ta\n")
    test = evaluate(tmp_path, "--model", "popularity")["test"]
    second = 1 / math.log2(3)
    assert test["recall@20"] == pytest.approx((1 / 2 + 1) / 2)
    assert test["ndcg@20"] == pytest.approx((second / (1 + second) + 1) / 2)
    assert (test["head_recall@20"], test["tail_recall@20"], test["users"]) == (1, 0.5, 2)


def test_the_test_file_has_no_effect_on_the_lists(planted, tmp_path):
    folder, first, second = planted.write_folder(tmp_path), tmp_path / "1.csv", tmp_path / "2.csv"
    assert evaluate(folder, *SETTINGS, "--recommendations", first)["test"]["recall@5"] > 0.8
    (folder / "user_bundle_test.txt").unlink()
    assert "test" not in evaluate(folder, *SETTINGS, "--recommendations", second)
    assert first.read_text() == second.read_text()
    with first.open() as file:
        rows = list(csv.DictReader(file))
    assert [row["rank"] for row in rows] == [str(rank) for rank in range(1, 21)] * len(
        planted.bundles
    )
    assert not any(row["bundle_id"] in planted.bundles[row["user_id"]] for row in rows)


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    (tmp_path / "user_bundle_train.txt").write_bytes(b"\xef\xbb\xbf007\ta\r\n\r\n7\tb \r\n")
    data = read_folder(tmp_path).data
    assert (data.users.ids, data.bundles.ids) == (["007", "7"], ["a", "b"])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "has no user_bundle_train.txt"),
        ({"train": "\n"}, "is empty"),
        ({"train": "1\t2\n3\n"}, "line 2: expected two"),
    ],
)
def test_a_bad_folder_is_explained(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        read_folder(write(tmp_path, **files))


def test_with_no_folder_the_latest_stored_events_are_held_out(database, database_url, monkeypatch):
    """Everyone takes four of the early bundles, and then one that nobody had taken before."""
    monkeypatch.setenv("HYPERBUNDLE_DATABASE_URL", database_url)
    with pytest.raises(InputError, match="too few events are stored"):
        evaluate()
    events = [
        Event(f"u{user}", "bundle", target, timestamp=(100 * turn + user + 1) * 1000)
        for user in range(40)
        for turn, target in enumerate([*(f"b{(user + n) % 30}" for n in range(4)), "late"])
    ]
    with database.write() as connection:
        log.append(connection, events[::-1])
    summary = evaluate("--model=popularity")
    assert (summary["tune"]["users"], summary["test"]["users"]) == (20, 20)
    assert (summary["test"]["recall@20"], summary["test"]["recall@40"]) == (0, 1)


def test_models_can_be_compared_on_stored_events(database, database_url, planted, monkeypatch):
    monkeypatch.setenv("HYPERBUNDLE_DATABASE_URL", database_url)
    planted.store(database)
    model, popular = evaluate(*SETTINGS)["test"], evaluate("--model=popularity")["test"]
    assert model["users"] == popular["users"]
    assert model["recall@10"] > 0.8 > 0.3 > popular["recall@10"]


def test_the_report(planted, tmp_path):
    (folder := tmp_path / "<script>&shop").mkdir()
    page = tmp_path / "report.html"
    summary = evaluate(planted.write_folder(folder), *SETTINGS, "--report", page)
    assert summary["test"] == evaluate(folder, *SETTINGS)["test"]
    assert (
        summary["baselines"]["popularity"]["test"] == evaluate(folder, "--model=popularity")["test"]
    )
    assert summary["baselines"]["item_overlap"]["test"]["recall@5"] > 0.6

    text = page.read_text()
    assert not any(outside in text for outside in ("<script", "http", "src=", "href=", "url("))
    body = ElementTree.fromstring(text[text.index("<body>") : text.index("</html>")])
    assert body.findtext("h1") == "hypermlbr on <script>&shop"
    first_row = [cell.text for cell in body.find(".//tbody/tr")]
    assert first_row[:2] == ["hypermlbr", f"{summary['test']['recall@20']:.4f}"]
    lines = {f.findtext("figcaption"): len(f.findall(".//polyline")) for f in body.iter("figure")}
    assert (lines["Recall@20 on tune"], lines["KL between the views"]) == (3, 2)

    alone = evaluate(folder, *SETTINGS, "--set=predict_with=item")["curve"][-1]
    assert summary["curve"][-1]["item_view_recall@20"] == alone["recall@20"]


def test_a_report_needs_neither_a_curve_nor_a_test_split(tmp_path):
    page = tmp_path / "report.html"
    evaluate(
        write(tmp_path, train="ann\ta\n", tune="ann\tb\n"), "--model=popularity", "--report", page
    )
    assert "Tune split (users: 1)" in page.read_text()


def test_a_chart_is_drawn_to_scale():
    assert ticks(0.27) == pytest.approx([0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3])
    assert ticks(2, whole=True) == [0, 1, 2]
    chart = ElementTree.fromstring(line_chart("title", "x", [0, 1, 2], {"y": [0, 3, 1.5]}))
    assert chart.find(".//polyline").get("points") == "52.0,218.0 258.0,12.0 464.0,115.0"
