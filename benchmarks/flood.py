"""One step prints 1 GB. How far does memory rise in the server, the kernel and the page?"""

import shutil
import tempfile
import time

import psutil
from browser.lab import ARGUMENTS, Lab
from playwright.sync_api import sync_playwright
from support.scripted import ScriptedModel, call, python, say
from support.server import Server, until

from .probe import probing

YES = "yes $(seq -s ' ' 30) | head -c {}"
WAYS = {
    "print": lambda size: python(f"for n in range({size // 1000}): print(f'{{n:999}}')"),
    "two streams in turn": lambda size: python(
        f"import sys\nfor n in range({size // 2000}):\n"
        "    for file in sys.stdout, sys.stderr: print(f'{n:999}', file=file)"
    ),
    "one line": lambda size: python(f"for n in range({size // 10**5}): print(end='x' * 10**5)"),
    "a child of the kernel": lambda size: python(f"import os; os.system({YES.format(size)!r})"),
    "run_command": lambda size: call("run_command", command=YES.format(size)),
}


def descendants(process, word):
    return [child for child in process.children(recursive=True) if word in str(child.cmdline())]


def flood(lab, model, reply, parts):
    """Each part's memory before the step, and at its most."""
    model.script(reply, say("Done."))
    known = lab.server.tasks()
    before = most = [sum(process.memory_info().rss for process in part) for part in parts]
    lab.command("notebook:run-all-cells")
    task = until(lambda: [task for task in lab.server.tasks() if task not in known])[0]
    while not lab.server.json("GET", f"{task.path}/status")["outcome"]:
        now = (sum(process.memory_info().rss for process in part) for part in parts)
        most = list(map(max, most, now))
        time.sleep(0.1)
    lab.card.becomes("Completed")
    (made,) = task.calls()
    shown = sum(output.get("characters") or len(output["text"]) for output in made["outputs"])
    return before, most, shown


def heap(lab):
    """The page's, without its garbage."""
    tools = lab.page.context.new_cdp_session(lab.page)
    tools.send("HeapProfiler.collectGarbage")
    return tools.send("Runtime.getHeapUsage")["usedSize"] / 2**20


def main():
    model = ScriptedModel()
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(folder, model.environment, ARGUMENTS, app="jupyterlab") as server,
        sync_playwright() as playwright,
    ):
        lab = Lab(playwright.chromium.launch(executable_path=shutil.which("chromium")), server)
        model.script(WAYS["print"](10**6), say("Warm."))
        lab.run("%xagent --approve auto Print.").becomes("Completed")
        process = psutil.Process(server.process.pid)
        parts = {
            "server": [process],
            "kernel": descendants(process, "ipykernel"),
            "page": descendants(psutil.Process(), "--type=renderer"),
        }
        print(f"  the page's heap: {heap(lab):.0f} MiB")
        for name, way in WAYS.items():
            with probing(server) as timings:
                before, most, shown = flood(lab, model, way(10**9), parts.values())
            assert shown >= 10**9, shown
            rises = (
                f"{part} {old / 2**20:.0f} +{(new - old) / 2**20:.0f} MiB"
                for part, old, new in zip(parts, before, most, strict=True)
            )
            print(f"  {name}: {', '.join(rises)}; then a heap of {heap(lab):.0f} MiB")
            print(f"    {timings}", flush=True)


if __name__ == "__main__":
    main()
