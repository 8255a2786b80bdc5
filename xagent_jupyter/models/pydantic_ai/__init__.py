"""Reaches the providers that have no wire of ours, through pydantic-ai."""
