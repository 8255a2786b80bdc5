"""The tools that read and write GitHub."""
