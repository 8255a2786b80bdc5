"""Fetches the embedded model, and runs it in a child process."""
