"""The event log and the workspaces."""
