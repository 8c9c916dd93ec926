"""From the paths that a caller names to the files to read, and what each is taken to be."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

from storage import research
from storage.errors import InputError
from storage.files import archive
from storage.files.columns import TARGETS, ColumnNames, Layout
from storage.files.formats import SUFFIXES, open_sheet
from storage.files.formats.sheet import OnBadRow, Row, Sheet
from storage.files.options import ImportOptions
from storage.files.rejects import Reject
from storage.files.summary import FileSummary

T = TypeVar("T")
Cells = TypeVar("Cells")

_RESEARCH_HEADERS = {
    research.BUNDLE_ITEM: ["bundle_id", "item_id"],
    research.TRAIN: ["user_id", "bundle_id"],
    research.USER_ITEM: ["user_id", "item_id"],
}


class Source:
    """A file whose columns are understood."""

    def __init__(self, sheet: Sheet, layout: Layout) -> None:
        self.sheet = sheet
        self.holds, self.places = layout
        columns = {ours: sheet.header[place] for ours, place in self.places.items()}
        unused = [name for name in sheet.header if name and name not in columns.values()]
        self.summary = FileSummary(sheet.path, self.holds, columns, unused)

    def column(self, name: str) -> Iterator[str]:
        return (cells[self.places[name]] for cells in self.sheet.scan())

    def read(self, name: str, reader: Callable[[Cells], T], cells: Cells) -> T:
        """Read one or more cells; an error names its column as the file does."""
        try:
            return reader(cells)
        except ValueError as error:
            raise ValueError(f"{self.summary.columns.get(name, name)} {error}") from None

    def on_bad_row(self, reject: Reject) -> OnBadRow:
        def count_and_reject(line: int, cells: Sequence[str], cause: str) -> None:
            self.summary.rejected += 1
            reject(self.sheet, line, cells, cause)

        return count_and_reject


@dataclass
class Found:
    sources: list[Source] = field(default_factory=list)
    exports: list[Path] = field(default_factory=list)
    passed_over: list[Path] = field(default_factory=list)


def find_sources(paths: Sequence[Path], options: ImportOptions) -> Found:
    found = Found()
    files: list[Path] = []
    for path in dict.fromkeys(paths):
        if archive.is_export(path):
            found.exports.append(path)
        elif research.is_research_folder(path):
            found.sources += _research_sources(path)
            others = (file for file in _contents(path) if file.name not in _RESEARCH_HEADERS)
            found.passed_over += [file for file in others if file not in paths]
        elif path.is_dir():
            tables = _tables_in(path)
            files += tables
            found.passed_over += [file for file in _contents(path) if file not in tables]
        elif path.is_file():
            files.append(path)
        else:
            raise InputError(f"{path}: there is no such file or folder")
    rejects = options.rejects
    if rejects and rejects.exists() and any(map(rejects.samefile, files)):
        raise InputError(f"--rejects {rejects} would overwrite a file that is being imported")
    names = ColumnNames(options.columns)
    sheets = [open_sheet(file, names, options.encoding) for file in dict.fromkeys(files)]
    names.refuse_unused_mappings([sheet.header for sheet in sheets])
    found.sources += [_understand(sheet, names) for sheet in sheets]
    return found


def _contents(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith("."))


def _tables_in(folder: Path) -> list[Path]:
    tables = [p for p in _contents(folder) if p.is_file() and p.suffix.lower() in SUFFIXES]
    if not tables:
        raise InputError(
            f"{folder}: the folder has no {research.TRAIN} and no {', '.join(SUFFIXES)} file"
        )
    return tables


def _understand(sheet: Sheet, names: ColumnNames) -> Source:
    try:
        return Source(sheet, names.layout(sheet.header))
    except ValueError as error:
        header = ", ".join(repr(name[:40]) for name in sheet.header[:100])
        has_target = names.find(sheet.header).keys() & set(TARGETS)
        example = "user_id=Customer" if has_target else "product_id=SKU"
        raise InputError(
            f"{sheet.path}: {error}. The file's columns are {header}; "
            f"map their names to ours as in --column {example}"
        ) from None


def _research_sources(folder: Path) -> Iterator[Source]:
    def rows(name: str, _on_bad_row: OnBadRow) -> Iterator[Row]:
        return enumerate(map(list, research.read_pairs(folder, name)), 1)

    for name, header in _RESEARCH_HEADERS.items():
        if (folder / name).exists():
            yield _understand(Sheet(folder / name, header, partial(rows, name)), ColumnNames(()))
