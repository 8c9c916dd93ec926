"""External ids and the row numbers that stand for them."""

from collections.abc import Iterable


class Vocabulary:
    """Distinct ids, numbered from 0 in order of arrival."""

    def __init__(self, ids: Iterable[str] = ()) -> None:
        self.ids = list(dict.fromkeys(ids))
        self.rows = {id_: row for row, id_ in enumerate(self.ids)}

    def __len__(self) -> int:
        return len(self.ids)

    def add(self, id_: str) -> int:
        """The id's row, which is a new one if the id is."""
        row = self.rows.get(id_)
        if row is None:
            row = self.rows[id_] = len(self.ids)
            self.ids.append(id_)
        return row

    def known_rows(self, ids: Iterable[str]) -> list[int]:
        """The rows of those ids that have one."""
        rows = self.rows
        return [rows[id_] for id_ in ids if id_ in rows]
