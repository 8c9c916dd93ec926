import csv
import json
import math

import numpy as np
import pytest
from typer.testing import CliRunner

from app.cli import cli
from storage.errors import InputError
from tests.service import QUICK
from training import accuracy
from training.folder import read_folder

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
