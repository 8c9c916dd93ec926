"""TSN (Jing et al.): two towers read text, and one CNN reads random walks from both sides."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from serving.text import fingerprint, words_of
from serving.text_placer import TextPlacer
from storage.errors import InputError
from training.dataset import Dataset, Matrix
from training.fitted import FittedView
from training.learning.batches import Batch, deal
from training.learning.graph import Graph, gather, unit
from training.learning.model import Model, Scorer
from training.models.tsn_settings import Settings
from training.text import networks
from training.text.fold_in import linear_views
from training.text.inputs import Inputs
from training.text.stages import Network, turns
from training.text.walks import SIDE

_READINGS = 2  # subgraphs that the CNN's output for a node is averaged over, outside training


class _Pairs(NamedTuple):
    """A pair's own edge is in neither the user's document nor the subgraphs.

    It would give the answer away, and no bundle that is ranked later has such an edge.
    """

    users: Tensor  # their documents
    products: Tensor  # the documents of the users' own, and then of the sampled ones
    labels: Tensor
    subgraphs: Tensor | None  # of the users, and then of the products


class TSN(Model):
    """Products are the bundles, then the items. A gate is 1 + the CNN's output for a node."""

    def __init__(self, data: Dataset, settings: Settings, device: torch.device) -> None:
        from training.text import documents  # it needs the `text` extra

        super().__init__(data, settings, device)
        self.settings, self._data, self._device = settings, data, device
        taken: Matrix = sparse.hstack([data.bundle_edges, data.item_edges], format="csr")
        self._texts = _texts(data)
        self._lexicon, self._documents = documents.embed(
            self._texts,
            taken,
            dimension=settings.document_dimension,
            epochs=settings.document_epochs,
            seed=settings.seed,
        )
        self._inputs = Inputs(taken, self._documents, settings.walk_steps, device)
        # Before the first bundle is sold, items are all that there is to learn from.
        self._first_target = 0 if data.bundle_edges.nnz else len(data.bundles)
        self._edges = Graph(data.item_edges if self._first_target else data.bundle_edges, device)
        self.user_tower, self.product_tower = networks.twin_towers(
            [settings.document_dimension, *[settings.width] * settings.layers, settings.dimension]
        )
        self.cnn = networks.SubgraphReader(settings.dimension)

    def losses(self, epoch: int, steps: int) -> Iterator[Tensor]:
        edges, settings = self._edges, self.settings
        count = math.ceil(steps / settings.steps_per_batch)
        batches = deal(edges.rows, edges.columns + self._first_target, edges.weights, count)
        for number, batch in enumerate(filter(None, batches)):
            pairs, outputs = self._pairs(batch), None
            if not settings.takes_turns:
                yield self._loss(pairs, self._read(pairs), None)
                continue
            for turn in turns(number, settings.first, settings.cnn_ratio):
                outputs = self._read(pairs) if outputs is None else outputs
                yield self._loss(pairs, outputs, turn)
                outputs = outputs if turn == "towers" else None  # good until the CNN moves

    def scorer(self) -> Scorer:
        users, bundles, _ = self._vectors()
        return lambda rows: {"bundle": users[rows] @ bundles.T}

    def export(self) -> list[FittedView]:
        users, bundles, gates = (part.cpu().numpy() for part in self._vectors())
        placer = TextPlacer(
            self._lexicon,
            self.product_tower.export(),
            gates,
            self._gates("bundle", self._read_empty())[0].cpu().numpy(),
            np.array([fingerprint(text) for text in self._texts[: len(bundles)]], np.uint32),
        )
        return linear_views(users, bundles, self._data, self._documents, placer)

    def _pairs(self, batch: Batch) -> _Pairs:
        settings, inputs = self.settings, self._inputs
        users, targets, labels = (part.flatten() for part in batch)
        drawn = torch.randint(self._edges.shape[1], (settings.negatives,), device=self._device)
        products = torch.cat([targets, drawn + self._first_target])
        subgraphs = None
        if settings.graph != "none":
            subgraphs = inputs.subgraphs_of_pairs(users, products, settings.walk_dropout)
        documents = inputs.users_without(users, targets, labels), gather(inputs.products, products)
        return _Pairs(*documents, labels, subgraphs)

    def _read(self, pairs: _Pairs) -> Tensor | None:
        return None if pairs.subgraphs is None else self.cnn(pairs.subgraphs)

    def _read_empty(self) -> Tensor:
        outputs: Tensor = self.cnn(torch.zeros(1, SIDE, SIDE, device=self._device))
        return outputs

    def _loss(self, pairs: _Pairs, outputs: Tensor | None, turn: Network | None) -> Tensor:
        """Gradient truncation: only the network whose turn it is gets a gradient."""
        with torch.set_grad_enabled(turn != "cnn"):
            users, products = self.user_tower(pairs.users), self.product_tower(pairs.products)
        if outputs is None:
            return self._matching_loss(users, products, pairs.labels)
        outputs = outputs.detach() if turn == "towers" else outputs
        left, right = outputs.split([len(users), len(products)])
        loss = self._matching_loss(
            users * self._gates("user", left), products * self._gates("bundle", right), pairs.labels
        )
        weight = self.settings.compatibility_weight
        return loss + weight * self._compatibility_loss(left, right, pairs.labels)

    def _matching_loss(self, users: Tensor, products: Tensor, labels: Tensor) -> Tensor:
        own, sampled = _cosines(users, products)
        negative = self.settings.negative_weight * networks.cross_entropy(sampled, 0).mean()
        return networks.cross_entropy(own, labels).mean() + negative

    def _compatibility_loss(self, users: Tensor, products: Tensor, labels: Tensor) -> Tensor:
        own, sampled = (2 - 2 * cosines for cosines in _cosines(users, products))
        negative = networks.compatibility(sampled, 0, self.settings.margin).mean()
        return networks.compatibility(own, labels, self.settings.margin).mean() + negative

    def _gates(self, side: str, outputs: Tensor) -> Tensor:
        return 1 + outputs if self.settings.graph in ("both", side) else torch.ones_like(outputs)

    def _vectors(self) -> tuple[Tensor, Tensor, Tensor]:
        """Of all users and bundles, and the bundles' gates."""
        inputs, count = self._inputs, len(self._data.bundles)
        users, bundles = (
            self.user_tower(inputs.users()),
            self.product_tower(inputs.products[:count]),
        )
        if self.settings.graph == "none":
            return unit(users), unit(bundles), torch.ones_like(bundles)
        # A generator of its own, so that validating does not change what training draws.
        generator = torch.Generator(self._device).manual_seed(self.settings.seed)
        readings = [
            torch.cat([self.cnn(part) for part in inputs.subgraphs_of_all(count, generator)])
            for _ in range(_READINGS)
        ]
        left, right = torch.stack(readings).mean(0).split([len(users), count])
        if self._first_target:  # no bundle has sold, so all are new
            right = self._read_empty().repeat(count, 1)
        gates = self._gates("bundle", right)
        return unit(users * self._gates("user", left)), unit(bundles * gates), gates


def _cosines(users: Tensor, products: Tensor) -> tuple[Tensor, Tensor]:
    """Of each user with their own product, and with each of the sampled ones that follow those."""
    users, products = unit(users), unit(products)
    return (users * products[: len(users)]).sum(-1), users @ products[len(users) :].T


def _texts(data: Dataset) -> list[str]:
    catalogue = data.catalogue
    bundles = [catalogue.text_of(number) for number in range(len(data.bundles))]
    if not any(next(words_of(text, list), None) for text in bundles):
        raise InputError(
            "a text model needs text, but no bundle has a title, a description, tags or titled "
            "items: import a catalogue that has them, or choose another model"
        )
    return bundles + [catalogue.item_titles.get(item, "") for item in data.items.ids]
