"""Times a top 20 on a large catalogue: the exact scan, the faiss index and, with --device, a GPU.

A model is trained on the folder, and its catalogue is enlarged with blends of trained bundles.
"""

import argparse
import random
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from serving.arrays import unit
from serving.catalogue import Catalogue
from serving.ranker import Ranker
from serving.snapshot import Manifest, Snapshot
from serving.vocabulary import Vocabulary
from training import models
from training.evaluation import K, allowed_for
from training.exporter import export
from training.fitted import Recipe
from training.folder import read_folder
from training.indexing import build_index
from training.learning.device_scan import DeviceScan

_USERS = 500


def enlarge(snapshot: Snapshot, size: int) -> Snapshot:
    """Each added bundle has the radius of a trained one, and a direction turned towards another."""
    draw, added = np.random.default_rng(0), size - len(snapshot.bundles)
    first, second = draw.integers(len(snapshot.bundles), size=(2, added))
    share = draw.uniform(0.5, 1, (added, 1)).astype(np.float32)
    views = []
    for view in snapshot.views:
        radii = np.linalg.norm(view.vectors[first], axis=1, keepdims=True)
        blends = unit(share * view.vectors[first] + (1 - share) * view.vectors[second]) * radii
        vectors = np.vstack([view.vectors, blends])
        views.append(replace(view, vectors=vectors, points=view.metric.points(vectors)))
    return replace(
        snapshot,
        bundles=Vocabulary([*snapshot.bundles.ids, *(f"added-{n}" for n in range(added))]),
        views=views,
        popularity=np.pad(snapshot.popularity, (0, added)),
        unproven=np.zeros(size, bool),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--bundles", type=int, default=100_000)
    parser.add_argument("--device", help="also train and scan on this device, such as cuda")
    arguments = parser.parse_args()
    folder = read_folder(arguments.folder)
    fitted = models.fit(Recipe(), folder.data, epochs=12, device=arguments.device or "cpu")
    snapshot = enlarge(export(fitted, folder.data, Manifest(model="")), arguments.bundles)
    catalogue = Catalogue.of(dict.fromkeys(snapshot.bundles.ids, ()))
    users = random.Random(0).sample(folder.data.users.ids, 2 * _USERS)
    start = time.perf_counter()
    index, record = build_index(
        snapshot, catalogue, {u: folder.histories[u] for u in users[:_USERS]}
    )
    print(f"built and measured in {time.perf_counter() - start:.1f} s: {record!r}")
    indexes = {"exact scan": None, "faiss": index}
    if arguments.device:
        indexes[arguments.device] = DeviceScan(snapshot, torch.device(arguments.device))

    threadpool_limits(1, "blas")  # as in the API
    exact = []
    for name, chosen in indexes.items():
        ranker, lists, seconds = Ranker(snapshot, catalogue, chosen), [], 0.0
        for user in users[_USERS:]:  # not the users that the effort was chosen on
            history = folder.histories[user]
            query, allowed = ranker.query(user, history), allowed_for(ranker, history, 0)
            start = time.perf_counter()
            lists.append(ranker.rank(query, allowed, K).rows)
            seconds += time.perf_counter() - start
        exact = exact or lists
        recall = np.mean([np.isin(e, found).mean() for e, found in zip(exact, lists, strict=True)])
        print(f"{name}: {seconds / _USERS * 1000:.2f} ms a user, recall {recall:.4f}")


if __name__ == "__main__":
    main()
