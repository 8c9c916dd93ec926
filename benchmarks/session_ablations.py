"""SMDG's ablations on a part of a folder's training sessions. The test file is not used.

A random sample of sessions would leave each item a few clicks, so the part is whole communities of
items, with the sessions that keep to them.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy import sparse

from app.cli.output import print_table
from training.fitted import Recipe
from training.sessions.examples import Session, SessionData
from training.sessions.experiment import run_experiment
from training.sessions.folder import read_folder
from training.sessions.holdout import Slices
from training.sessions.settings import DEFAULT

ABLATIONS = {
    "SMDG": {},
    "No auxiliary task": {"auxiliary_weight": 0},
    "Uniform sampling": {"auxiliary_sampling": "uniform"},
    "K = 1": {"densities": 1},
    "No label smoothing": {"smoothing": 0},
}
_SCALED_DOWN = {"batch_size": 384, "negatives": 1023, "initial_norm": 0.15, "averaging": 0.97}
_FIGURES = ("hr@20", "mrr@20", "macro_hr@20", "head_hr@20", "tail_hr@20", "tail_macro_hr@20")
_CLICKS = 85_000


def communities(data: SessionData, random: np.random.Generator) -> np.ndarray:
    """Each item's label, by label propagation over consecutive clicks."""
    (clicks, targets), count = data.examples, len(data.items)
    links = sparse.csr_array((np.ones(len(targets)), (targets, clicks[:, 0])), (count, count))
    links += links.T
    links.setdiag(0)
    labels = rows = np.arange(count)
    for _ in range(25):
        votes = sparse.csr_array((1 + random.random(count) / 100, (rows, labels)), (count, count))
        labels = np.where(random.random(count) < 0.7, (links @ votes).argmax(1), labels)
    return labels


def part_of(sessions: list[Session]) -> list[Session]:
    data, random = SessionData.of(sessions, 1), np.random.default_rng(0)
    labels = communities(data, random)
    sizes = np.bincount(labels, data.clicks)
    drawn = random.permutation(np.flatnonzero(sizes < _CLICKS / 5))
    is_kept = np.isin(labels, drawn[sizes[drawn].cumsum() < _CLICKS])
    return [s for s in sessions if is_kept[data.items.known_rows(s)].mean() > 0.8]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=2)
    arguments = parser.parse_args()
    sessions = part_of(read_folder(arguments.folder).training)
    cut = len(sessions) * 4 // 5
    slices = Slices(sessions[:cut], sessions[cut:], [])
    print(f"{cut:,} sessions to train on, and the next {len(slices.stop):,} to score")
    for seed in range(arguments.seeds):
        rows = []
        for name, changes in ABLATIONS.items():
            recipe = Recipe(settings=_SCALED_DOWN | changes | {"seed": seed})
            settings = recipe.settings_over(DEFAULT)
            found = run_experiment(slices, settings, "cpu", lambda _: None, last_only=False)["tune"]
            rows.append([name, *(f"{100 * found[figure]:.2f}" for figure in _FIGURES)])
        print_table([f"seed {seed}", *_FIGURES], rows)


if __name__ == "__main__":
    main()
