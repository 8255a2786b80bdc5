"""Which instructions a run's answer went by."""

from ..instructions import only_instructions
from ..observed import Input
from ..task import Run, Task


def followed(task: Task, run: Run) -> list[Input]:
    """A replayed answer went by the recorded instructions, whatever is in force here."""
    if run.recalled:
        return only_instructions(run.given)
    if run.replayed:
        return task.told.get("rules", [])
    loaded = only_instructions(run.inputs.values())
    return list({found.key: found for found in (*task.instructions, *loaded)}.values())
