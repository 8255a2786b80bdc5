"""The Jupyter server extension."""

USER = "the user"  # A decision is signed with this when the user's name is not known.
