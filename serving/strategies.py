"""The ways to rank: for a user, for a cart, around a bundle, and by popularity."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from serving.arrays import Floats, Mask
from serving.catalogue import Catalogue
from serving.history import FULL_EDGE, History
from serving.overlap import item_shares, overlap
from serving.ranker import Query, Ranked, Ranker, best, log_popularity
from serving.sessions import SessionModel

# In standard deviations of the score that they are added to. A cart's items outweigh taste, which
# orders the bundles that hold equally much of it, and those that hold none.
_CART_WEIGHT = 40.0
_CART_SIZE_POWER = 0.1
_EXPECTED_WEIGHT = 20.0  # a certain next item counts for half as much as the whole cart
_EXPECTED_ITEMS = 50
_SIMILAR_WEIGHT = 10.0
_POPULARITY_SPREAD = 2.0


class Strategy(NamedTuple):
    source: Literal["model", "popular"]
    rank: Callable[[Mask, int], Ranked]


class Strategies(NamedTuple):
    catalogue: Catalogue
    ranker: Ranker | None
    popularity: Callable[[], Floats]  # by bundle number; called only when needed

    def popular(self) -> Strategy:
        """Scores are shares of the most popular bundle's."""
        votes = self.popularity()
        shares = votes / (votes.max(initial=0) or 1)
        return Strategy("popular", lambda allowed, k: best(shares, allowed, k))

    def for_user(self, user: str, history: History) -> Strategy:
        query = self.ranker.query(user, history) if self.ranker else None
        return self.popular() if query is None else self._by_model(query)

    def for_cart(
        self,
        user: str | None,
        history: History,
        items: Sequence[str],
        sessions: SessionModel | None = None,
    ) -> Strategy:
        """`history` includes the cart, whose `items` are in the order of their clicks."""
        shares = item_shares(self.catalogue, dict.fromkeys(items, FULL_EDGE))
        # Squared, the shares add up to 1, so this is the part of the cart that a bundle holds.
        held = overlap(self.catalogue, {i: s * s for i, s in shares.items()}, _CART_SIZE_POWER)
        query = self.ranker.query(user, history) if self.ranker else None
        expected = sessions.expected(items, _EXPECTED_ITEMS) if sessions else {}
        foreseen = overlap(self.catalogue, expected, _CART_SIZE_POWER)
        strategy = self._with_bonus(query, _CART_WEIGHT * held + _EXPECTED_WEIGHT * foreseen)
        return strategy._replace(source="model") if foreseen.any() else strategy

    def similar_to(self, number: int) -> Strategy:
        items = self.catalogue.bundles[number].items
        cosine = overlap(
            self.catalogue, item_shares(self.catalogue, dict.fromkeys(items, FULL_EDGE))
        )
        query = None
        if self.ranker is not None and self.ranker.placements.is_known(number):
            views = zip(
                self.ranker.snapshot.views, self.ranker.placements.vectors(number), strict=True
            )
            query = Query([view.metric.query(vector) for view, vector in views])
        return self._with_bonus(query, _SIMILAR_WEIGHT * cosine)

    def _by_model(self, query: Query) -> Strategy:
        ranker = self.ranker
        assert ranker is not None
        return Strategy("model", lambda allowed, k: ranker.rank(query, allowed, k))

    def _with_bonus(self, query: Query | None, bonus: Floats) -> Strategy:
        if query is None or self.ranker is None:
            scores = log_popularity(self.popularity()) + _POPULARITY_SPREAD * bonus
            return Strategy("popular", lambda allowed, k: best(scores, allowed, k))
        # Any weight on popularity widens the spread that the bonus has to outweigh.
        spread = self.ranker.snapshot.manifest.calibration.spread
        bonus *= spread + _POPULARITY_SPREAD * query.popularity_weight
        return self._by_model(
            query._replace(bonus=bonus if query.bonus is None else bonus + query.bonus)
        )
