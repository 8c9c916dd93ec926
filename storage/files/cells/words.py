"""Columns that hold words: an event's type or an order's status, and whether a thing is on sale."""

from collections.abc import Mapping
from contextlib import suppress

from storage.errors import InputError
from storage.files.cells import amounts
from storage.files.columns import fold
from storage.records import EVENT_TYPES, EventType

# A status is the order's state, not an event. An order that was taken back may have been imported
# as paid before, so it gives both events. One that is not paid yet may still be, so it gives none.
TAKEN_BACK: tuple[EventType, ...] = ("purchase", "refund")
_EVENTS: dict[str, tuple[EventType, ...]] = {
    **{type_: (type_,) for type_ in EVENT_TYPES},
    "refunded": TAKEN_BACK,
    "skip": (),
}
_FLAGS = {"true": True, "false": False}
_SYNONYMS = {
    "purchase": "purchased buy bought order paid completed complete processing authorized shipped "
    "delivered fulfilled partially_paid partially_refunded",
    "view": "viewed click",
    "cart": "add_to_cart",
    "refund": "return",
    "refunded": "returned cancelled canceled voided",
    "skip": "pending pending_payment unpaid on_hold failed expired draft",
    "true": "yes y t active published available in_stock backorder",
    "false": "no n f inactive draft archived unavailable out_of_stock sold_out",
}


class Words:
    """The usual words, and those that the caller added with `--value`."""

    def __init__(self, mappings: Mapping[str, str]) -> None:
        pairs = [(word, ours) for ours, words in _SYNONYMS.items() for word in words.split()]
        for theirs, ours in mappings.items():
            if ours not in _EVENTS and ours not in _FLAGS:
                known = ", ".join([*_EVENTS, *_FLAGS])
                raise InputError(f"--value {theirs}={ours}: {ours!r} is not one of {known}")
            pairs.append((theirs, ours))
        self._events = _EVENTS | {"": _EVENTS["purchase"]}
        self._events |= {_key(word): _EVENTS[ours] for word, ours in pairs if ours in _EVENTS}
        self._flags = _FLAGS | {_key(word): _FLAGS[ours] for word, ours in pairs if ours in _FLAGS}

    def event_types(self, text: str) -> tuple[EventType, ...]:
        """The events that a row with this type or status stands for."""
        types = self._events.get(_key(text))
        if types is None:
            raise ValueError(
                f"{text[:40]!r} is not one of {', '.join(_EVENTS)}; say which it means, as in "
                f"--value '{text[:40]}=purchase', or leave the column out with --column type="
            )
        return types

    def flag(self, text: str) -> bool:
        """A word for yes or no, or a count, which means yes if it is above zero."""
        if _key(text) in self._flags:
            return self._flags[_key(text)]
        with suppress(ValueError):
            return amounts.sign(text) > 0
        raise ValueError(
            f"{text[:40]!r} is not true, false or a number; say which it means, as in "
            f"--value '{text[:40]}=true'"
        )


def _key(word: str) -> str:
    """Folding drops punctuation, but -1 is not 1."""
    return (
        word.strip()
        if any(map(str.isdigit, word)) and not any(map(str.isalpha, word))
        else fold(word)
    )
