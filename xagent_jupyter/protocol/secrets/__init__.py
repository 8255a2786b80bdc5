"""Finds secrets and masks them. docs/secrets.md says what counts as one.

A secret is found by its shape (`shapes`, with `settings`, `unquoted`, `tokens` and `tables`), or by
its value once that is `known`. Whether something is a secret depends on its name (`names`) and on
what it looks like (`values`). `masker` puts the two ways together, for a text. `events` and
`streams` do it for an event and for text that comes in pieces, and `restoring` undoes it for an
edit.
"""

from .masker import Masker
from .names import is_secret_name
from .shapes import secrets_in
from .streams import MaskedStream
from .values import MASK

__all__ = ["MASK", "MaskedStream", "Masker", "is_secret_name", "secrets_in"]
