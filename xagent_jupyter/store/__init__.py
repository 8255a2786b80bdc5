"""The data folder: the event log, workspaces, backups and preferences."""
