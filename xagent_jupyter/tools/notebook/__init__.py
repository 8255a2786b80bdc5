"""The tools that read and edit the task's notebook."""
