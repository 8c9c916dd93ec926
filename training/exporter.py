"""Turns a fitted model into a snapshot."""

from dataclasses import replace

import numpy as np

from serving.arrays import Floats, Mask, unit
from serving.placers import BundlePlacer, UserPlacer
from serving.snapshot import Manifest, Snapshot, View
from serving.snapshot_files import arrays
from serving.vocabulary import Vocabulary
from training.dataset import Dataset
from training.fitted import DivergedError, Fitted, FittedView
from training.links import build_links

# Every bundle counts as also taken by this many average users, so that a few say little.
_AVERAGE_TAKERS = 10


def export(
    fitted: Fitted, data: Dataset, manifest: Manifest, first_new: int | None = None
) -> Snapshot:
    """`first_new` is the number from which bundles count as new to the shop."""
    text = fitted.views[0].text if fitted.views else None
    # Views and carts alone would train a launch on little but negative samples.
    unproven = (data.popularity == 0) & can_be_placed(data, by_text=text is not None)
    unproven[:first_new] = False
    snapshot = Snapshot(
        manifest,
        data.users if fitted.views else Vocabulary(),
        data.bundles,
        data.items,
        views=[_export_view(view, data) for view in fitted.views],
        popularity=data.popularity,
        unproven=unproven,
        content_starts=data.contents.indptr,
        content_items=data.contents.indices,
        item_demand=np.log1p(data.item_edges.sum(axis=0)),
        links=build_links(data) if manifest.has_links else {},
        text=text,
    )
    for name, array in arrays(snapshot).items():
        if not np.isfinite(array).all():
            raise DivergedError(f"training diverged: {name} is not finite")
    return snapshot


def can_be_placed(data: Dataset, *, by_text: bool) -> Mask:
    """The bundles that a model could place without their buyers."""
    return (np.diff(data.contents.indptr) > 0) | by_text


def keep_users(snapshot: Snapshot, users: list[str]) -> Snapshot:
    """The snapshot with no trace of any other user; those are served as newcomers."""
    kept = Vocabulary(user for user in users if user in snapshot.users.rows)
    rows = snapshot.users.known_rows(kept.ids)
    views = [
        replace(view, users=replace(view.users, offsets=view.users.offsets[rows]))
        for view in snapshot.views
    ]
    return replace(snapshot, users=kept, views=views)


def _export_view(view: FittedView, data: Dataset) -> View:
    edges = data.bundle_edges if view.kind == "bundle" else data.item_edges
    offsets = view.users - np.float32(view.reach) * unit(edges @ view.messages)
    newcomer = offsets.mean(axis=0)
    counts: Floats = data.bundle_edges.sum(axis=0)[:, None]
    takers = data.bundle_edges.T @ (offsets - newcomer) / (counts + _AVERAGE_TAKERS)
    return View(
        view.kind,
        view.metric,
        view.bundles,
        view.metric.points(view.bundles),
        UserPlacer(offsets, newcomer, takers, view.messages, view.reach),
        _bundle_placer(view, data),
    )


def _bundle_placer(view: FittedView, data: Dataset) -> BundlePlacer:
    if view.items is not None:
        return BundlePlacer(view.items, np.ones(len(view.items), np.float32), view.bundle_length)
    return imputing_placer(view.bundles, data, data.taken)


def imputing_placer(bundles: Floats, data: Dataset, sources: Mask) -> BundlePlacer:
    """In the bundle view, an item stands among the source bundles that hold it.

    A small bundle says more about each of its items than a large one.
    """
    evidence = (sources / np.maximum(np.diff(data.contents.indptr), 1)).astype(np.float32)
    totals = data.contents.T @ evidence
    items = data.contents.T @ (bundles * evidence[:, None]) / np.maximum(totals, 1e-12)[:, None]
    return BundlePlacer(items, (totals > 0).astype(np.float32), None)
