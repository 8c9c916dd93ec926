"""The learning curves of a running job, kept small enough to store with each progress report."""

from typing import Any

from training.fitted import Progress

_MAX_POINTS = 200


def with_curves(earlier: dict[str, Any] | None, progress: Progress) -> dict[str, Any]:
    """A job's stored progress: the latest report, and each stage's figures so far."""
    curves = dict(earlier["curves"]) if earlier else {}
    if progress.figures:
        curve = curves.get(progress.stage, [])
        point = {"epoch": progress.epoch} | progress.figures
        curves[progress.stage] = [*_thinned(curve), point]
    return progress._asdict() | {"curves": curves}


def _thinned(curve: list[dict[str, float]]) -> list[dict[str, float]]:
    """A full curve gives up the point whose neighbours are closest, so it stays evenly spread."""
    if len(curve) < _MAX_POINTS:
        return curve
    spare = min(
        range(1, len(curve) - 1), key=lambda n: curve[n + 1]["epoch"] - curve[n - 1]["epoch"]
    )
    return curve[:spare] + curve[spare + 1 :]
