"""A snapshot of clustered random vectors, for catalogues larger than is worth training on."""

import numpy as np

from serving.catalogue import Catalogue
from serving.history import History
from serving.metrics import Hyperbolic
from serving.snapshot import Manifest
from training.dataset import DatasetBuilder
from training.exporter import export
from training.fitted import Fitted, FittedView


def synthetic(size, users=60):
    """A snapshot, its catalogue and its users' histories. Bundle n holds item n."""
    random = np.random.default_rng(0)
    catalogue = Catalogue.of({f"b{n}": [f"i{n}"] for n in range(size)})
    builder, histories = DatasetBuilder(catalogue), {}
    for user in range(users):
        taken = [f"b{n}" for n in random.choice(size, 3)]
        history = History(dict.fromkeys(taken, 1.0), {f"i{user % size}": 1.0}, settled=set(taken))
        builder.add(f"u{user}", histories.setdefault(f"u{user}", history))
    centres = random.normal(0, 0.2, (20, 8))

    def vectors(count):
        return (centres[random.choice(20, count)] + random.normal(0, 0.1, (count, 8))).astype(
            np.float32
        )

    bundles, items = vectors(size), vectors(size)
    views = [
        FittedView("bundle", Hyperbolic(4), vectors(users), bundles, bundles, 0.5),
        FittedView("item", Hyperbolic(2), vectors(users), items, items, 0.5, items),
    ]
    return export(Fitted(views), builder.build(), Manifest(model="synthetic")), catalogue, histories
