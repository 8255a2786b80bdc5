"""The card, in a real JupyterLab in Chromium."""
