"""Model providers, and the embedded runtime."""
