"""The tools that run commands, here or over SSH."""
