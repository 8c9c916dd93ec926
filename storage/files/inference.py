"""Finds the bundles in orders that list only their components."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby

from storage.records import Event, EventRow


class BundleFinder:
    def __init__(self, contents: Mapping[str, Iterable[str]]) -> None:
        self._contents = {bundle: frozenset(items) for bundle, items in contents.items()}
        uses = Counter(item for items in self._contents.values() for item in items)
        # An order is compared only with the bundles whose rarest item it holds.
        self._by_rarest_item: defaultdict[str, list[str]] = defaultdict(list)
        for bundle, items in self._contents.items():
            if len(items) > 1:  # buying one item says nothing of a bundle
                rarest = min(items, key=lambda item: (uses[item], item))
                self._by_rarest_item[rarest].append(bundle)

    def with_inferred(self, events: Iterable[EventRow]) -> Iterator[Event]:
        """Events that come visitor by visitor, each visitor's followed by what they imply."""
        named = map(Event._make, events)
        for _, group in groupby(named, lambda event: event.user_id or event.session_id):
            history = list(group)
            yield from history
            yield from self._infer(history)

    def _infer(self, history: Iterable[Event]) -> Iterator[Event]:
        """The bundle purchases and refunds that one visitor's orders imply."""
        orders: defaultdict[tuple[str | None, str], list[Event]] = defaultdict(list)
        for event in history:
            if event.order_id is not None:
                orders[event.user_id, event.order_id].append(event)
        for lines in orders.values():
            purchases = [line for line in lines if line.type == "purchase"]
            refunds = [line for line in lines if line.type == "refund"]
            bought = self._bundles_in(purchases)
            yield from (_about(bundle, purchases[-1]) for bundle in bought)
            # A refund may come in a later file, without the purchase.
            returned = _items_in(refunds)
            for bundle in bought if purchases else self._bundles_in(refunds):
                if self._contents[bundle] <= returned:
                    yield _about(bundle, refunds[-1])

    def _bundles_in(self, lines: list[Event]) -> list[str]:
        """The bundles whose items are all there, but for those that a larger one explains."""
        named = (self._contents.get(line.target, ()) for line in lines if line.kind != "item")
        items = _items_in(lines).difference(*named)
        whole = {
            bundle: contents
            for item in items
            for bundle in self._by_rarest_item.get(item, ())
            if (contents := self._contents[bundle]) <= items
        }
        return sorted(b for b in whole if not any(whole[b] < other for other in whole.values()))


def _items_in(lines: list[Event]) -> set[str]:
    return {line.target for line in lines if line.kind != "bundle"}


def _about(bundle: str, line: Event) -> Event:
    return line._replace(kind="bundle", target=bundle, event_id=None, row_key=None)
