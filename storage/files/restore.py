"""Reads back a folder that `export` wrote, into an empty home or a live one."""

from collections import Counter
from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from storage import products
from storage.database import Database, chunks
from storage.errors import InputError, problems_of
from storage.files import archive, identities
from storage.files.formats.sheet import read_lines
from storage.files.listing import Entry, Listing
from storage.files.options import OnProgress
from storage.files.summary import FileSummary
from storage.records import Event, EventRow

Record = TypeVar("Record", bound=BaseModel)

_RECORDS_AT_A_TIME = 1000


class Backup:
    """An export, checked from end to end."""

    def __init__(self, folder: Path, progress: OnProgress) -> None:
        self._folder = folder
        expected = self._expected_lines()
        for record, name in archive.FILES.items():
            count = 0
            for count, _ in enumerate(self._read(record), 1):
                if count % _RECORDS_AT_A_TIME == 0:
                    progress(f"Checking {name}", count, expected.get(name))
            if count != expected.get(name):
                raise InputError(
                    f"{folder / name}: the file has {count:,} lines, but {expected.get(name)} "
                    "were exported; copy it again"
                )
        self.size = expected[archive.FILES[archive.EventRecord]]
        self.summary = FileSummary(folder, "an export", rows=sum(expected.values()))

    def add_products(self, database: Database, listing: Listing) -> None:
        for kind, model in archive.PRODUCT_RECORDS.items():
            records = {record.id: record for record in self._read(model)}
            with database.read() as connection:
                known = products.existing(connection, kind, records)
            listing.entries[kind] |= {
                id_: Entry(record.fields.model_dump(), record.status, record.unlisted)
                for id_, record in records.items()
                if record.status != "seen" or id_ not in known  # a bare id replaces nothing
            }

    def events(self) -> Iterator[list[EventRow]]:
        """Some at a time, in the order of the log."""
        return chunks(
            map(attrgetter(*Event._fields), self._read(archive.EventRecord)), _RECORDS_AT_A_TIME
        )

    def restore_identities(self, database: Database) -> Counter[str]:
        """Store the erasures, merges and API keys, and count those that were new."""
        return Counter(
            {
                "erasures": identities.erase(database, self._read(archive.TombstoneRecord)),
                "merges": identities.merge(database, self._read(archive.MergeRecord)),
                "API keys": identities.add_keys(database, self._read(archive.KeyRecord)),
            }
        )

    def _expected_lines(self) -> dict[str, int]:
        path = self._folder / archive.MANIFEST
        manifest = _parse(archive.Manifest, "".join(read_lines(path, "utf-8")), path, 1)
        if manifest.format > archive.FORMAT:
            raise InputError(f"{path}: a newer hyperbundle wrote this export; upgrade hyperbundle")
        if manifest.lines is None:
            raise InputError(f"{path}: this export was not finished; export again")
        return manifest.lines

    def _read(self, model: type[Record]) -> Iterator[Record]:
        path = self._folder / archive.FILES[model]
        if not path.is_file():
            raise InputError(f"{path}: this file of the export is missing")
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):
                yield _parse(model, line, path, number)


def _parse(model: type[Record], text: str | bytes, path: Path, line: int) -> Record:
    try:
        return model.model_validate_json(text)
    except ValidationError as error:
        raise InputError(f"{path}, line {line}: {problems_of(error)}") from None
