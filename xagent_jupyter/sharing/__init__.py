"""What a saved notebook holds of a task."""
