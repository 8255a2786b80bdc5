"""Tools that make things to hand over: a document, or a folder tree.

A document's Markdown is first made complete and harmless (`compose`), with the run's tables and
plots in place (`exhibits`). Each format is then one module with a `write(document) -> bytes`.
"""

from ..api import Tool
from .create import CreateDocument
from .project import CreateProject

tools = [Tool.of(CreateDocument), Tool.of(CreateProject)]
