"""One call of a tool: its review, its approval and its run."""
