"""The demo shop's customers and orders, as plain data."""

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from app.demo.products import Product, Shelf, stock_shelves
from serving.history import DAY
from storage.values import now

_NAMES = "ada ben chloe dev elif femi grace hugo ines jun kofi lena maya noah omar priya"
_ORDER_COUNTS = {1: 50, 2: 25, 3: 12, 4: 6, 6: 4, 10: 3}  # and how many customers in 100 have it
_GUESTS_PER_CUSTOMER = 0.2
_WITH_BUNDLE = 0.4
_COMPONENTS_ONLY = 0.25
_REFUNDED = 0.03
_REFILLED = 0.6
_SECOND_THEME = 0.2
_ANY_THEME = 0.05


class Order(NamedTuple):
    id: str
    customer: str | None  # None for a guest
    timestamp: int
    bundle: Product | None
    items: tuple[Product, ...]  # bought on their own
    components_only: bool = False  # the shop's export lists the bundle's items in its place
    refunded: bool = False


@dataclass(frozen=True)
class Shop:
    items: dict[str, Product]
    bundles: dict[str, Product]
    customers: list[str]
    orders: list[Order]  # in time order


def generate_shop(
    seed: int = 0, customers: int = 3000, days: int = 365, drift: float = 0, end: int | None = None
) -> Shop:
    """A shop whose orders span `days` up to `end`, which is now by default.

    With `drift` from 0 to 1, the themes in fashion, the themes that go together, and each
    customer's own favourite change over that span.
    """
    random = Random(seed)
    shelves = stock_shelves(random)
    end = (now() if end is None else end) // 1000 * 1000
    market = _Market(random, shelves, drift, end - days * DAY, end)
    names = [f"{random.choice(_NAMES.split())}-{number}" for number in range(1, customers + 1)]
    counts = random.choices(list(_ORDER_COUNTS), list(_ORDER_COUNTS.values()), k=customers)
    guests = [(None, 1)] * round(customers * _GUESTS_PER_CUSTOMER)
    shoppers = [*zip(names, counts, strict=True), *guests]
    orders = [order for name, count in shoppers for order in market.orders_of(name, count)]
    orders.sort(key=lambda order: order.timestamp)
    return Shop(
        {item.id: item for shelf in shelves for item in shelf.items},
        {bundle.id: bundle for shelf in shelves for bundle in shelf.bundles},
        names,
        [order._replace(id=str(number)) for number, order in enumerate(orders, 1001)],
    )


@dataclass
class _Market:
    random: Random
    shelves: list[Shelf]
    drift: float
    start: int
    end: int

    def orders_of(self, customer: str | None, count: int) -> Iterator[Order]:
        """A customer has a favourite theme, and a favourite place on every shelf."""
        random = self.random
        moments = sorted(random.random() for _ in range(count))
        favourite, place = self._theme_in_fashion(moments[0]), random.random()
        owned: set[Product] = set()
        for previous, moment in zip([moments[0], *moments], moments, strict=False):
            if random.random() < 2 * self.drift * (moment - previous):
                favourite = self._theme_in_fashion(moment)
            shelf = self.shelves[self._theme_of_order(favourite, moment)]
            bundle, items = self._basket(shelf, place, owned)
            owned.update(filter(None, (bundle, *items)))
            order = Order(
                id="",
                customer=customer,
                timestamp=self.start + round(moment * (self.end - self.start) / 1000) * 1000,
                bundle=bundle,
                items=items,
                components_only=bundle is not None and random.random() < _COMPONENTS_ONLY,
                refunded=random.random() < _REFUNDED,
            )
            yield order
            yield from self._refills(order)

    def _theme_in_fashion(self, moment: float) -> int:
        ranks = range(len(self.shelves))
        [rank] = self.random.choices(ranks, [1 / (rank + 3) for rank in ranks])
        return (rank - self._shift(moment)) % len(ranks)

    def _theme_of_order(self, favourite: int, moment: float) -> int:
        draw = self.random.random()
        if draw < _ANY_THEME:
            return self.random.randrange(len(self.shelves))
        if draw < _ANY_THEME + _SECOND_THEME:
            return (favourite + 1 + self._shift(moment)) % len(self.shelves)
        return favourite

    def _shift(self, moment: float) -> int:
        return round(self.drift * moment * len(self.shelves) / 2)

    def _basket(
        self, shelf: Shelf, place: float, owned: set[Product]
    ) -> tuple[Product | None, tuple[Product, ...]]:
        """A bundle, or one or two items: too few to add up to a bundle by chance."""
        if self.random.random() >= _WITH_BUNDLE:
            picks = (self._near(shelf.items, place, owned) for _ in range(2))
            return None, tuple(dict.fromkeys(picks))
        bundle = self._near(shelf.bundles, place, owned)
        # An extra item completes no second bundle either.
        overlapping = [b.items for b in shelf.bundles if set(b.items) & set(bundle.items)]
        extras = [item for item in shelf.items if not any(item.id in ids for ids in overlapping)]
        return bundle, (self.random.choice(extras),) if self.random.random() < 0.3 else ()

    def _near(self, products: list[Product], place: float, owned: set[Product]) -> Product:
        weights = [
            0.5 ** abs(index + 0.5 - place * len(products)) * (1e-9 if product in owned else 1)
            for index, product in enumerate(products)
        ]
        return self.random.choices(products, weights)[0]

    def _refills(self, order: Order) -> Iterator[Order]:
        days = order.bundle and order.bundle.repeat_after_days
        while days and order.customer and not order.refunded and self.random.random() < _REFILLED:
            wait = round(days + self.random.randint(1, 15)) * DAY
            order = order._replace(timestamp=order.timestamp + wait, items=())
            if order.timestamp <= self.end:
                yield order
