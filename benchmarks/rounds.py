"""From the end of one reply to the next request, against openai-agents with its SQLite session.

Each call reads a 1 KB file. Our side is the whole product, with its log and one viewer."""

import os
import subprocess
import tempfile
from pathlib import Path
from statistics import mean, median

from support.scripted import ScriptedModel, call, say
from support.server import Server

from .peers import python_of

RUNS = 3
SIZES = 20, 100, 400
ARGUMENTS = ["--XAgent.max_rounds=100", "--XAgent.context_tokens=10000000"]
PEER = """
import pathlib, sys, asyncio
from agents import Agent, OpenAIChatCompletionsModel, Runner, SQLiteSession, function_tool
from agents import set_tracing_disabled
from openai import AsyncOpenAI

@function_tool
def read_file(path: str) -> str:
    "Read a file."
    return pathlib.Path(path).read_text()

async def main():
    set_tracing_disabled(True)
    agent = Agent("a", tools=[read_file], model=OpenAIChatCompletionsModel("m", AsyncOpenAI()))
    run = Runner.run_streamed(agent, "Go.", session=SQLiteSession("s", sys.argv[1]), max_turns=999)
    async for _ in run.stream_events():
        pass

asyncio.run(main())
"""


def ours(server, run):
    task = server.task(mode="balanced")
    socket = server.socket(f"{task.path}/view")
    while '"outcome":"' not in socket.recv():
        pass
    socket.close()
    task.wait("completed")


def theirs(server, run):
    command = [python_of("openai-agents"), "-c", PEER, server.folder / f"{run}.sqlite"]
    subprocess.run(command, cwd=server.root, env=os.environ | server.environment, check=True)


def measure(model, server, side, size, run):
    model.reset()
    model.script(*[call("read_file", path=f"{n}.txt") for n in range(size)], say("Done."))
    side(server, f"{size}-{run}")
    assert len(model.requests) == size + 1
    return mean(asked - ended for ended, asked in zip(model.ended, model.asked[1:], strict=False))


def main():
    model = ScriptedModel()
    with tempfile.TemporaryDirectory() as folder, Server(folder, model.environment, ARGUMENTS) as s:
        for n in range(max(SIZES)):
            Path(s.root, f"{n}.txt").write_text(f"{n:4} some words of text\n".ljust(32) * 32)
        measure(model, s, ours, 2, "warm")
        for size in SIZES:
            runs = [[measure(model, s, f, size, n) for f in (ours, theirs)] for n in range(RUNS)]
            mine, peer = (median(run[place] for run in runs) * 1000 for place in (0, 1))
            print(f"  {size:3} calls: {mine:5.1f} ms against {peer:5.1f} ms, {peer / mine:.1f}x")
