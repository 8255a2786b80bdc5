"""An agent under your notebook cell."""
