"""The record of a run that a notebook saves, and how a replay compares with it."""
