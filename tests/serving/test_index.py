from dataclasses import replace

import numpy as np
import pytest

from serving.catalogue import Bundle
from serving.faiss_index import FaissIndex
from serving.ranker import Ranker
from serving.snapshot import Calibration, NewBundleBias
from tests.serving.synthetic import synthetic
from training import indexing

SIZE = 5000


@pytest.fixture
def indexed():
    snapshot, catalogue, histories = synthetic(SIZE)
    index, record = indexing.build_index(snapshot, catalogue, histories)
    snapshot = replace(snapshot, manifest=snapshot.manifest.model_copy(update={"index": record}))
    ranker = Ranker(snapshot, catalogue, index)
    return ranker, index, [ranker.query(user, history) for user, history in histories.items()]


def exact(ranker, query, allowed, k):
    scores = ranker.scan(query)
    return sorted(np.flatnonzero(allowed), key=lambda row: -scores[row])[:k]


def test_the_index_finds_the_exact_top_20_without_a_scan(indexed, monkeypatch, tmp_path):
    ranker, index, queries = indexed
    record, allowed = ranker.snapshot.manifest.index, ranker.catalogue.eligible
    assert (record.kind, record.recall >= 0.99) == ("faiss", True)
    expected = [exact(ranker, query, allowed, 20) for query in queries]
    index.save(tmp_path / "index")
    ranker = Ranker(ranker.snapshot, ranker.catalogue, FaissIndex.load(tmp_path / "index", record))
    monkeypatch.delattr(Ranker, "scan")
    found = [ranker.rank(query, allowed, 20).rows for query in queries]
    assert np.mean([np.isin(e, f).mean() for e, f in zip(expected, found, strict=True)]) >= 0.99


def test_the_effort_rises_until_the_recall_is_enough(monkeypatch):
    monkeypatch.setattr(indexing, "EFFORTS", (6, 400))
    assert indexing.build_index(*synthetic(SIZE))[1].effort == 400


def test_an_index_that_never_gets_there_is_not_used(monkeypatch):
    monkeypatch.setattr(FaissIndex, "candidates", lambda self, query, breadth: np.arange(100))
    index, record = indexing.build_index(*synthetic(SIZE))
    assert (index, record.kind) == (None, "exact")
    assert "recall of only" in record.note


@pytest.mark.parametrize("passing", [3, 20, 50, 1500])
def test_a_narrow_filter_still_fills_the_list(indexed, passing):
    ranker, _, queries = indexed
    allowed = np.arange(SIZE) < passing
    assert ranker.rank(queries[0], allowed, 20).rows.tolist() == exact(
        ranker, queries[0], allowed, 20
    )


def test_a_user_who_owns_their_whole_neighbourhood(indexed):
    ranker, _, queries = indexed
    allowed = np.ones(SIZE, bool)
    allowed[exact(ranker, queries[0], allowed, 2000)] = False
    assert ranker.rank(queries[0], allowed, 20).rows.tolist() == exact(
        ranker, queries[0], allowed, 20
    )


def test_minus_one_never_becomes_the_last_bundle(indexed, monkeypatch):
    ranker, index, queries = indexed
    allowed = ranker.catalogue.eligible

    class Starved:
        def search(self, vector, count, params):
            return None, np.array([[7] + [-1] * (count - 1)])

    monkeypatch.setattr(index, "_index", Starved())
    assert index.candidates(queries[0], 1).tolist() == [7]
    assert ranker.rank(queries[0], allowed, 20).rows.tolist() == exact(
        ranker, queries[0], allowed, 20
    )


def test_new_and_edited_bundles_are_scanned_beside_the_index(indexed):
    ranker, _, queries = indexed
    catalogue = ranker.catalogue
    favourite = exact(ranker, queries[0], catalogue.eligible, 1)[0]
    ranker = ranker.calibrated(Calibration(new_bundle_bias=NewBundleBias(50)))
    edited = (favourite + 1) % SIZE
    changes = [Bundle(SIZE, "new", items=["i1"]), Bundle(edited, f"b{edited}", items=["i2"])]
    catalogue.update(1, changes, {})
    ranker.follow_catalogue()
    rows = ranker.rank(queries[0], catalogue.eligible, 3).rows.tolist()
    assert (set(rows[:2]), rows[2]) == ({SIZE, edited}, favourite)
