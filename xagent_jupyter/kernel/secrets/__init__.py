"""Finds the secrets that only a kernel can know of, for the server to mask.

`finder` gathers them from the user's `objects`, from their `code`, and from what they have `typed`.
Only `typed` is imported when the extension loads.
"""
