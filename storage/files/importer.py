"""An import from start to end: find the files, check them all, and only then store."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path

from storage.database import Database
from storage.errors import InputError
from storage.files.catalogue_rows import id_column, read_contents, read_descriptions
from storage.files.event_columns import Line
from storage.files.event_rows import read_events
from storage.files.inference import BundleFinder
from storage.files.listing import Listing
from storage.files.loader import Loader
from storage.files.options import ImportOptions, OnProgress, no_progress
from storage.files.rejects import Reject, open_rejects
from storage.files.restore import Backup
from storage.files.second_process import SecondProcess
from storage.files.sources import Source, find_sources
from storage.files.spool import Spool
from storage.files.summary import Summary
from storage.garbage import few_collections
from storage.products import Product
from storage.records import EventRow, Kind

_DEFAULTS = ImportOptions()
# Items go first, so that the bundles find them described.
_KINDS: tuple[Kind, ...] = ("item", "bundle")


@few_collections()
def import_paths(
    database: Database,
    paths: Sequence[Path],
    options: ImportOptions = _DEFAULTS,
    progress: OnProgress = no_progress,
) -> Summary:
    """Load files and folders. If any is at fault, raise InputError before anything is stored."""
    found = find_sources(paths, options)
    backups = [Backup(folder, progress) for folder in found.exports]
    files = [source.summary for source in found.sources] + [backup.summary for backup in backups]
    summary = Summary(files=files, passed_over=found.passed_over)
    listing = Listing()
    with ExitStack() as temporary_files, closing(SecondProcess()) as second_process:
        with open_rejects(options.rejects) as reject:
            for backup in backups:
                backup.add_products(database, listing)
            _read_catalogue(database, found.sources, listing, options, reject)
            spools = [
                Spool(
                    temporary_files.enter_context(tempfile.TemporaryFile()),
                    _checked(source, options, reject, progress),
                    second_process,
                )
                for source in found.sources
                if source.holds == "interactions"
            ]
        with database.read() as connection:
            bundles = listing.bundles_afterwards(connection)
        finder = _bundle_finder(bundles) if options.infer_bundles else None
        parts = chain(
            *(backup.events() for backup in backups),
            *(_events(spool, finder, summary) for spool in spools),
        )
        total = sum(spool.size for spool in spools) + sum(backup.size for backup in backups)

        loader = Loader(database, summary, options.dry_run, progress)
        loader.begin(paths)
        if not options.dry_run:
            for backup in backups:
                summary.restored += backup.restore_identities(database)
        for kind in _KINDS:
            loader.store_products(kind, listing.entries[kind])
        loader.store_events(chain.from_iterable(parts), set(bundles), total)
    # Last, since old orders name products that are no longer sold.
    for kind in _KINDS if options.sync else ():
        with database.read() as connection:
            left_out = listing.left_out(connection, kind)
        loader.store_products(kind, left_out)
    loader.finish()
    return summary


def _read_catalogue(
    database: Database,
    sources: Sequence[Source],
    listing: Listing,
    options: ImportOptions,
    reject: Reject,
) -> None:
    sources = [source for source in sources if source.holds != "interactions"]
    # Rows of either kind go last, when the other files have told which ids are bundles.
    for source in sorted(sources, key=lambda source: id_column(source) == "product_id"):
        if source.holds == "bundle contents":
            listing.add("bundle", read_contents(source, reject))
            continue
        descriptions = read_descriptions(source, options, reject)
        if id_column(source) == "product_id":
            with database.read() as connection:
                listing.add_products(connection, descriptions)
        else:
            listing.add("bundle" if id_column(source) == "bundle_id" else "item", descriptions)
    with database.read() as connection:
        listing.adopt_descriptions(connection)
    if options.sync and not any(listing.entries.values()):
        raise InputError("--sync needs a catalogue or contents file that lists something")
    if options.sync and any(source.summary.rejected for source in sources):
        raise InputError(
            f"--sync would hide the products whose rows were rejected (see {options.rejects}). "
            "Nothing was stored."
        )


def _checked(
    source: Source, options: ImportOptions, reject: Reject, progress: OnProgress
) -> Iterator[list[Line]]:
    for lines in read_events(source, options, reject):
        progress(f"Checking {source.sheet.path.name}", source.summary.rows, None)
        yield lines


def _bundle_finder(bundles: dict[str, Product]) -> BundleFinder:
    return BundleFinder({id_: bundle.fields["items"] for id_, bundle in bundles.items()})


def _events(
    spool: Spool, finder: BundleFinder | None, summary: Summary
) -> Iterator[list[EventRow]]:
    for events in spool.parts():
        if finder is None:
            yield events
        else:
            with_inferred: list[EventRow] = list(finder.with_inferred(events))
            summary.inferred += len(with_inferred) - len(events)
            yield with_inferred
