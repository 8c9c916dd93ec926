"""Places a bundle by its text, with the bundle tower of a text model."""

from dataclasses import dataclass

import numpy as np

from serving.arrays import Floats, Rows, unit
from serving.text import Lexicon, fingerprint


@dataclass(frozen=True)
class TextPlacer:
    """vector = tower(document) ⊙ gate, at length 1. A gate is what the graph says of a bundle."""

    lexicon: Lexicon
    layers: list[Floats]  # of the tower; the last row of each is its bias
    gates: Floats  # one for each trained bundle
    new_gate: Floats  # for a bundle that is not in the graph
    fingerprints: Rows  # of the texts that training read

    def is_unchanged(self, number: int, text: str) -> bool:
        return bool(self.fingerprints[number] == fingerprint(text))

    def place(self, text: str, trained: int | None = None) -> Floats | None:
        """None if no word is known. `trained` is the bundle's number, if the graph has it."""
        vector = self.lexicon.embed(text)
        if not vector.any():
            return None
        *hidden, last = self.layers
        for layer in hidden:
            vector = np.maximum(vector @ layer[:-1] + layer[-1], 0)
        gate = self.new_gate if trained is None else self.gates[trained]
        return unit((vector @ last[:-1] + last[-1]) * gate)
