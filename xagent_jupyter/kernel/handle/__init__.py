"""Follows a task from the kernel, and shows it under its cell."""
