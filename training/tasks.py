"""What the worker sends to its child processes, and what comes back."""

from pathlib import Path
from typing import Any, NamedTuple

from storage.registry import ModelRecord
from training.fitted import Recipe, Report

SESSION_MODEL = "smdg"
# In a model's metrics: the popular list stands in it for a bundle model that nobody chose.
PLACEHOLDER = "placeholder"


class TrainingTask(NamedTuple):
    database_url: str
    folder: Path  # for the new snapshot, beside those of earlier versions
    recipe: Recipe
    device: str
    serving: ModelRecord | None = None
    is_named: bool = False  # somebody chose the recipe, so no version is made unless it passes
    train_sessions: bool = True  # along with a bundle model, when there are enough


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
    recipe: Recipe = Recipe()  # of the snapshot's bundle model
    refused: dict[str, Any] | None = None  # the figures of a bundle model that it does not hold


def in_stage(stage: str, report: Report) -> Report:
    return lambda progress: report(progress._replace(stage=stage))
