"""The kernel's connection to the server."""
