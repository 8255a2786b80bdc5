"""Answer quality on a DABench folder: the whole product on a real model, or smolagents' CodeAgent.

Each side starts with the question's table in `df`, and is first warmed up by one request."""

import argparse
import asyncio
import json
import os
import re
import secrets
import shutil
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, suppress
from pathlib import Path
from statistics import mean
from subprocess import PIPE

import psutil
from platformdirs import user_cache_path
from support.server import Server, printed

from xagent_jupyter.models.local import DEFAULT
from xagent_jupyter.models.local.runtime import model_cache
from xagent_jupyter.models.local.runtime.server import CONTEXT_TOKENS

from .peers import python_of, script

FOLDER = user_cache_path("xagent_jupyter") / "models"
CPU_SECONDS = 300  # For one question. Then it counts as wrong.
WARM_UP = "What is 2 + 2?"


class Ours:
    def __init__(self, model):
        self._folder, self._kernel = tempfile.TemporaryDirectory(), None
        own = {"XAGENT_MODEL": model, "XAGENT_DATA_DIR": f"{self._folder.name}/data"}
        self._server = Server(self._folder.name, os.environ | own)

    def load(self, table):
        if self._kernel:
            self._kernel.close()
        shutil.copyfile(table, self._server.root / table.name)
        self._kernel = self._server.kernel()
        self._kernel.socket.settimeout(None)
        self._kernel.run("%load_ext xagent_jupyter")
        self._kernel.run(f"import pandas as pd\ndf = pd.read_csv({table.name!r})")

    def ask(self, prompt):
        # With nobody to answer, a question from the agent ends the run.
        cell, task = self._kernel.agent(f"%%xagent --approve auto\n{prompt}", allow_stdin=False)
        cell.wait()
        detail = task.get()
        assert detail["outcome"] != "failed" or detail["usage"]["input_tokens"], detail["error"]
        return {
            "answer": detail["answer"] or "",
            "calls": len(task.view()["replies"]),
            "read": detail["usage"]["input_tokens"],
            "written": detail["usage"]["output_tokens"],
            "trace": [[call["arguments"], printed(call)] for call in task.calls()],
        }

    def interrupt(self):
        self._kernel.control("interrupt")

    def close(self):
        self._server.stop()
        self._folder.cleanup()


class Smolagents:
    """On the embedded model's own runtime and file, or on any OpenAI-compatible server."""

    def __init__(self, model):
        provider, _, name = model.partition(":")
        self._variables = self._serve(name or DEFAULT) if provider == "local" else {}
        self._command = [python_of("smolagents"), script("code_agent"), name or DEFAULT]
        self._process = None

    def _serve(self, name):
        from xagent_jupyter.models.local.runtime.serve import serve

        file, key = model_cache.place(FOLDER, name), secrets.token_hex()
        asyncio.run(model_cache.obtain(name, file, lambda *_: None))
        address = serve(lambda *_: None, str(file), key, CONTEXT_TOKENS)
        return {"OPENAI_BASE_URL": f"{address}/v1", "OPENAI_API_KEY": key}

    def load(self, table):
        self._process = self._process or subprocess.Popen(
            self._command, env=os.environ | self._variables, stdin=PIPE, stdout=PIPE, text=True
        )
        self._order(table=str(table))

    def ask(self, prompt):
        return self._order(prompt=prompt)

    def _order(self, **order):
        print(json.dumps(order), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline() or '{"answer": ""}')

    def interrupt(self):
        process, self._process = self._process, None
        if process:
            process.kill()

    close = interrupt


SIDES = {"xagent_jupyter": Ours, "smolagents": Smolagents}


def same(given, expected):
    with suppress(ValueError):
        return abs(float(given) - float(expected)) < 1e-6
    return given == expected


def is_right(answer, expected):
    """As the authors grade: every @name[value] matches."""
    given = dict(re.findall(r"@(\w+)\[(.*?)\]", answer))
    return all(name in given and same(given[name], value) for name, value in expected)


def has_values(answer, expected):
    """Leniently: every value is somewhere in the answer, in whatever form."""
    numbers = re.findall(r"-?\d+(?:\.\d+)?", answer)

    def found(value):
        word = re.search(rf"(?<![\w.-]){re.escape(value)}(?![\w]|\.\d)", answer, re.IGNORECASE)
        return bool(value and word) or any(same(number, value) for number in numbers)

    return is_right(answer, expected) or all(found(value) for _, value in expected)


def clocks():
    """The time of day, and the CPU time of this process and of all that it has started."""
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return time.monotonic(), sum(sum(process.cpu_times()[:4]) for process in processes)


def run(side, folder, questions):
    side.load(folder / "tables" / questions[0]["file_name"])
    side.ask(WARM_UP)
    for question in questions:
        side.load(folder / "tables" / question["file_name"])
        before = clocks()
        prompt = "{question}\n{constraints}\nAnswer in this format: {format}".format(**question)
        with ThreadPoolExecutor() as pool:
            asked = pool.submit(side.ask, prompt)
            while wait([asked], 5).not_done:
                if clocks()[1] - before[1] > CPU_SECONDS:
                    side.interrupt()
        result = asked.result()
        seconds, cpu = (after - start for after, start in zip(clocks(), before, strict=True))
        yield result | {
            "id": question["id"],
            "right": is_right(result["answer"], question["answers"]),
            "values": has_values(result["answer"], question["answers"]),
            "seconds": seconds,
            "cpu": cpu,
        }


def report(name, results):
    count = len(results)
    right, values, seconds, cpu = (
        sum(result[figure] for result in results)
        for figure in ("right", "values", "seconds", "cpu")
    )
    calls, read, written = (
        mean(result[figure] for result in results if figure in result)
        for figure in ("calls", "read", "written")
    )
    print(
        f"{name}: {right} of {count} right ({right / count:.0%}), {values} in any format.\n"
        f"  A question takes {calls:.1f} model calls, {read:,.0f} tokens in, "
        f"{written:.0f} out, {seconds / count:.0f} s, and {cpu / count:.0f} s of CPU.\n"
        f"  Right: {right / seconds * 60:.2f} a minute, {right / cpu * 60:.2f} a CPU minute."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="with questions.jsonl and tables/")
    parser.add_argument("--model", default="local:")
    parser.add_argument("--side", choices=SIDES, action="append", help="default: both")
    parser.add_argument("--only", type=int, nargs="+", metavar="ID")
    parser.add_argument("--log", type=Path, help="add each answer and its steps to this file")
    options = parser.parse_args()
    lines = (options.folder / "questions.jsonl").read_text("utf-8").splitlines()
    by_id = {question["id"]: question for question in map(json.loads, lines)}
    questions = [by_id[number] for number in options.only or by_id]
    os.environ["OMP_WAIT_POLICY"] = "PASSIVE"  # The product sets it for its own runtime.
    for name in options.side or SIDES:
        results = []
        with closing(SIDES[name](options.model)) as side:
            for result in run(side, options.folder.resolve(), questions):
                results.append(result)
                verdict = "right" if result["right"] else "wrong"
                print(f"  {result['id']:4} {verdict} {result['seconds']:5.0f} s", flush=True)
                if options.log:
                    with options.log.open("a") as log:
                        print(json.dumps({"side": name} | result), file=log)
        report(name, results)


if __name__ == "__main__":
    main()
