"""Where snapshots are kept: each is a flat folder of files, named by its model's version."""

import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol

_PARTIAL = ".partial-"
_ABANDONED_SECONDS = 3600


class Shelf(Protocol):
    """A place that several hosts share. Its methods raise OSError when it cannot be used."""

    def versions(self) -> list[str]: ...

    def upload(self, version: str, source: Path) -> None: ...

    def download(self, version: str, target: Path) -> None:
        """Fill the folder `target`. A version that is not there leaves it empty."""

    def delete(self, version: str) -> None: ...


class FolderShelf:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def versions(self) -> list[str]:
        return [path.name for path in self._folder.iterdir()] if self._folder.exists() else []

    def upload(self, version: str, source: Path) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        target = self._folder / version
        target.mkdir(exist_ok=True)
        for path in (*_copy_files(source, target), target, self._folder):
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def download(self, version: str, target: Path) -> None:
        if (self._folder / version).exists():
            _copy_files(self._folder / version, target)

    def delete(self, version: str) -> None:
        shutil.rmtree(self._folder / version, ignore_errors=True)


class ModelStore:
    """Snapshots are written in `folder` and mapped from it.

    With a shared shelf, `folder` holds only this host's copies. Mapping the shared files instead
    would let damage to them change the answers of every running replica.
    """

    def __init__(self, folder: Path, shared: Shelf | None = None) -> None:
        self.folder, self._is_shared = folder, shared is not None
        self._local = FolderShelf(folder)
        self.shelf = shared or self._local

    def prepare(self) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def publish(self, version: str) -> None:
        if self._is_shared:
            self.shelf.upload(version, self.folder / version)

    def fetch(self, version: str) -> Path:
        """The snapshot's folder on this host."""
        folder = self.folder / version
        if self._is_shared and not folder.exists():
            with self.as_stored(version) as download:
                try:
                    download.rename(folder)
                except OSError:
                    if not folder.exists():  # else another process was quicker
                        raise
        return folder

    @contextmanager
    def as_stored(self, version: str) -> Iterator[Path]:
        """The snapshot as a host that has no copy of it would get it."""
        if not self._is_shared:
            yield self.folder / version
            return
        self.prepare()
        with TemporaryDirectory(prefix=_PARTIAL, dir=self.folder) as partial:
            download = Path(partial, version)
            download.mkdir()
            self.shelf.download(version, download)
            yield download

    def copies(self) -> list[str]:
        """This host's copies, and the downloads that killed processes left behind."""
        found = []
        for name in self._local.versions() if self._is_shared else ():
            with suppress(FileNotFoundError):
                age = time.time() - (self.folder / name).stat().st_mtime
                if not name.startswith(_PARTIAL) or age > _ABANDONED_SECONDS:
                    found.append(name)
        return found

    def drop_copies(self, versions: Iterable[str]) -> None:
        for version in versions if self._is_shared else ():
            self._local.delete(version)


def _copy_files(source: Path, target: Path) -> list[Path]:
    return [shutil.copyfile(file, target / file.name) for file in source.iterdir()]
