"""Events, commands, the state table, and the fold from events to a task. No I/O."""
