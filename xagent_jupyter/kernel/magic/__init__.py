"""`%%xagent`: reads the request, and starts a task."""
