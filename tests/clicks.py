"""Sessions with one right answer: a visitor clicks their way up one group's planted items."""

import random

from storage.records import Event
from tests.planted import GROUPS, ITEMS_IN_GROUP

QUICK = {
    "epochs": 2,
    "steps": 10,
    "dimension": 16,
    "densities": 2,
    "window": 3,
    "learning_rate": 0.03,
    "dropout": 0,
}


def walks(count=600, step=1, seed=0):
    draw = random.Random(seed)
    starts = [(draw.randrange(GROUPS), draw.randrange(ITEMS_IN_GROUP)) for _ in range(count)]
    return [
        [f"i{group}-{(first + step * n) % ITEMS_IN_GROUP}" for n in range(draw.randint(2, 5))]
        for group, first in starts
    ]


def events_of(sessions, prefix="s"):
    return [
        Event(None, "item", item, "view", session_id=f"{prefix}{number}")
        for number, session in enumerate(sessions)
        for item in session
    ]
