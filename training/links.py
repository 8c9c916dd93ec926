"""The second stage's tables: for each bundle and item, the bundles that go with it most."""

import numpy as np
from scipy import sparse

from serving.arrays import Floats, Rows
from serving.second_stage import Links
from training.dataset import Dataset, Matrix

WIDTH = 50
# A user or an item that joins more than this says little about any pair, and would cost the square
# of its degree. Only a sample of its edges counts, which keeps the time linear in the data.
_MOST_EDGES = 200
_ROWS_AT_ONCE = 1000


def build_links(data: Dataset) -> dict[str, Links]:
    holders: Matrix = data.contents.T.tocsr()
    each_item = sparse.eye_array(len(data.items), dtype=np.float32, format="csr")
    return {
        "shared_buyers": strongest(data.bundle_edges, data.bundle_edges, is_square=True),
        "shared_items": strongest(holders, holders, is_square=True),
        "item_buyers": strongest(data.item_edges, data.bundle_edges),
        "item_holders": strongest(each_item, holders),
    }


def strongest(
    sources: Matrix, bundles: Matrix, *, is_square: bool = False, width: int = WIDTH
) -> Links:
    """For each column of `sources`, the columns of `bundles` that are nearest to it by cosine.

    The two share their rows. If they share their columns too, no bundle is linked to itself.
    """
    left, right = _unit_columns(sources).T.tocsr(), _sampled(_unit_columns(bundles))
    rows = np.zeros((left.shape[0], width), np.int32)
    strengths = np.zeros(rows.shape, np.float32)
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        cosines = (left[start : start + _ROWS_AT_ONCE] @ right).tocoo()
        source = cosines.row + start
        values = np.where(is_square & (source == cosines.col), 0, cosines.data)
        kept, places = _first_in_each_row(source, -values, width)
        rows[source[kept], places], strengths[source[kept], places] = (
            cosines.col[kept],
            values[kept],
        )
    return Links(rows, strengths)


def _unit_columns(matrix: Matrix) -> Matrix:
    """A row with many edges is damped first, as in tf-idf."""
    edges = matrix.tocoo()
    values = edges.data / np.sqrt(np.log2(1 + np.diff(matrix.indptr)[edges.row]))
    values /= np.sqrt(np.bincount(edges.col, values**2)[edges.col])
    return sparse.csr_array((values.astype(np.float32), (edges.row, edges.col)), matrix.shape)


def _sampled(matrix: Matrix) -> Matrix:
    edges = matrix.tocoo()
    kept, _ = _first_in_each_row(edges.row, np.random.default_rng(0).random(edges.nnz), _MOST_EDGES)
    return sparse.csr_array((edges.data[kept], (edges.row[kept], edges.col[kept])), matrix.shape)


def _first_in_each_row(rows: Rows, keys: Floats, count: int) -> tuple[Rows, Rows]:
    """The entries with the `count` lowest keys of each row, and their places in it.

    Rows rise, and keys lie between −1 and 1, so one sort orders by both.
    """
    order = np.argsort(4.0 * rows + keys, kind="stable")
    counts = np.bincount(rows)
    places = np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
    return order[places < count], places[places < count]
