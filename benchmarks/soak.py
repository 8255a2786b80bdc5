"""Kills a server with SIGKILL at seeded random points, and counts what is lost or done twice.

Meanwhile tasks stream, run commands and Python, and get decisions and messages."""

import json
import random
import re
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import count

import httpx2
import psutil
import websocket
from support.forked import ForkedServer
from support.scripted import ScriptedModel, call, content, python, say
from support.server import Task, until

from xagent_jupyter.engine.context import prompts

KILLS = 200
USERS = 4  # Every second one works in the notebook's kernel.
CUT_OFF = httpx2.TransportError, websocket.WebSocketException, OSError


@dataclass
class Ledger:
    """What the server has acknowledged of one task, and what its user has tried."""

    task: Task
    prompt: str
    events: list = field(default_factory=list)
    decisions: dict = field(default_factory=dict)
    messages: dict = field(default_factory=dict)  # Each one's delivery.
    asked: set = field(default_factory=set)  # Approvals that were seen, and left alone.
    tried: int = 0  # Messages.


class Soak:
    def __init__(self, server, model, seed):
        self.server, self.seed = server, seed
        self.life = 0
        self.ledgers, self.current = [], {}
        self.last_requests = {}  # By prompt, with the life that it was made in.
        self.numbers = count(1)
        self.faults, self.seen = Counter(), Counter()
        self.orphans = []
        model.respond = self.respond

    def expect(self, holds, fault, ledger):
        if not holds:
            self.faults[fault] += 1
            print(f"  {fault}: task {ledger.task.id}, life {self.life}", flush=True)

    def respond(self, request):
        prompt = re.search(r"<task \w+>", request.text)[0]
        self.last_requests[prompt] = self.life, request
        luck = random.Random(f"{self.seed} {prompt} {len(request.messages)}")
        reply = say("Some words that stream. " * luck.randint(1, 20))
        if luck.random() < 0.7 and len(request.results) < 8:
            for name in [f"e{next(self.numbers)}" for _ in range(luck.randint(1, 2))]:
                if "kernel" in prompt:  # Only the notebook's present kernel has `life`.
                    effect = f"open('effects', 'a').write(f'{name} {{life}}\\n')"
                    reply += python(f"{effect}\n{name} = 1\n__import__('time').sleep(0.05)")
                else:
                    reply += call("run_command", command=f"echo {name} 0 >> effects; sleep 0.05")
        return reply

    def use(self, user, kernel, last):
        """One user's clicks, until the server dies, or in the `last` life until the task ends."""
        luck = random.Random(f"{self.seed} {self.life} {user}")
        with suppress(*CUT_OFF):
            while user in self.current or not last:
                if user not in self.current:
                    prompt = f"<task {'kernel' if kernel else 'shell'}{next(self.numbers)}>"
                    approve = luck.choice(["ask", "ask", "auto"])
                    task = self.server.task(prompt, kernel_id=kernel and kernel.id, approve=approve)
                    self.current[user] = Ledger(task, prompt)
                    self.ledgers.append(self.current[user])
                ledger = self.current[user]
                socket = self.server.socket(f"{ledger.task.path}/events?after={len(ledger.events)}")
                viewer = threading.Thread(target=self.watch, args=(ledger, socket))
                viewer.start()
                try:
                    until(lambda ledger=ledger: self.click(ledger, luck))
                finally:
                    socket.abort()
                    viewer.join()
                    socket.shutdown()
                del self.current[user]

    def watch(self, ledger, socket):
        with suppress(*CUT_OFF):
            while frame := socket.recv():
                if "seq" in (event := json.loads(frame)):
                    ledger.events.append(event)

    def click(self, ledger, luck):
        """Do one thing, and say whether the task is over."""
        task, detail = ledger.task, ledger.task.get()
        ledger.asked |= {approval["id"] for approval in detail["approvals"]}
        if detail["outcome"] and all(message["waits"] == "hold" for message in detail["inbox"]):
            self.expect(detail["outcome"] == "completed", "runs that failed", ledger)
            return True
        if ledger.tried < 3 and luck.random() < 0.1:
            ledger.tried += 1
            text, delivery = f"<message {next(self.numbers)}>", luck.choice(["queue", "hold"])
            task.say(text, delivery)
            ledger.messages[text] = delivery
        elif detail["approvals"] and luck.random() < 0.5:
            name, allow = detail["approvals"][0]["id"], luck.random() < 0.8
            ledger.asked.discard(name)
            # A message can have started a new turn, which closes the approval.
            if task.post("decide", ids=[name], allow=allow).is_success:
                ledger.decisions[name] = allow
        elif (detail["state"], detail["transition"]) == ("paused", None):
            task.send("resume")
        return False

    def audit(self, ledger):
        """Compare a task with its ledger, while nobody touches it."""
        self.expect(self.server.http.get(ledger.task.path).is_success, "lost tasks", ledger)
        detail = ledger.task.get()
        with closing(self.server.socket(f"{ledger.task.path}/events")) as socket:
            events = [json.loads(socket.recv()) for _ in range(detail["seq"])]
        self.expect(events[: len(ledger.events)] == ledger.events, "lost events", ledger)
        decided = {e["ids"][0]: e["allow"] for e in events if e["type"] == "decided"}
        self.expect(ledger.decisions.items() <= decided.items(), "lost decisions", ledger)
        places = Counter((run["prompt"], "queue") for run in detail["runs"])
        places.update((message["text"], message["waits"]) for message in detail["inbox"])
        for message in ledger.messages.items():
            self.expect(places[message] == 1, "lost messages", ledger)
        calls = {call["id"]: call for step in detail["steps"] for call in step["calls"]}
        for name in ledger.asked:
            replaced = calls[name]["status"] == "not_run" and detail["turn"] > 1
            still = calls[name]["status"] == "pending_approval"
            self.expect(still or replaced, "lost approvals", ledger)
        waiting = any(message["waits"] != "hold" for message in detail["inbox"])
        at_rest = {
            "paused": "server stopped" in detail["reason"],
            "waiting_for_user": detail["approvals"],
            "completed": not waiting,
        }
        self.expect(at_rest.get(detail["state"]), "tasks in a wrong state", ledger)
        under_way = [c for c in calls.values() if c["started"] and c["status"] == "running"]
        self.expect(not under_way, "calls left running", ledger)
        return detail, calls.values()

    def audit_effects(self, ledger, calls, effects):
        life, request = self.last_requests[ledger.prompt]
        gone = " ".join(text for text in map(content, request.messages) if "are gone" in text)
        for made in calls:
            name = re.search(r"\be\d+", str(made["arguments"]))[0]
            lives, status = effects.get(name, []), made["status"]
            allowed = {"done": [1], "interrupted": [0, 1], "denied": [0], "not_run": [0]}
            self.expect(len(lives) < 2, "repeated side effects", ledger)
            self.expect(len(lives) in allowed.get(status, []), "calls with a wrong status", ledger)
            if status == "done" and lives and 0 < lives[0] < life:
                self.seen["variables gone"] += 1
                self.expect(re.search(rf"\b{name}\b", gone), "variables not named as gone", ledger)
            self.seen[f"calls {status}"] += 1
        told = sum(prompts.INTERRUPTED in result for result in request.results)
        cut = sum(made["status"] == "interrupted" for made in calls)
        self.expect(told == cut, "interruptions not told", ledger)
        for text, delivery in ledger.messages.items():
            self.expect(request.text.count(text) == (delivery == "queue"), "lost messages", ledger)

    def live(self, luck, last):
        self.life += 1
        for ledger in self.current.values():
            detail, _ = self.audit(ledger)
            self.seen[f"came back {detail['state']}"] += 1
        kernel = None
        if last or self.life % 2:
            kernel = self.server.kernel("soak.ipynb")
            kernel.run(f"life = {self.life}")
            kernel.socket.close()
        with ThreadPoolExecutor(USERS) as pool:
            users = [user for user in range(USERS) if kernel or not user % 2]
            work = [pool.submit(self.use, u, kernel if u % 2 else None, last) for u in users]
            if not last:
                time.sleep(luck.uniform(0.1, 2))
                self.kill()
        for done in work:
            done.result()

    def kill(self):
        """Only the server. Its kernels and commands go on until they notice, as in a real crash."""
        self.orphans += self.server.process.children(recursive=True)
        self.server.process.kill()
        self.server.process.wait(60)
        self.seen["kills"] += 1

    def run(self, kills):
        luck = random.Random(self.seed)
        while self.seen["kills"] < kills:
            self.live(luck, last=False)
            if self.seen["kills"] < kills and luck.random() < 0.1:  # In its start or its recovery.
                self.server.launch()
                door = self.server.folder / "runtime" / f"xagent-{self.server.process.pid}.json"
                while not door.exists() and self.server.process.is_running():
                    time.sleep(0.001)
                time.sleep(luck.uniform(0, 0.03))
                self.kill()
            self.server.start()
        self.live(luck, last=True)
        effects = {}
        for name, life in map(str.split, (self.server.root / "effects").read_text().splitlines()):
            effects.setdefault(name, []).append(int(life))
        for ledger in self.ledgers:
            self.audit_effects(ledger, self.audit(ledger)[1], effects)
            self.seen.update(
                tasks=1,
                events=len(ledger.events),
                decisions=len(ledger.decisions),
                messages=len(ledger.messages),
            )
        self.faults += Counter(tracebacks=self.server.log.count("xagent_jupyter/"))


def soak(folder, model, kills, seed=0):
    """The faults that were found, and counts of what was gone through."""
    with ForkedServer(folder, model.environment) as server:
        (server.root / "effects").touch()
        trial = Soak(server, model, seed)
        try:
            trial.run(kills)
        finally:
            for orphan in trial.orphans:
                with suppress(psutil.NoSuchProcess):
                    orphan.kill()
    return trial.faults + Counter(model.faults), trial.seen


def main(kills=KILLS, seed=0):
    with tempfile.TemporaryDirectory() as folder:
        faults, seen = soak(folder, ScriptedModel(), kills, seed)
    print("  " + ", ".join(f"{number:,} {what}" for what, number in sorted(seen.items())))
    print(f"  faults: {dict(faults) or 0}")
    if faults:
        sys.exit(1)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
