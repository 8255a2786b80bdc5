"""Keeps and restores the variables that the agent's code changes."""
