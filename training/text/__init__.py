"""The parts of TSN, and the public datasets that have text."""
