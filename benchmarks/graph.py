"""A plan of 12 uneven steps, with scripted model delays, against its critical path."""

from functools import cache
from statistics import median

from support.scripted import plan, say

from .sides import scripted

RUNS = 5
# Seconds and dependencies. Running it level by level would take 4.3 s.
STEPS = {
    "a": (0.2, ""),
    "b": (1.1, ""),
    "c": (0.5, ""),
    "d": (0.1, ""),
    "e": (1.0, "a"),
    "f": (0.2, "b"),
    "g": (0.3, "c,d"),
    "h": (0.2, "e"),
    "i": (1.2, "g"),
    "j": (0.3, "f"),
    "k": (1.0, "h,j"),
    "l": (0.2, "i"),
}


@cache
def finish(name):
    seconds, needs = STEPS[name]
    return seconds + max((finish(need) for need in needs.split(",") if need), default=0)


def respond(request):
    if request.step:
        return say("Done.", delay=STEPS[request.step.removeprefix("Do ")[:-1]][0])
    steps = [f"{name}:{needs}" for name, (_, needs) in STEPS.items()]
    return say("All done.") if request.results else plan(*steps)


def main():
    with scripted("--XAgent.max_parallel_steps=12") as (model, s):
        model.respond = respond
        runs = [s.task(mode="think").wait("completed")["runs"][0] for _ in range(RUNS + 1)][1:]
    seconds, path = median(run["summary"]["seconds"] for run in runs), max(map(finish, STEPS))
    print(f"  {seconds:.3f} s in all, {seconds / path:.3f}x the {path:.1f} s path")
