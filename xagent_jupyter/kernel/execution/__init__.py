"""Runs the agent's code in the user's namespace."""
