"""The command `recommend`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Option

from app.cli.output import console, progress_bar
from storage.errors import InputError, problems_of
from storage.values import parse_id

Ids = list[str] | None
_BLOCK = 256  # users


def recommend(
    output: Annotated[Path, Option(metavar="FILE", help="The CSV file to write.")],
    k: Annotated[int, Option("-k", help="Bundles for each user.")] = 20,
    users: Annotated[
        Path | None, Option(metavar="FILE", help="User ids, one a line. [default: everyone]")
    ] = None,
    exclude: Annotated[Ids, Option(metavar="BUNDLE", help="Leave it out. Repeatable.")] = None,
    tag: Annotated[Ids, Option("--tag", metavar="TAG", help="Require it. Repeatable.")] = None,
    contains: Annotated[Ids, Option(metavar="ITEM", help="Require it. Repeatable.")] = None,
    max_price: float | None = None,
    include_purchased: Annotated[bool, Option("--include-purchased")] = False,
    diversity: Annotated[float, Option(help="From 0 to 1.")] = 0,
) -> None:
    """Write each user's top bundles to a file, as the API would answer."""
    from pydantic import ValidationError

    from app.service.campaign import campaign_lines
    from app.service.options import UserOptions
    from app.service.recommender import Recommender
    from app.settings import load_settings
    from serving.ranker import Ranker
    from storage import visitors
    from storage.files.spreadsheets import whole_file
    from storage.garbage import loading_for_good
    from training.child import load

    try:
        options = UserOptions(
            k=k,
            exclude=tuple(exclude or ()),
            tag=tuple(tag or ()),
            contains=tuple(contains or ()),
            max_price=max_price,
            include_purchased=include_purchased,
            diversity=diversity,
        )
    except ValidationError as error:
        raise InputError(problems_of(error)) from None
    settings = load_settings()
    with closing(settings.open_database()) as database:
        with database.read() as connection:
            ids = _read_ids(users) if users else list(visitors.all_user_ids(connection))
            erased = visitors.erased(connection, map(visitors.of_user, ids))
        ids = [id_ for id_ in ids if visitors.of_user(id_) not in erased]
        recommender = Recommender(database, settings.open_model_store())
        with loading_for_good():
            recommender.refresh()
        if settings.device.startswith("cuda") and (ranker := recommender.model.ranker):
            scan = load("training.learning.device_scan:scan_on")(settings.device, ranker.snapshot)
            if scan is not None:
                recommender.model.ranker = Ranker(ranker.snapshot, ranker.catalogue, scan)
        with closing(recommender), whole_file(output) as file, progress_bar() as bar:
            blocks = [ids[n : n + _BLOCK] for n in range(0, len(ids), _BLOCK)]
            lists = campaign_lines(
                recommender, bar.track(blocks, description="recommending"), options
            )
            written = sum(bool(file.write(lines)) for lines in lists) - 1  # less the header
    notes = [f"Wrote lists for {written:,} users to {output}"]
    if written < len(ids):
        notes.append(f"no bundle is eligible for {len(ids) - written:,}")
    if erased:
        notes.append(f"left out {len(erased):,} erased")
    console().print(f"{'; '.join(notes)}.")


def _read_ids(path: Path) -> list[str]:
    """One id a line, as typed or as a spreadsheet saves a column; a header is passed over."""
    import csv

    ids = []
    with path.open(encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
        rows = csv.reader(file)
        try:
            for cells in rows:
                if any(cell.strip() for cell in cells[1:]):
                    raise ValueError("must stand alone on its line (quote one that has a comma)")
                if cells and cells[0].strip():
                    ids.append(parse_id(cells[0].strip()))
        except (ValueError, csv.Error) as error:
            raise InputError(f"{path}, line {rows.line_num}: a UTF-8 user id {error}") from None
    has_header = bool(ids) and "".join(filter(str.isalnum, ids[0].lower())) == "userid"
    return list(dict.fromkeys(ids[has_header:]))
