"""The loop, the step graph, the inbox, the approval policy and the context."""
