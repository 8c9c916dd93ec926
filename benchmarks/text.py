"""Runs every row of docs/text.md, and prints its tables.

Each run's result is kept in a folder, so a stopped benchmark goes on where it was.
"""

import argparse
import json
import random
import time
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from app.cli.recipes import make_recipe
from serving.arrays import Rows
from serving.catalogue import Bundle, Catalogue
from serving.history import History
from serving.ranker import Ranker, best
from serving.snapshot import Manifest
from training import accuracy, evaluation, models
from training.dataset import Case, Splits, splits_of
from training.experiment import assess
from training.exporter import export
from training.fitted import Recipe
from training.folder import read_folder
from training.models import tsn_settings

Figures = dict[str, float]

ABLATIONS = [
    " ".join(f"{name}={value}".lower() for name, value in change.items())
    for change in (*tsn_settings.ABLATIONS.values(), {"graph": "none"})
]
# A row is a model's name, then its settings. On steam, `popularity` can only draw lots.
TABLES = [
    ("movielens-small", ["popularity", "dssm", "tsn"]),
    ("movielens-small", ["tsn epochs=2", *(f"tsn epochs=2 {change}" for change in ABLATIONS)]),
    ("steam", ["popularity", "hypermlbr", "dssm", "tsn"]),
]
HELD_OUT_SHARE = 0.2
SPLITS = ("tune", "test")


def on_movielens(folder: Path, recipe: Recipe) -> dict[str, Figures]:
    splits = read_folder(folder)
    fitted = models.fit(recipe, splits.data, splits.tune)
    summary = assess(splits, recipe, fitted, "cpu").summary
    names = [f"{name}@{k}" for name in ("hr", "ndcg", "mrr") for k in evaluation.RETRIEVAL_CUTOFFS]
    return {
        split: {name.upper(): summary[split][name] for name in names} | {"Epoch": fitted.epochs}
        for split in SPLITS
    }


def on_steam(folder: Path, recipe: Recipe) -> dict[str, Figures]:
    """Train without a fifth of the bundles, add them to the catalogue, and rank them alone."""
    whole = read_folder(folder)
    bundles = random.Random(0).sample(whole.catalogue.bundles, len(whole.catalogue))
    first_new = round((1 - HELD_OUT_SHARE) * len(bundles))
    numbered = [bundle._replace(number=number) for number, bundle in enumerate(bundles)]
    splits = _only(whole, numbered[:first_new])
    fitted = models.fit(recipe, splits.data, splits.tune)
    snapshot = export(fitted, splits.data, Manifest(model=recipe.model))
    catalogue = splits.catalogue
    catalogue.update(1, numbered[first_new:], {})
    ranker, is_new = Ranker(snapshot, catalogue), np.arange(len(catalogue)) >= first_new
    draw = np.random.default_rng(0)

    def new_bundles_for(user: str) -> Rows:
        query = ranker.query(user, splits.histories[user])
        scores = np.zeros(len(is_new)) if query is None else ranker.scan(query)
        ties = 1e-7 * draw.random(len(scores))
        return best(scores + ties, is_new, max(evaluation.RETRIEVAL_CUTOFFS)).rows

    def figures(held_out: list[Case]) -> Figures:
        cases = [
            Case(case.user, History(), frozenset([id_]))
            for case in held_out
            for id_ in sorted(case.targets)
            if is_new[catalogue.ids.rows[id_]] and splits.histories[case.user].bundles
        ]
        lists = [new_bundles_for(case.user) for case in cases]
        return _by_purchase_and_bundle(cases, evaluation.mark(ranker, cases, lists))

    return {split: figures(getattr(whole, split)) for split in SPLITS}


def _only(whole: Splits, bundles: list[Bundle]) -> Splits:
    catalogue = Catalogue()
    catalogue.update(0, bundles, {}, whole.catalogue.item_titles)
    kept = catalogue.ids.rows

    def narrowed(history: History) -> History:
        edges = {id_: weight for id_, weight in history.bundles.items() if id_ in kept}
        return replace(history, bundles=edges, taken_at=dict.fromkeys(edges, 0))

    histories = {user: narrowed(history) for user, history in whole.histories.items()}
    tune = {c.user: taken for c in whole.tune if (taken := [i for i in c.targets if i in kept])}
    return splits_of(catalogue, histories, tune, {})


def _by_purchase_and_bundle(cases: list[Case], lists: evaluation.Lists) -> Figures:
    """A few bundles have most purchases, so each figure is also a mean over the bundles."""
    purchases = defaultdict(list)
    for number, case in enumerate(cases):
        purchases[case.targets].append(number)
    figures = {"Purchases": len(cases), "Bundles": len(purchases)}
    for name, values in {
        "HR@10": accuracy.hit_rate(lists.hits, 10),
        "NDCG@10": lists.ndcg(10),
        "MRR@10": accuracy.reciprocal_rank(lists.hits, 10),
    }.items():
        by_bundle = np.mean([values[numbers].mean() for numbers in purchases.values()])
        figures |= {name: float(values.mean()), f"{name} by bundle": float(by_bundle)}
    return figures


def result(data: Path, results: Path, dataset: str, row: str) -> dict[str, Figures]:
    file = results / f"{dataset} {row}.json"
    if not file.exists():
        model, *settings = row.split()
        run = on_steam if dataset == "steam" else on_movielens
        started = time.process_time()
        by_split = run(data / dataset, make_recipe(model, settings))
        cost = {"CPU s": round(time.process_time() - started)}
        file.write_text(json.dumps({split: found | cost for split, found in by_split.items()}))
    return json.loads(file.read_text())


def _print_table(rows: dict[str, Figures]) -> None:
    header = ["Model", *next(iter(rows.values()))]
    lines = [
        [name, *(f"{v:.4f}" if isinstance(v, float) else f"{v:,}" for v in figures.values())]
        for name, figures in rows.items()
    ]
    for cells in (header, ["---"] * len(header), *lines):
        print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds the folders movielens-small and steam")
    parser.add_argument("results", type=Path)
    parser.add_argument("--split", choices=SPLITS, default="test")
    arguments = parser.parse_args()
    arguments.results.mkdir(parents=True, exist_ok=True)
    for dataset, rows in TABLES:
        print(f"\n{dataset}\n")
        run = partial(result, arguments.data, arguments.results, dataset)
        _print_table({f"`{row}`": run(row)[arguments.split] for row in rows})


if __name__ == "__main__":
    main()
