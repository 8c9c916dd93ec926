"""A snapshot as a folder: JSON, and arrays that every process maps from the same pages."""

import hashlib
import os
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from serving import metrics
from serving.placers import BundlePlacer, UserPlacer
from serving.second_stage import LINK_KINDS, Links
from serving.snapshot import FORMAT, Manifest, Snapshot, View
from serving.text import Lexicon
from serving.text_placer import TextPlacer
from serving.vocabulary import Vocabulary

MANIFEST = "manifest.json"
INDEX = "index.faiss"
_IDS = "ids.json"
_VIEWS = "views.json"
_TEXT = "text.json"
_TEXT_ARRAYS = ("gates", "new_gate", "fingerprints")
_ARRAYS = ("popularity", "unproven", "content_starts", "content_items", "item_demand")


class SnapshotError(Exception):
    """A snapshot cannot be served."""


def arrays(snapshot: Snapshot) -> dict[str, np.ndarray]:
    """Every array, by the stem of its file."""
    found = {name: getattr(snapshot, name) for name in _ARRAYS}
    for view in snapshot.views:
        found |= {
            f"{view.kind}.vectors": view.vectors,
            f"{view.kind}.points": view.points,
            f"{view.kind}.offsets": view.users.offsets,
            f"{view.kind}.newcomer": view.users.newcomer,
            f"{view.kind}.takers": view.users.takers,
            f"{view.kind}.messages": view.users.messages,
            f"{view.kind}.items": view.bundles.items,
            f"{view.kind}.item_weights": view.bundles.weights,
        }
    for name, links in snapshot.links.items():
        found |= {f"{name}.bundles": links.bundles, f"{name}.strengths": links.strengths}
    if text := snapshot.text:
        found["text.word_vectors"] = text.lexicon.vectors
        found |= {f"text.layer{number}": layer for number, layer in enumerate(text.layers)}
        found |= {f"text.{name}": getattr(text, name) for name in _TEXT_ARRAYS}
    return found


def save(snapshot: Snapshot, folder: Path) -> None:
    for name, array in arrays(snapshot).items():
        np.save(folder / f"{name}.npy", array, allow_pickle=False)
    ids = {name: getattr(snapshot, name).ids for name in ("users", "bundles", "items")}
    views = [
        {
            "kind": view.kind,
            "metric": metrics.describe(view.metric),
            "reach": view.users.reach,
            "bundle_length": view.bundles.length,
        }
        for view in snapshot.views
    ]
    (folder / _IDS).write_bytes(orjson.dumps(ids))
    (folder / _VIEWS).write_bytes(orjson.dumps(views))
    if text := snapshot.text:
        described = {"words": text.lexicon.words.ids, "layers": len(text.layers)}
        (folder / _TEXT).write_bytes(orjson.dumps(described))
    seal(folder, snapshot.manifest)


def seal(folder: Path, manifest: Manifest) -> None:
    """Write the manifest with every file's checksum, and flush the folder to disk."""
    files = sorted(path for path in folder.iterdir() if path.name != MANIFEST)
    checksums = {path.name: _checksum(path) for path in files}
    document = manifest.model_dump(mode="json") | {"checksums": checksums}
    (folder / MANIFEST).write_bytes(orjson.dumps(document, option=orjson.OPT_INDENT_2))
    for path in (*files, folder / MANIFEST, folder, folder.parent):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def load(folder: Path) -> Snapshot:
    """Verify the folder and map it into memory."""
    try:
        manifest = _verify(folder)
        ids = orjson.loads((folder / _IDS).read_bytes())
        return Snapshot(
            manifest,
            users=Vocabulary(ids["users"]),
            bundles=Vocabulary(ids["bundles"]),
            items=Vocabulary(ids["items"]),
            views=[
                _load_view(folder, **view) for view in orjson.loads((folder / _VIEWS).read_bytes())
            ],
            links={
                name: Links(_map(folder, f"{name}.bundles"), _map(folder, f"{name}.strengths"))
                for name in (LINK_KINDS if manifest.has_links else ())
            },
            text=_load_text(folder),
            **{name: _map(folder, name) for name in _ARRAYS},
        )
    except (OSError, ValueError, KeyError) as error:
        raise SnapshotError(f"snapshot {folder.name} cannot be read: {error}") from error


def _verify(folder: Path) -> Manifest:
    document = orjson.loads((folder / MANIFEST).read_bytes())
    if document["format"] != FORMAT:
        raise ValueError(f"it has format {document['format']}, and this release reads {FORMAT}")
    for name, checksum in document["checksums"].items():
        if _checksum(folder / name) != checksum:
            raise ValueError(f"{name} does not match its checksum")
    return Manifest.model_validate(document)


def _load_view(
    folder: Path, kind: str, metric: dict[str, Any], reach: float, bundle_length: float | None
) -> View:
    def array(name: str) -> Any:
        return _map(folder, f"{kind}.{name}")

    return View(
        kind,
        metrics.from_description(metric),
        array("vectors"),
        array("points"),
        UserPlacer(array("offsets"), array("newcomer"), array("takers"), array("messages"), reach),
        BundlePlacer(array("items"), array("item_weights"), bundle_length),
    )


def _load_text(folder: Path) -> TextPlacer | None:
    if not (folder / _TEXT).exists():  # had it been lost, a checksum would have said so
        return None
    described = orjson.loads((folder / _TEXT).read_bytes())
    return TextPlacer(
        Lexicon(Vocabulary(described["words"]), _map(folder, "text.word_vectors")),
        [_map(folder, f"text.layer{number}") for number in range(described["layers"])],
        **{name: _map(folder, f"text.{name}") for name in _TEXT_ARRAYS},
    )


def _map(folder: Path, name: str) -> Any:
    # A plain view of the mapping: numpy's memmap subclass slows every operation.
    return np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r", allow_pickle=False))


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
