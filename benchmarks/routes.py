"""The REST routes, the saved record and the export, for a usual task and for one ten times as big.

The usual one has 3 turns, 30 calls that each read a 1 KB file, and 100 files in its workspace."""

import tempfile
import time
from itertools import count
from statistics import median

from support.scripted import ScriptedModel, call, say
from support.server import Server

RUNS = 7
SCALES = 1, 10
ANSWER = "The **totals** are in `df`:\n\n| a | b |\n|---|---|\n" + "| 1 | 2 |\n" * 10


def make(model, server, scale):
    task = None
    for turn in range(3 * scale):
        model.script(*[call("read_file", path=f"{turn * 10 + n}.txt") for n in range(10)])
        model.script(say(ANSWER))
        task.say("Go on.") if task else (task := server.task(mode="balanced"))
        task.until(lambda d, turn=turn: d["turn"] == turn + 1 and d["state"] == "completed")
    for n in range(100 * scale):
        (server.data / "workspaces" / task.id / "scratch" / f"{n}.txt").write_text("x")
    return task


def measure(server, task):
    record = server.http.get(f"{task.path}/record").content
    saved, budgets = b'{"data":%s}' % record, count(1)
    last = task.view()["replies"][-1]["id"]
    requests = {
        "status": ("GET", f"{task.path}/status"),
        "task": ("GET", task.path),
        "files": ("GET", f"api/chat/workspace/{task.id}/files"),
        "undo": ("GET", f"{task.path}/undo"),
        "sent": ("GET", f"{task.path}/sent?reply={last}"),
        "record": ("GET", f"{task.path}/record"),
        "cells": ("POST", "api/chat/cells"),
    }
    for name, (method, path) in requests.items():
        seconds = []
        for _ in range(RUNS):
            task.send("configure", budget=next(budgets))  # Or the record would come from a cache.
            start = time.perf_counter()
            response = server.http.request(method, path, content=saved * (method == "POST"))
            seconds.append(time.perf_counter() - start)
            response.raise_for_status()
        yield name, median(seconds) * 1000


def main():
    model = ScriptedModel()
    arguments = ["--XAgent.context_tokens=10000000"]
    with tempfile.TemporaryDirectory() as folder, Server(folder, model.environment, arguments) as s:
        for n in range(30 * max(SCALES)):
            (s.root / f"{n}.txt").write_text(f"{n:4} some words of text\n".ljust(32) * 32)
        usual, large = (dict(measure(s, make(model, s, scale))) for scale in SCALES)
    for name in usual:
        print(f"  {name:7} {usual[name]:6.1f} ms, and {large[name]:6.1f} ms at ten times the size")
