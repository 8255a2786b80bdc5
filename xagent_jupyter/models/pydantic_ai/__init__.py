"""Every other provider, through pydantic-ai."""
