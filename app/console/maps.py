"""The route for the console's map of the bundles."""

from itertools import islice
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from app.api.context import Service
from app.api.guards import router_for
from app.console.trials import SHOWN_BUNDLES
from app.service.options import UserOptions
from serving import disk
from serving.bundle_map import BundleMap
from serving.history import History
from serving.metrics import describe
from serving.ranker import Ranker
from storage.records import Id

router = router_for("admin", "console")

_MAX_FROM_HISTORY = 50
_MAX_NEW = 50


class Spot(BaseModel):
    x: float
    y: float


class MappedBundle(Spot):
    bundle_id: str
    title: str | None
    tag: str | None = Field(description="Its first")
    in_history: bool


class Map(BaseModel):
    geometry: Literal["hyperbolic", "euclidean", "inner_product"] | None = Field(
        None, description="The model's own; null if no model with points is in service"
    )
    bundles: list[MappedBundle] = []
    bundles_on_offer: int = 0
    user: Spot | None = Field(None, description="Null if the model knows nothing in the history")
    neighbours: int = disk.NEIGHBOURS
    neighbours_kept: float | None = Field(None, description="The share that the picture keeps")


@router.get("/console/data/map")
async def bundle_map(service: Service, user_id: Id | None = None) -> Map:
    """The popular and the newest bundles, and a user's own and best, in the unit disk."""
    recommender = service.recommender
    fresh = recommender.refresh(user_id)
    ranker, version = recommender.model.ranker, recommender.model.version
    if ranker is None or version is None:
        return Map()
    history, best = History(), []
    if user_id is not None:
        history = recommender.history(fresh)
        answer = recommender.for_user(fresh, UserOptions(k=SHOWN_BUNDLES))
        best = [entry["bundle_id"] for entry in answer.bundles]
    query = ranker.query(fresh.visitor, history)
    drawn = await run_in_threadpool(service.atlas.map_of, version, ranker.snapshot)

    catalogue = ranker.catalogue
    users_own = catalogue.ids.known_rows(
        [*best, *islice(reversed(history.bundles), _MAX_FROM_HISTORY)]
    )
    wanted = [*drawn.rows.tolist(), *ranker.placements.rows[-_MAX_NEW:].tolist()]
    places = _places(ranker, drawn, [row for row in wanted if catalogue.eligible[row]] + users_own)
    bundles = ((catalogue.bundles[row], x, y) for row, (x, y) in places.items())
    user = None if query is None else drawn.locate_user(query.vectors)
    return Map(
        geometry=describe(ranker.snapshot.views[0].metric)["name"],
        bundles=[
            MappedBundle(
                x=x,
                y=y,
                bundle_id=bundle.id,
                title=bundle.title,
                tag=next(iter(bundle.tags), None),
                in_history=bundle.id in history.bundles,
            )
            for bundle, x, y in bundles
        ],
        bundles_on_offer=int(np.count_nonzero(catalogue.eligible)),
        user=None if user is None else Spot(x=user[0], y=user[1]),
        neighbours_kept=drawn.neighbours_kept,
    )


def _places(ranker: Ranker, drawn: BundleMap, rows: list[int]) -> dict[int, list[float]]:
    """Bundles that the model knows nothing of have none. Edited ones go where they are now."""
    placements = ranker.placements
    laid_out = dict(zip(drawn.rows.tolist(), drawn.coordinates.tolist(), strict=True))
    moved = set(drawn.rows[np.isin(drawn.rows, placements.rows)].tolist())
    rows = [row for row in dict.fromkeys(rows) if placements.is_known(row)]
    if others := [row for row in rows if row not in laid_out or row in moved]:
        by_view = [np.stack(v) for v in zip(*map(placements.vectors, others), strict=True)]
        laid_out |= dict(zip(others, drawn.locate_bundles(by_view).tolist(), strict=True))
    return {row: laid_out[row] for row in rows}
