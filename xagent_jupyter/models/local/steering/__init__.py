"""Keeps a small model on its task."""
