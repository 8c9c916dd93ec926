"""Runs `hyperbundle evaluate` for every row of docs/accuracy.md, and prints its tables.

Each run's result is kept in a folder, so a stopped benchmark goes on where it was.
"""

import argparse
import json
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.harness import hyperbundle

COLUMNS = {
    "recall@20": "Recall@20",
    "ndcg@20": "NDCG@20",
    "head_recall@20": "Head",
    "tail_recall@20": "Tail",
    "coverage@20": "Coverage",
}
DATASETS = ("youshu", "youshu-cold", "steam", "netease-bundles")
MODELS = (
    "popularity",
    "hypermlbr",
    "hypermlbr second_stage=true",
    "hypermlbr-paper",
    "crosscbr",
    "calbrec",
)
ABLATIONS = (
    "hypermlbr",
    "hypermlbr mask_weight=0",
    "hypermlbr mutual_weight=0",
    "hypermlbr contrast_weight=0",
    "hypermlbr contrast_weight=0 mutual_weight=0",
    "hypermlbr geometry=euclidean",
    "hypermlbr predict_with=bundle",
    "hypermlbr predict_with=item",
    "calbrec",
    "calbrec adapter_weight=0",
    "calbrec prototype_weight=0",
    "calbrec adapter_weight=0 prototype_weight=0",
)


class Row(NamedTuple):
    dataset: str
    recipe: str  # a model's name, then its settings

    def file(self, results: Path, seed: int) -> Path:
        return results / f"{self.dataset} {self.recipe} {seed}.json"

    def run(self, data: Path, seed: int) -> str:
        model, *settings = self.recipe.split()
        options = [f"--model={model}", f"--seed={seed}", *(f"--set={s}" for s in settings)]
        return hyperbundle("evaluate", data / self.dataset, "--json", *options)


TABLES = {
    "Models": [Row(dataset, recipe) for dataset in DATASETS for recipe in MODELS],
    "Ablations": [Row("youshu", recipe) for recipe in ABLATIONS],
}


def cell(runs: list[dict[str, Any]], name: str) -> str:
    """The mean, and for the two main figures the standard deviation over seeds."""
    values = [run["test"][name] for run in runs if name in run["test"]]
    if not values:
        return ""
    has_spread = len(set(values)) > 1 and name in ("recall@20", "ndcg@20")
    return f"{statistics.mean(values):.4f}" + (
        f" ± {statistics.stdev(values):.4f}" if has_spread else ""
    )


def table(rows: list[Row], results: Path, seeds: int) -> Iterator[list[str]]:
    header = ["Data", "Model", "Seeds", *COLUMNS.values()]
    yield header
    yield ["---"] * len(header)
    for row in rows:
        files = (row.file(results, seed) for seed in range(seeds))
        if runs := [json.loads(file.read_text()) for file in files if file.exists()]:
            cells = (cell(runs, name) for name in COLUMNS)
            yield [row.dataset, f"`{row.recipe}`", str(len(runs)), *cells]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help=f"holds the folders {', '.join(DATASETS)}")
    parser.add_argument("results", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--print-only", action="store_true", help="start no new run")
    arguments = parser.parse_args()
    arguments.results.mkdir(parents=True, exist_ok=True)
    for title, rows in TABLES.items():
        for seed in range(0 if arguments.print_only else arguments.seeds):
            for row in rows:
                if not (file := row.file(arguments.results, seed)).exists():
                    file.write_text(row.run(arguments.data, seed))
        print(f"\n{title}\n")
        for cells in table(rows, arguments.results, arguments.seeds):
            print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
