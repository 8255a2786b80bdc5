"""Observes what a call's code reads and changes, and what later cells do to that."""
