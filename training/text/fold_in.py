"""Lets a text model's users move with their histories, as a snapshot's users do."""

import numpy as np

from serving.arrays import Floats, unit
from serving.metrics import InnerProduct
from serving.text_placer import TextPlacer
from storage.records import Kind
from training.dataset import Dataset, Matrix
from training.fitted import FittedView

_RIDGE = 0.1


def linear_views(
    users: Floats, bundles: Floats, data: Dataset, documents: Floats, placer: TextPlacer
) -> list[FittedView]:
    """A view for each kind of edge that there is. `documents` are the bundles', then the items'.

    A product's message is a linear map of its document, fitted so that a history's messages point
    at its user. The views share the bundles, and their users add up to the model's.
    """
    kinds: dict[Kind, tuple[Matrix, Floats]] = {
        "bundle": (data.bundle_edges, documents[: len(bundles)]),
        "item": (data.item_edges, documents[len(bundles) :]),
    }
    histories = {kind: (edges, own) for kind, (edges, own) in kinds.items() if edges.nnz}
    centred = users - users.mean(axis=0)
    messages: dict[Kind, Floats] = {
        kind: own @ _regress(unit(edges @ own), centred) for kind, (edges, own) in histories.items()
    }
    moves = [unit(histories[kind][0] @ own) for kind, own in messages.items()]
    reaches = _regress(np.stack([move.ravel() for move in moves], 1), centred.ravel())
    shares = [reach * move for reach, move in zip(reaches, moves, strict=True)]
    shares[0] = users - sum(shares[1:])
    return [
        FittedView(kind, InnerProduct(), share, bundles, own, float(reach), text=placer)
        for (kind, own), share, reach in zip(messages.items(), shares, reaches, strict=True)
    ]


def _regress(inputs: Floats, outputs: Floats) -> Floats:
    prior = _RIDGE * np.eye(inputs.shape[1], dtype=np.float32)
    return np.linalg.solve(inputs.T @ inputs + prior, inputs.T @ outputs)
