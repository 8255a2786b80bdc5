"""The agent's tools: a file for each family, found through an entry point like anyone else's."""

from ..protocol.events import Shown
from .api import Action, Context, Family, Setup, Tool, ToolError, Use

__all__ = ["Action", "Context", "Family", "Setup", "Shown", "Tool", "ToolError", "Use"]
