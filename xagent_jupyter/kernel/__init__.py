"""What runs in the user's kernel: the magic, the widget and the executor."""
