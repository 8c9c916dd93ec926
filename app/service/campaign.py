"""Many users' lists as the lines of a CSV file."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from app.service.options import UserOptions
from app.service.recommender import Recommender
from storage import request_ids
from storage.files.spreadsheets import LINE_END, csv_line

_HEADER = ["user_id", "rank", "bundle_id", "title", "score", "source", "request_id"]


def campaign_lines(
    recommender: Recommender, blocks: Iterable[Sequence[str]], options: UserOptions
) -> Iterator[str]:
    """The header, and then all of one user's lines at a time."""
    bundle_cells = cache(lambda *cells: csv_line(cells))
    yield csv_line(_HEADER) + LINE_END
    for users in blocks:
        answers = recommender.for_users([(recommender.refresh(user), options) for user in users])
        for user, answer in zip(users, answers, strict=True):
            start = csv_line([user])
            end = f"{answer.source},{request_ids.issue(answer.answered_by)}{LINE_END}"
            yield "".join(
                f"{start},{rank},{bundle_cells(entry['bundle_id'], entry.get('title'))},"
                f"{entry['score']:.6f},{end}"
                for rank, entry in enumerate(answer.bundles, 1)
            )
