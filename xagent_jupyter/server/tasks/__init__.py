"""Holds the server's tasks, and ties them to cells, notebooks and backups."""
