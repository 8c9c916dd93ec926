"""Data with one right answer for each user: they take bundles and items of their own group."""

import random
from dataclasses import dataclass

from serving.catalogue import Bundle, Catalogue
from serving.history import History
from storage import catalogue, log
from storage.records import Event
from training.dataset import Case, DatasetBuilder

GROUPS = 12
BUNDLES_IN_GROUP = 8
ITEMS_IN_GROUP = 10
QUICK_TSN = {
    "epochs": 3,
    "steps": 50,
    "negatives": 16,
    "width": 32,
    "document_dimension": 16,
    "document_epochs": 4,
    "learning_rate": 0.01,
}


def group_of(id_):
    """Ids look like `b3-7`: bundle 7 of group 3."""
    return int(id_[1:].split("-")[0])


@dataclass
class Planted:
    contents: dict
    bundles: dict  # by user
    items: dict
    held_out: dict

    def history(self, user):
        taken = self.bundles[user]
        return History(
            dict.fromkeys(taken, 1.0),
            dict.fromkeys(self.items[user], 1.0),
            taken_at=dict.fromkeys(taken, 0),
            settled=set(taken),
        )

    def descriptions(self):
        return {
            id_: {
                "items": items,
                "title": id_.upper(),
                "tags": [f"group{group_of(id_)}"],
                "price": 10.0 + n % 8,
            }
            for n, (id_, items) in enumerate(self.contents.items())
        }

    def item_titles(self):
        return {item: item.upper() for items in self.items.values() for item in items}

    def catalogue(self):
        found, described = Catalogue(), enumerate(self.descriptions().items())
        bundles = [Bundle(n, id_, **fields) for n, (id_, fields) in described]
        found.update(0, bundles, {}, self.item_titles())
        return found

    def dataset(self):
        builder = DatasetBuilder(self.catalogue())
        for user in self.bundles:
            builder.add(user, self.history(user))
        return builder.build()

    def cases(self):
        return [Case(u, self.history(u), frozenset([b])) for u, b in self.held_out.items()]

    def events(self):
        return [
            Event(user, kind, target)
            for kind, taken in (("bundle", self.bundles), ("item", self.items))
            for user, targets in taken.items()
            for target in targets
        ]

    def store(self, database):
        with database.write() as connection:
            catalogue.put(connection, "bundle", self.descriptions())
            log.append(connection, self.events())

    def write_folder(self, folder):
        held_out = [(user, [bundle]) for user, bundle in self.held_out.items()]
        for name, groups in {
            "user_bundle_train": self.bundles.items(),
            "user_bundle_tune": held_out[::2],
            "user_bundle_test": held_out[1::2],
            "user_item": self.items.items(),
            "bundle_item": self.contents.items(),
        }.items():
            lines = (f"{first}\t{second}\n" for first, seconds in groups for second in seconds)
            (folder / f"{name}.txt").write_text("".join(lines))
        return folder


def plant(users_in_group=20, seed=0):
    draw = random.Random(seed)
    planted = Planted({}, {}, {}, {})
    for group in range(GROUPS):
        bundles = [f"b{group}-{n}" for n in range(BUNDLES_IN_GROUP)]
        items = [f"i{group}-{n}" for n in range(ITEMS_IN_GROUP)]
        planted.contents |= {bundle: draw.sample(items, 4) for bundle in bundles}
        for number in range(users_in_group):
            user = f"u{group}-{number}"
            planted.held_out[user], *planted.bundles[user] = draw.sample(bundles, 5)
            planted.items[user] = draw.sample(items, 3)
    return planted
