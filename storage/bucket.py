"""A shelf of snapshots in S3, or in a store that speaks its protocol."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path, PurePosixPath

from obstore.exceptions import BaseError
from obstore.store import S3Store


class BucketShelf:
    """The credentials, the region and any endpoint come from the usual AWS_* variables."""

    def __init__(self, url: str) -> None:
        self._url = url
        with self._as_os_error():
            self._store = S3Store.from_url(
                url,
                client_options={
                    "timeout": "1h",  # for a whole transfer; the default is 30 seconds
                    "read_timeout": "30s",
                    # Giving any option turns off obstore's own reading of this variable.
                    "allow_http": os.environ.get("AWS_ALLOW_HTTP", "").lower() in ("true", "1"),
                },
                retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=15)},
            )

    def versions(self) -> list[str]:
        with self._as_os_error():
            prefixes = self._store.list_with_delimiter()["common_prefixes"]
        return [PurePosixPath(prefix).name for prefix in prefixes]

    def upload(self, version: str, source: Path) -> None:
        with self._as_os_error():
            for file in source.iterdir():
                self._store.put(f"{version}/{file.name}", file)

    def download(self, version: str, target: Path) -> None:
        with self._as_os_error():
            for key in self._keys(version):
                with (target / PurePosixPath(key).name).open("wb") as file:
                    file.writelines(self._store.get(key).stream())

    def delete(self, version: str) -> None:
        with self._as_os_error():
            self._store.delete(self._keys(version))

    def _keys(self, version: str) -> list[str]:
        return [entry["path"] for entry in self._store.list(version).collect()]

    @contextmanager
    def _as_os_error(self) -> Iterator[None]:
        try:
            yield
        except BaseError as error:
            cause = str(error).partition("\n\nDebug source")[0]
            raise OSError(f"the model store {self._url} cannot be used: {cause}") from None
