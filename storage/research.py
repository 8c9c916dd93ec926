"""The research layout: a folder of headerless files that each hold pairs of ids."""

from collections.abc import Iterator
from pathlib import Path

from storage.errors import InputError
from storage.values import parse_id

TRAIN = "user_bundle_train.txt"
TUNE = "user_bundle_tune.txt"
TEST = "user_bundle_test.txt"
USER_ITEM = "user_item.txt"
BUNDLE_ITEM = "bundle_item.txt"


def is_research_folder(path: Path) -> bool:
    return (path / TRAIN).is_file()


def read_pairs(folder: Path, name: str) -> Iterator[tuple[str, str]]:
    """The pairs in one of the folder's files; none if it lacks that file."""
    path = folder / name
    if not path.exists():
        return
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        for number, line in enumerate(file, 1):
            if text := line.strip():
                try:
                    yield _parse_pair(text)
                except ValueError as error:
                    raise InputError(f"{path}, line {number}: {error}") from None


def _parse_pair(line: str) -> tuple[str, str]:
    fields = line.split("\t" if "\t" in line else None)
    if len(fields) != 2:
        raise ValueError(f"expected two tab-separated ids, but found {len(fields)}")
    try:
        return parse_id(fields[0].strip()), parse_id(fields[1].strip())
    except ValueError as error:
        raise ValueError(f"an id {error} (the file must be UTF-8)") from None
