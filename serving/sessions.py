"""The session model as serving needs it: three more files in a snapshot's folder."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orjson

from serving.arrays import Floats, Rows, top
from serving.vocabulary import Vocabulary

NO_ITEM = -1
_GRAPH, _VECTORS, _IDS = FILES = "sessions.onnx", "sessions.vectors.npy", "sessions.json"


class SessionWeights(NamedTuple):
    graph: bytes  # ONNX: from `clicks` (1 × window) and `vectors` to each item's chance
    vectors: Floats  # outside the graph, so that processes share them
    ids: list[str]

    def save(self, folder: Path) -> None:
        (folder / _GRAPH).write_bytes(self.graph)
        np.save(folder / _VECTORS, self.vectors, allow_pickle=False)
        (folder / _IDS).write_bytes(orjson.dumps(self.ids))


class SessionModel:
    def __init__(self, weights: SessionWeights) -> None:
        import onnxruntime  # here, so that only a process with a session model pays for it

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the API scales by processes
        self._runtime = onnxruntime.InferenceSession(
            weights.graph, options, providers=["CPUExecutionProvider"]
        )
        self._vectors = weights.vectors
        self.items = Vocabulary(weights.ids)
        self.window: int = self._runtime.get_inputs()[0].shape[1]

    def after(self, clicked: Sequence[str]) -> Floats | None:
        """Each item's chance of coming next. None if the model knows none of these."""
        rows = self.items.known_rows(clicked)[::-1][: self.window]
        padding = [NO_ITEM] * (self.window - len(rows))
        return self.chances(np.array(rows + padding)) if rows else None

    def chances(self, clicks: Rows) -> Floats:
        """For a window of item rows: the latest first, padded with `NO_ITEM`."""
        inputs = {"clicks": clicks[None].astype(np.int64), "vectors": self._vectors}
        chances: Floats = self._runtime.run(None, inputs)[0][0]
        return chances

    def expected(self, clicked: Sequence[str], count: int) -> dict[str, float]:
        """The likeliest items, and their chances if the next click is not a repeat."""
        chances = self.after(clicked)
        if chances is None:
            return {}
        chances[self.items.known_rows(clicked)] = 0
        total = chances.sum()
        return {self.items.ids[r]: chances[r] / total for r in top(chances, count) if chances[r]}


def load(folder: Path) -> SessionModel:
    """From a snapshot that has been verified, and whose metrics have `sessions`."""
    vectors = np.asarray(np.load(folder / _VECTORS, mmap_mode="r", allow_pickle=False))
    ids = orjson.loads((folder / _IDS).read_bytes())
    return SessionModel(SessionWeights((folder / _GRAPH).read_bytes(), vectors, ids))


def carry_over(source: Path, folder: Path) -> None:
    """Copy one snapshot's session model, if it has one, into another that is being made."""
    for name in FILES if (source / _GRAPH).exists() else ():
        shutil.copyfile(source / name, folder / name)
