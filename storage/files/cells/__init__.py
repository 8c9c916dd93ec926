"""Cells' text as values. Each reader raises ValueError with words that can follow a column name."""
