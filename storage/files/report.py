"""An import's summary, in words."""

from collections import Counter
from collections.abc import Iterator

from storage.files.options import ImportOptions
from storage.files.summary import FileSummary, Summary


def describe(summary: Summary, options: ImportOptions) -> Iterator[str]:
    for file in summary.files:
        yield from _describe_file(file, options)
    if summary.passed_over:
        yield f"Not read: {', '.join(path.name for path in summary.passed_over)}"
    for label, counts in [
        ("Added or changed", summary.changed),
        ("Hidden, as no longer listed", summary.hidden),
        ("Deleted earlier, and not brought back", summary.still_deleted),
    ]:
        if +counts:
            yield f"{label}: {_products(counts)}"
    if summary.restored:
        yield "Restored: " + ", ".join(f"{name} {n:,}" for name, n in summary.restored.items())
    if summary.events:
        yield from _describe_events(summary, options)
    if options.dry_run:
        yield "Dry run: nothing was stored."
    elif summary.import_id is not None:
        yield f"To take this back: hyperbundle import --undo {summary.import_id}"
    elif not summary.restored:
        yield "Nothing changed."


def _describe_file(file: FileSummary, options: ImportOptions) -> Iterator[str]:
    details = _details(
        (file.guest_rows, "by guests"),
        (file.skipped, "skipped"),
        (file.rejected, f"more rejected, see {options.rejects}"),
    )
    yield f"{file.path}: {file.holds}, {_count(file.rows, 'row')}{details}"
    if file.columns:
        names = (
            ours if ours == theirs else f"{ours}={theirs}" for ours, theirs in file.columns.items()
        )
        yield f"  columns: {', '.join(names)}"
    if file.unused_columns:
        yield f"  not used: {', '.join(file.unused_columns)}"


def _describe_events(summary: Summary, options: ImportOptions) -> Iterator[str]:
    yield f"Found {_count(summary.events, 'event')}" + _details(
        (summary.bundle_events, "on bundles"),
        (summary.inferred, "of them inferred"),
        (summary.of_deleted_products, "on deleted products, which stay deleted"),
    )
    if not options.dry_run:
        yield f"Stored {_count(summary.accepted, 'new event')}" + _details(
            (summary.duplicates, "already stored"),
            (summary.of_erased_users, "of erased users left out"),
        )
    if not summary.bundle_events:
        yield "No bundle events resulted. " + (
            "No order holds all the items of a bundle of two or more; --infer-bundles needs an "
            "order_id column, and the bundles' contents imported before or with the orders."
            if options.infer_bundles
            else "If the orders name bundles, import the bundles' contents; if they list only "
            "components, import them again with --infer-bundles."
        )


def _details(*counts: tuple[int, str]) -> str:
    text = "; ".join(f"{count:,} {label}" for count, label in counts if count)
    return text and f" ({text})"


def _products(counts: Counter[str]) -> str:
    return ", ".join(_count(count, kind) for kind, count in counts.items())


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
