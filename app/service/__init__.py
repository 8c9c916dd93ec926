"""Joins storage to serving: what the API and `recommend` answer from."""
