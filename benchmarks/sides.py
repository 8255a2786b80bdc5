"""The product and its peers, warm and side by side, on one scripted model."""

import subprocess
import tempfile
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from pydoc_data.topics import topics
from statistics import median
from uuid import uuid4

import psutil
from support.providers import Anthropic
from support.scripted import KEY, NAME, Handler, ScriptedModel, call, say
from support.server import Server

from .peers import python_of, script

OURS = "xagent_jupyter"
CHAT, ANTHROPIC = "Chat Completions", "Anthropic"
# openai-agents reaches Anthropic only through a further library.
WIRES = {
    CHAT: (Handler, NAME, ["openai-agents", "langgraph", "pydantic-ai"]),
    ANTHROPIC: (Anthropic, "anthropic:claude-sonnet-4-5", ["langgraph", "pydantic-ai"]),
}
FILES = 400
TEXT = "".join(topics.values()).encode("ascii", "ignore").decode()  # Python's manual.
NO_COMPACTION = 10_000_000


class Ours:
    """The whole product: the server extension, its log, and one viewer."""

    def __init__(self, server):
        self.server, self.process = server, psutil.Process(server.process.pid)
        self.store = server.data

    def run(self):
        task = self.server.task(mode="balanced")
        with closing(self.server.socket(f"{task.path}/view", skip_utf8_validation=True)) as socket:
            while '"outcome":"' not in socket.recv():
                pass
        task.wait("completed")


class Peer:
    def __init__(self, name, model, server):
        self.store = server.folder / name
        self.store.mkdir()
        self.process = psutil.Popen(
            [python_of(name), script("file_reader"), name, model, self.store],
            cwd=server.root,
            env=server.environment | {"PYDANTIC_AI_NO_VERSION_CHECK": "1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def run(self):
        print(uuid4().hex, file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "done\n"

    def close(self):
        self.process.kill()


@contextmanager
def scripted(*arguments, wire=CHAT):
    """A model, and a server that uses it."""
    handler, name, _ = WIRES[wire]
    model = ScriptedModel(handler)
    anthropic = {"ANTHROPIC_BASE_URL": model.address, "ANTHROPIC_API_KEY": KEY}
    environment = model.environment | anthropic | {"XAGENT_MODEL": name}
    with tempfile.TemporaryDirectory() as folder, Server(folder, environment, arguments) as server:
        for n in range(FILES):
            Path(server.root, f"{n}.txt").write_text(TEXT[n * 1024 :][:1024])
        yield model, server
    model.shutdown()


@contextmanager
def everyone(wire=CHAT):
    """The model, and each side by name."""
    _, name, peers = WIRES[wire]
    arguments = "--XAgent.max_rounds=100", f"--XAgent.context_tokens={NO_COMPACTION}"
    with scripted(*arguments, wire=wire) as (model, server), ExitStack() as stack:
        sides = {OURS: Ours(server)}
        for peer in peers:
            sides[peer] = stack.enter_context(closing(Peer(peer, name, server)))
        for side in sides.values():
            read_files(model, side, 2)
        yield model, sides


def read_files(model, side, count):
    """One run of `count` calls that each read a 1 KB file."""
    model.reset()
    model.script(*[call("read_file", path=f"{n % FILES}.txt") for n in range(count)], say("Done."))
    side.run()
    assert len(model.requests) == count + 1
    assert len(str(model.requests[-1].messages[-1])) > 1024


def gaps(model):
    """Seconds from the end of each reply to the next request."""
    return [asked - ended for ended, asked in zip(model.ended, model.asked[1:], strict=False)]


def compare(label, sides, measure, unit, runs=3):
    """Print each side's median of interleaved runs, and our lead over the best peer."""
    taken = [{name: measure(side) for name, side in sides.items()} for _ in range(runs)]
    figures = {name: median(run[name] for run in taken) for name in sides}
    best = min(figure for name, figure in figures.items() if name != OURS)
    listed = ", ".join(f"{name} {figure:,.1f} {unit}" for name, figure in figures.items())
    print(f"  {label}: {listed}: {best / figures[OURS]:.1f}x", flush=True)
