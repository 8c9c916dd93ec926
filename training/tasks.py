"""What the worker sends to its child processes, and what comes back."""

from pathlib import Path
from typing import Any, NamedTuple

from training.fitted import Recipe


class TrainingTask(NamedTuple):
    database_url: str
    folder: Path  # for the new snapshot, beside those of earlier versions
    recipe: Recipe
    device: str


class IndexingTask(NamedTuple):
    database_url: str
    folder: Path


class ScrubbingTask(NamedTuple):
    database_url: str
    source: Path
    folder: Path


class Outcome(NamedTuple):
    reason: str
    metrics: dict[str, Any]
    passed: bool = False  # if so, the snapshot is in the task's folder
    position: int = 0
    read_at: int = 0
