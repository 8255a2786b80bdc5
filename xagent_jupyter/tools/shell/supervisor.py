"""A script that stands between the server and one command, so that the command cannot outlive it.

When the command exits, or the server lets go or dies, the supervisor ends whatever the command
started. Then it prints the order's `mark`, and exits with the command's code.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psutil

from xagent_jupyter import lifeline

GRACE = 1.0  # A process has this many seconds to end before it is killed.
LEFT_BEHIND = "\n[What the command left running was ended. Use start_process, without `&`.]\n"


def start(order: dict[str, Any]) -> "list[subprocess.Popen[bytes]]":
    stages: list[subprocess.Popen[bytes]] = []
    source: Any = subprocess.PIPE if order["hold_input"] else subprocess.DEVNULL
    for arguments in order["stages"]:
        stage = subprocess.Popen(
            arguments,
            stdin=source,
            stdout=subprocess.PIPE if len(stages) + 1 < len(order["stages"]) else None,
            cwd=order["folder"],
            env=order["environment"],
            process_group=0 if os.name == "posix" else None,  # `kill 0` must not reach us.
        )
        if stages:
            source.close()  # The stage before must be able to learn that its reader has gone.
        source = stage.stdout
        stages.append(stage)
    return stages


def survivors() -> set[psutil.Process]:
    """Find our descendants and the rest of our session. Orphans stay in the session, as do programs
    such as `timeout` that make a process group of their own."""
    found = set(psutil.Process().children(recursive=True))
    if sys.platform != "win32":
        for pid in psutil.pids():
            with suppress(OSError, psutil.Error):
                if os.getsid(pid) == os.getpid() != pid:
                    found.add(psutil.Process(pid))
    return set(filter(lives, found))


def lives(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return False


def outlasting(processes: set[psutil.Process], seconds: float) -> set[psutil.Process]:
    deadline = time.monotonic() + seconds
    while (processes := set(filter(lives, processes))) and time.monotonic() < deadline:
        time.sleep(0.02)
    return processes


def end_all() -> None:
    left = survivors()
    # Killing is repeated, since a process may fork between being listed and being killed.
    for end in [psutil.Process.terminate] + [psutil.Process.kill] * 3:
        if not left:
            return
        for process in left:
            with suppress(psutil.Error):
                end(process)
        left = outlasting(left, GRACE) | survivors()


def main() -> None:
    # Whatever ends the server by name must leave the supervisor to tidy up. Unlike SIG_IGN, a
    # handler is not inherited.
    signal.signal(signal.SIGTERM, lambda *_: None)
    order, wait_for_server = lifeline.hold()
    over = threading.Event()

    def watch(wait: Callable[[], object]) -> None:
        wait()
        over.set()

    code, note = None, ""
    try:
        stages = start(order)
    except (OSError, ValueError) as error:
        code, note = 127, f"The command could not be started: {error}\n"
    else:
        for wait in wait_for_server, lambda: [stage.wait() for stage in stages]:
            threading.Thread(target=watch, args=[wait], daemon=True).start()
        over.wait()
        code = stages[-1].returncode
        # Processes that are only finishing, such as the reader of `>(…)`, get a moment.
        if code is not None and outlasting(survivors(), GRACE / 4):
            note = LEFT_BEHIND
    end_all()
    with suppress(OSError):
        os.write(1, note.encode(errors="replace"))
        os.write(1, order["mark"].encode())
    os._exit(1 if code is None else code if code >= 0 else 128 - code)


if __name__ == "__main__":
    main()
