"""The demo shop's anonymous visitors, who browse and do not buy."""

from itertools import groupby
from random import Random

from app.demo.products import Product
from app.demo.shop import Shop
from storage.records import Event

_MINUTE = 60_000
# How far along the shelf the next click is, and how likely: visitors mostly read on.
_STEPS = {1: 60, 2: 20, -1: 8, 3: 7, 5: 5}
_LENGTHS = {2: 35, 3: 25, 4: 20, 6: 15, 9: 5}


def generate_visits(shop: Shop, count: int = 800, seed: int = 0) -> list[Event]:
    """Item views with a `session_id`, up to the time of the shop's last order."""
    random, events = Random(seed), []
    shelves = [list(items) for _, items in groupby(shop.items.values(), _theme)]
    for number in range(count):
        shelf = random.choice(shelves)
        place, session = random.randrange(len(shelf)), f"visit-{number + 1}"
        start = shop.orders[-1].timestamp - (count - number) * 20 * _MINUTE
        for click in range(_draw(random, _LENGTHS)):
            item = shelf[place % len(shelf)]
            events.append(Event(None, "item", item.id, "view", start + click * _MINUTE, session))
            place += _draw(random, _STEPS)
    return events


def _theme(item: Product) -> str:
    return item.tags[0]


def _draw(random: Random, weights: dict[int, int]) -> int:
    return random.choices(list(weights), list(weights.values()))[0]
