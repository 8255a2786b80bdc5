"""What both the server and a kernel do with the user's files: fingerprints and backups."""
