"""The names and tags that a research folder may have, as the steam dataset does."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from serving.catalogue import Bundle, Catalogue
from training.text.tables import read_columns

_BUNDLES, _ITEMS = "bundles.tsv", "items.tsv"
_MOST_TAGS = 20


def named_catalogue(path: Path, contents: Mapping[str, Sequence[str]]) -> Catalogue:
    """A bundle's tags are those that most of its items have."""
    names = {id_: name for _, (id_, name) in read_columns(path / _BUNDLES, "bundle", "name")}
    titles, tags = {}, {}
    for _, (item, name, listed) in read_columns(path / _ITEMS, "item", "name", "tags"):
        titles[item], tags[item] = name, list(filter(None, listed.split("|")))

    def tags_of(items: Sequence[str]) -> list[str]:
        counts = Counter(tag for item in items for tag in tags.get(item, ()))
        return [tag for tag, _ in counts.most_common(_MOST_TAGS)]

    catalogue = Catalogue()
    bundles = (
        Bundle(number, id_, items=items, tags=tags_of(items) if tags else (), title=names.get(id_))
        for number, (id_, items) in enumerate(contents.items())
    )
    catalogue.update(0, bundles, {}, titles)
    return catalogue
