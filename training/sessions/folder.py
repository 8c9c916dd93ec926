"""A folder of sessions, laid out as Diginetica is in the literature."""

from pathlib import Path

from storage.errors import InputError
from training.sessions.examples import Session
from training.sessions.holdout import Slices

TRAIN, TEST = "train_sessions.txt", "test.tsv"
_VALIDATED = 2500


def read_folder(path: Path) -> Slices:
    """Every tenth training session is for validation, or fewer in a large file."""
    if not (path / TRAIN).is_file():
        raise InputError(f"{path} is not a folder of sessions: it has no {TRAIN}")
    lines = map(str.split, _lines(path / TRAIN))
    sessions: list[Session] = [items for items in lines if len(items) > 1]
    if len(sessions) < 10:
        raise InputError(f"{path / TRAIN} needs at least 10 lines of two or more item ids")
    test = _read_test(path / TEST) if (path / TEST).exists() else []
    every = max(10, len(sessions) // _VALIDATED)
    return Slices([s for n, s in enumerate(sessions) if n % every], sessions[::every], test)


def _read_test(file: Path) -> list[Session]:
    sessions: list[Session] = []
    for number, line in enumerate(_lines(file), 1):
        clicks, _, target = (part.split() for part in line.partition("\t"))
        if clicks and len(target) == 1:
            sessions.append(clicks + target)
        elif line.strip():
            raise InputError(f"{file}, line {number}: expected item ids, a tab and the next item")
    return sessions


def _lines(file: Path) -> list[str]:
    try:
        return file.read_text("utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise InputError(f"{file} is not UTF-8 text: {error}") from None
