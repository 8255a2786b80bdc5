"""What decides a task's next move: a model, or a record."""
