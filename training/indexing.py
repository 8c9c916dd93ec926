"""Gives a snapshot a faiss index, if one can be made to find the exact ranking's best bundles."""

import random
from typing import NamedTuple

import numpy as np

from serving import snapshot_files
from serving.arrays import Rows
from serving.catalogue import Catalogue
from serving.faiss_index import FaissIndex
from serving.history import History, summarise
from serving.ranker import INDEX_K, Query, Ranker
from serving.snapshot import IndexRecord, Snapshot
from storage.database import Database
from storage.reader import Reader
from storage.values import now
from training import stored
from training.evaluation import allowed_for
from training.fitted import Progress, Report
from training.tasks import IndexingTask

MIN_RECALL = 0.99
EFFORTS = (8, 12, 16, 20, 24, 32, 40, 48, 64, 80, 96, 128, 192, 256, 384, 512)
_SAMPLED_USERS = 500


class _Probe(NamedTuple):
    user: str
    history: History
    exact: Rows


def add_index(task: IndexingTask, report: Report) -> IndexRecord:
    """Index the snapshot in the task's folder. This runs in a process of its own."""
    report(Progress("indexing"))
    snapshot, catalogue = snapshot_files.load(task.folder), Catalogue()
    database = Database(task.database_url)
    with database.read() as connection:
        stored.refresh_catalogue(connection, catalogue)
    reader, users = Reader(database), snapshot.users.ids
    histories = {
        user: summarise(stored.to_events(reader.events(user)), catalogue)
        for user in random.Random(0).sample(users, min(len(users), _SAMPLED_USERS))
    }
    reader.close()
    database.close()
    index, record = build_index(snapshot, catalogue, histories)
    if index is not None:
        index.save(task.folder / snapshot_files.INDEX)
    snapshot_files.seal(task.folder, snapshot.manifest.model_copy(update={"index": record}))
    return record


def build_index(
    snapshot: Snapshot, catalogue: Catalogue, histories: dict[str, History]
) -> tuple[FaissIndex | None, IndexRecord]:
    """Raise the search effort until these users' recall is enough; else keep the exact scan."""
    exact = Ranker(snapshot, catalogue)
    probes = [
        _Probe(user, history, _top(exact, user, history)) for user, history in histories.items()
    ]
    probes = [probe for probe in probes if len(probe.exact)]
    if not probes:
        return None, IndexRecord(note="no user's list to measure an index on")
    index = FaissIndex.build(
        snapshot, IndexRecord(kind="faiss", slopes=_typical_slopes(exact, probes))
    )
    ranker = Ranker(snapshot, catalogue, index)
    for effort in EFFORTS:
        index.record = index.record.model_copy(update={"effort": effort})
        found = [np.isin(p.exact, _top(ranker, p.user, p.history)).mean() for p in probes]
        recall = float(np.mean(found))
        # A margin of two standard errors, so that it holds for users outside the sample too.
        if recall - 2 * np.std(found) / np.sqrt(len(found)) >= MIN_RECALL:
            return index, index.record.model_copy(update={"recall": recall})
    return None, IndexRecord(note=f"the faiss index reached a recall of only {recall:.3f}")


def _top(ranker: Ranker, user: str, history: History) -> Rows:
    query = ranker.query(user, history)
    if query is None:
        return np.zeros(0, np.intp)
    return ranker.rank(query, allowed_for(ranker, history, now()), INDEX_K).rows


def _typical_slopes(ranker: Ranker, probes: list[_Probe]) -> list[float]:
    """The slope of each view's score at the usual distance of a user's best bundles."""
    inner = []
    for probe in probes:
        query = ranker.query(probe.user, probe.history)
        assert isinstance(query, Query)
        points, _ = ranker.points(probe.exact)
        inner.append([np.median(p @ v) for p, v in zip(points, query.vectors, strict=True)])
    typical = np.median(inner, axis=0).tolist()
    return [view.metric.slope(x) for view, x in zip(ranker.snapshot.views, typical, strict=True)]
