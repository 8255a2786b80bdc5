"""The server's side of its links to kernels."""
