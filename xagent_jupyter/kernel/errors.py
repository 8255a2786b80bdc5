"""The error that a cell raises."""


class AgentError(Exception):
    """A request was refused, or a run ended other than Completed."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback, which would only be of our own code."""
        return [f"AgentError: {self}"]
