"""The MIME types in a cell's output."""

RECORD = "application/vnd.xagent.task+json"
RECORD_FORMAT = 1
WIDGET = "application/vnd.jupyter.widget-view+json"
