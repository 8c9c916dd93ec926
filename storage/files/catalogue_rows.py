"""The rows of catalogue and contents files, as the fields that they set."""

import unicodedata
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

from pydantic import ValidationError

from storage.files.cells.amounts import amount_reader
from storage.files.cells.lists import read_list
from storage.files.cells.words import Words
from storage.files.columns import TARGETS
from storage.files.formats.sheet import ABSENT
from storage.files.options import ImportOptions
from storage.files.rejects import Reject
from storage.files.sources import Source
from storage.records import MAX_BUNDLE_SIZE, BundleFields
from storage.values import parse_id

Descriptions: TypeAlias = dict[str, dict[str, Any]]  # by id, the fields that a file sets

_SHARED_IN_GROUP = ("title", "description", "tags", "url", "image_url", "available")


def read_contents(source: Source, reject: Reject) -> Descriptions:
    on_bad_row = source.on_bad_row(reject)
    contents: dict[str, dict[str, None]] = {}
    for number, cells in source.sheet.rows(on_bad_row):
        try:
            bundle, item = [source.read(n, parse_id, cells[at]) for n, at in source.places.items()]
            items = contents.setdefault(bundle, {})
            if len(items) == MAX_BUNDLE_SIZE and item not in items:
                raise ValueError(f"the bundle {bundle!r} has over {MAX_BUNDLE_SIZE:,} items")
        except ValueError as error:
            on_bad_row(number, cells, str(error))
        else:
            items[item] = None
            source.summary.rows += 1
    return {bundle: {"items": list(items)} for bundle, items in contents.items()}


def read_descriptions(source: Source, options: ImportOptions, reject: Reject) -> Descriptions:
    on_bad_row = source.on_bad_row(reject)
    reader = _RowReader(source, options)
    for number, cells in source.sheet.rows(on_bad_row):
        try:
            reader.read(cells)
        except ValueError as error:
            on_bad_row(number, cells, str(error))
        else:
            source.summary.rows += 1
    return reader.descriptions


def id_column(source: Source) -> str:
    return next(name for name in TARGETS if name in source.places)


class _RowReader:
    def __init__(self, source: Source, options: ImportOptions) -> None:
        self.descriptions: Descriptions = {}
        self._source = source
        self._id_column = id_column(source)
        self._first_of_group: dict[str, dict[str, str]] = {}
        self._row_digests: dict[str, int] = {}
        self._flag = Words(options.values).flag
        decimal = options.decimal or ("." if source.sheet.typed else None)
        self._readers: dict[str, Callable[[str], object]] = {
            **dict.fromkeys(("title", "description"), _tidy),
            **dict.fromkeys(("url", "image_url"), str),
            **{
                name: amount_reader(partial(source.column, name), decimal)
                for name in ("price", "repeat_after_days")
            },
            "tags": lambda text: read_list(_tidy(text)),
            "items": read_list,
        }

    def read(self, cells: list[str]) -> None:
        row = {name: cells[place] for name, place in self._source.places.items()}
        if group := row.get("group"):
            first = self._first_of_group.setdefault(group, row)
            row = row | {n: first[n] for n in _SHARED_IN_GROUP if n in row and not row[n]}
            if not row[self._id_column]:  # a parent product, or one more picture
                self._source.summary.skipped += 1
                return
        id_ = self._source.read(self._id_column, parse_id, row[self._id_column])
        fields = self._fields(row)
        if self._id_column == "item_id" and fields.pop("items", None):
            raise ValueError(
                "an item cannot have items; name the id column bundle_id or product_id"
            )
        digest = hash(tuple(cells))
        if self._row_digests.setdefault(id_, digest) != digest:
            raise ValueError(
                f"an earlier row describes {id_!r} differently (if these rows are interactions, "
                "map their user_id with --column)"
            )
        self.descriptions[id_] = fields

    def _fields(self, row: dict[str, str]) -> dict[str, Any]:
        read = self._source.read
        fields = {
            name: read(name, reader, text) if text or name in ("tags", "items") else None
            for name, reader in self._readers.items()
            if (text := row.get(name, ABSENT)) is not ABSENT
        }
        if flags := [read(n, self._flag, row[n]) for n in ("available", "stock") if row.get(n)]:
            fields["available"] = all(flags)
        try:
            return BundleFields.model_validate(fields).model_dump(exclude_unset=True)
        except ValidationError as error:
            problem = error.errors()[0]
            column = self._source.summary.columns[str(problem["loc"][0])]
            raise ValueError(f"{column}: {problem['msg'].removeprefix('Value error, ')}") from None


def _tidy(text: str) -> str:
    """Make text that looks the same be the same: macOS keeps accents apart from letters."""
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ").strip()
