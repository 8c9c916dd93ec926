"""What a model learns from, and the held-out cases that it is scored on."""

import random
from array import array
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from serving.arrays import Floats, Mask
from serving.catalogue import Catalogue
from serving.history import History
from serving.vocabulary import Vocabulary

Matrix: TypeAlias = "sparse.csr_array[np.float32]"

_HEAD_SHARE = 0.2


@dataclass(frozen=True)
class Dataset:
    """The three graphs. A row of `users` is a visitor: a user, or a guest's session."""

    users: Vocabulary
    bundles: Vocabulary
    items: Vocabulary
    bundle_edges: Matrix  # X: users × bundles
    item_edges: Matrix  # Y: users × items
    contents: Matrix  # Z: bundles × items
    popularity: Floats
    eligible: Mask
    catalogue: Catalogue  # for the products' text

    @property
    def taken(self) -> Mask:
        """The bundles that have an edge."""
        return np.bincount(self.bundle_edges.indices, minlength=len(self.bundles)) > 0

    @property
    def head(self) -> Mask:
        """The fifth of the bundles with most training interactions; the rest are the tail."""
        by_demand = np.argsort(-self.bundle_edges.sum(axis=0), kind="stable")
        is_head = np.zeros(len(self.bundles), bool)
        is_head[by_demand[: round(_HEAD_SHARE * len(by_demand))]] = True
        return is_head

    @property
    def has_item_view(self) -> bool:
        return self.item_edges.nnz > 0 and self.contents.nnz > 0

    @property
    def is_learnable(self) -> bool:
        return self.bundle_edges.nnz > 0 or self.has_item_view

    def findable(self, cases: Sequence["Case"]) -> list["Case"]:
        """The cases that can tell one epoch, or one setting, from another.

        New bundles are placed only after training, so if all targets are new, there are none.
        """
        known = [case for case in cases if case.user in self.users.rows]
        targets = self.bundles.known_rows({id_ for case in known for id_ in case.targets})
        return known if self.taken[targets].any() or not self.bundle_edges.nnz else []

    def sample_histories(self, count: int) -> list[tuple[str, History]]:
        """Some users and their edges; the same ones every time."""

        def edges(matrix: Matrix, row: int, ids: list[str]) -> dict[str, float]:
            part = slice(matrix.indptr[row], matrix.indptr[row + 1])
            return dict(
                zip((ids[c] for c in matrix.indices[part]), matrix.data[part].tolist(), strict=True)
            )

        return [
            (
                self.users.ids[row],
                History(
                    edges(self.bundle_edges, row, self.bundles.ids),
                    edges(self.item_edges, row, self.items.ids),
                ),
            )
            for row in random.Random(0).sample(range(len(self.users)), min(count, len(self.users)))
        ]


class Case(NamedTuple):
    """A user's history, and the bundles that they took afterwards."""

    user: str
    history: History
    targets: frozenset[str]
    at: float = 0  # when the list is asked for, which decides what is due for a refill


@dataclass(frozen=True)
class Splits:
    """Data to train on, cases to choose by, and cases to be scored on at the end."""

    data: Dataset
    catalogue: Catalogue
    tune: list[Case]
    test: list[Case]
    histories: dict[str, History] = field(default_factory=dict)  # of every user in a folder
    is_retrieval: bool = False  # its literature reports hit rate and MRR, on longer lists


def splits_of(
    catalogue: Catalogue,
    histories: dict[str, History],
    tune: Mapping[str, Sequence[str]],
    test: Mapping[str, Sequence[str]],
) -> Splits:
    """`tune` and `test` have the held-out bundles of users in `histories`."""
    builder = DatasetBuilder(catalogue)
    for user, history in histories.items():
        builder.add(user, history)

    def cases(held_out: Mapping[str, Sequence[str]]) -> list[Case]:
        return [Case(user, histories[user], frozenset(taken)) for user, taken in held_out.items()]

    return Splits(builder.build(), catalogue, cases(tune), cases(test), histories)


class DatasetBuilder:
    """Collects histories one at a time, keeping nothing but their edges."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._users, self._bundles, self._items = (
            Vocabulary(),
            Vocabulary(catalogue.ids.ids),
            Vocabulary(),
        )
        self._bundle_edges, self._item_edges, self._contents = _Rows(), _Rows(), _Rows()
        self._popularity = np.zeros(len(catalogue))
        for bundle in catalogue.bundles:
            self._contents.append({self._items.add(item): 1.0 for item in bundle.items})

    def add(self, user: str, history: History) -> None:
        rows = self._bundles.rows
        bundles = {rows[id_]: weight for id_, weight in history.bundles.items()}
        if bundles or history.items:
            self._users.add(user)
            self._bundle_edges.append(bundles)
            self._item_edges.append({self._items.add(i): w for i, w in history.items.items()})
        for bundle, vote in history.votes().items():
            self._popularity[rows[bundle]] += vote

    def build(self) -> Dataset:
        return Dataset(
            self._users,
            self._bundles,
            self._items,
            self._bundle_edges.matrix(len(self._bundles)),
            self._item_edges.matrix(len(self._items)),
            self._contents.matrix(len(self._items)),
            self._popularity,
            self._catalogue.eligible,
            self._catalogue,
        )


class _Rows:
    """A sparse matrix that grows by rows."""

    def __init__(self) -> None:
        self._starts, self._columns, self._weights = array("q", [0]), array("q"), array("f")

    def append(self, row: Mapping[int, float]) -> None:
        self._columns.extend(row)
        self._weights.extend(row.values())
        self._starts.append(len(self._columns))

    def matrix(self, width: int) -> Matrix:
        parts = (
            np.array(self._weights, np.float32),
            np.array(self._columns),
            np.array(self._starts),
        )
        matrix = sparse.csr_array(parts, shape=(len(self._starts) - 1, width))
        matrix.sort_indices()
        return matrix
