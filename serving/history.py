"""What a visitor's events mean: the one mapping that training, the gate and serving share."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple, Protocol

DAY = 86_400_000
FULL_EDGE = 1.0
EDGE_WEIGHTS = {"purchase": FULL_EDGE, "like": FULL_EDGE, "cart": 0.4, "view": 0.1}
# All of a visitor's carts and views together weigh at most this much of their full edges.
WEAK_SHARE = 0.5
POPULARITY_HALF_LIFE = 30 * DAY
_POPULARITY_EPOCH = 1_700_000_000_000


class Event(NamedTuple):
    position: int
    kind: str  # "bundle" or "item"
    target: str
    type: str
    timestamp: int | None  # as the shop gave it
    received_at: int
    order_id: str | None

    @property
    def at(self) -> int:
        """When it happened, as well as is known; never later than it was reported."""
        timestamp, received_at = self.timestamp, self.received_at
        return timestamp if timestamp is not None and timestamp < received_at else received_at


class Bundles(Protocol):
    """What the meaning of events depends on in the catalogue."""

    def items_of(self, bundle_id: str) -> Sequence[str]: ...

    def repeat_after_days(self, bundle_id: str) -> float | None: ...


@dataclass(slots=True)
class History:
    """A visitor's weighted edges, and what must not be recommended to them."""

    bundles: dict[str, float] = field(default_factory=dict)
    items: dict[str, float] = field(default_factory=dict)
    taken_at: dict[str, int] = field(default_factory=dict)  # bundles bought or liked, and when
    settled: set[str] = field(default_factory=set)  # liked or disliked
    owned_until: dict[str, float] = field(default_factory=dict)  # bought; ∞ unless it is a refill

    def excluded(self, now: float, *, include_purchased: bool = False) -> set[str]:
        if include_purchased:
            return set(self.settled)
        return self.settled | {id_ for id_, until in self.owned_until.items() if until > now}

    def next_change(self, now: float) -> float:
        """When `excluded` next changes by itself."""
        return min((until for until in self.owned_until.values() if until > now), default=math.inf)

    def votes(self) -> dict[str, float]:
        """This visitor's part in each bundle's popularity.

        Later votes count for more, which ranks as if earlier ones decayed and needs no clock.
        """
        return {
            id_: 2.0 ** ((at - _POPULARITY_EPOCH) / POPULARITY_HALF_LIFE)
            for id_, at in self.taken_at.items()
        }


def summarise(events: Iterable[Event], catalogue: Bundles) -> History:
    """Map one visitor's events, in any order, to edges and exclusions."""
    ordered = sorted(events, key=attrgetter("position"))
    ordered.sort(key=attrgetter("at"))  # two plain keys sort quicker than one of pairs
    history = History()
    for event in _without_refunded(_without_components(ordered, catalogue)):
        _, kind, target, type_, _, _, _ = event
        edges = history.bundles if kind == "bundle" else history.items
        if type_ == "dislike":
            edges.pop(target, None)
        elif (weight := EDGE_WEIGHTS[type_]) > edges.get(target, 0):
            edges[target] = weight
        if kind == "bundle":
            _note_exclusion(history, event, catalogue)
    _limit_weak_edges(history.bundles)
    _limit_weak_edges(history.items)
    return history


def _note_exclusion(history: History, event: Event, catalogue: Bundles) -> None:
    bundle = event.target
    if event.type == "purchase":
        days = catalogue.repeat_after_days(bundle)
        history.owned_until[bundle] = math.inf if days is None else event.at + days * DAY
        history.taken_at[bundle] = event.at
    elif event.type == "like":
        history.settled.add(bundle)
        history.taken_at[bundle] = event.at
    elif event.type == "dislike":
        history.settled.add(bundle)
        history.taken_at.pop(bundle, None)


def _without_components(events: list[Event], catalogue: Bundles) -> list[Event]:
    """An order that lists a bundle and its items has bought those items once, as the bundle."""
    components = {
        (event.order_id, event.type, item)
        for event in events
        if event.order_id is not None and event.kind == "bundle"
        for item in catalogue.items_of(event.target)
    }
    if not components:
        return events
    return [
        event
        for event in events
        if event.kind == "bundle" or (event.order_id, event.type, event.target) not in components
    ]


def _without_refunded(events: list[Event]) -> list[Event]:
    """Take out the refunds, and the purchases that they cancel."""
    refunds = [event for event in events if event.type == "refund"]
    if not refunds:
        return events
    purchases: dict[tuple[str, str], list[Event]] = {}
    for event in events:
        if event.type == "purchase":
            purchases.setdefault((event.kind, event.target), []).append(event)
    cancelled = set(refunds)
    # Refunds that name their order choose first.
    for refund in sorted(refunds, key=lambda refund: refund.order_id is None):
        cancelled.update(
            _refunded(refund, purchases.get((refund.kind, refund.target), []), cancelled)
        )
    return [event for event in events if event not in cancelled]


def _refunded(refund: Event, purchases: list[Event], cancelled: set[Event]) -> list[Event]:
    """The purchase in the refund's order or, failing that, the latest that it can mean."""
    if refund.order_id is not None:
        if same_order := [p for p in purchases if p.order_id == refund.order_id]:
            return same_order
        purchases = [p for p in purchases if p.order_id is None]
    open_ = [purchase for purchase in purchases if purchase not in cancelled]
    earlier = [purchase for purchase in open_ if purchase.at <= refund.at]
    # Without both dates, a refund may simply have arrived before its purchase.
    return earlier[-1:] or [p for p in open_ if None in (p.timestamp, refund.timestamp)][:1]


def _limit_weak_edges(edges: dict[str, float]) -> None:
    if min(edges.values(), default=FULL_EDGE) == FULL_EDGE:
        return
    weak = {id_: weight for id_, weight in edges.items() if weight < FULL_EDGE}
    total, limit = sum(weak.values()), WEAK_SHARE * max(len(edges) - len(weak), 1)
    if total > limit:
        edges.update({id_: weight * limit / total for id_, weight in weak.items()})
