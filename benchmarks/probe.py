"""Times Jupyter's own /api/status, from a process that does nothing else."""

import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass, field

import psutil
from support.server import TOKEN

SCRIPT = """
import http.client, select, sys, time
connection = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]))
times = []
print(flush=True)
while not times or not select.select([sys.stdin], [], [], 0.01)[0]:
    start = time.perf_counter()
    connection.request("GET", "/api/status", headers={"Authorization": f"token {sys.argv[2]}"})
    answer = connection.getresponse()
    assert answer.read() and answer.status == 200
    times.append(time.perf_counter() - start)
print(*times)
"""


@dataclass
class Timings:
    seconds: list = field(default_factory=list)
    cpu: float = 0  # The server's, in seconds.
    wall: float = 0

    def __str__(self):
        ordered = sorted(1000 * seconds for seconds in self.seconds)
        median, high = (ordered[int(share * len(ordered))] for share in (0.5, 0.99))
        return (
            f"/api/status: median {median:.1f} ms, 99th percentile {high:.1f} ms, "
            f"worst {ordered[-1]:.0f} ms of {len(ordered):,}; "
            f"{self.cpu:.1f} s of the server's CPU in {self.wall:.1f} s"
        )


@contextmanager
def probing(server):
    command = [sys.executable, "-c", SCRIPT, str(server.port), TOKEN]
    timings, process = Timings(), psutil.Process(server.process.pid)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as probe:
        probe.stdout.readline()
        cpu, wall = sum(process.cpu_times()[:2]), time.perf_counter()
        yield timings
        timings.cpu, timings.wall = sum(process.cpu_times()[:2]) - cpu, time.perf_counter() - wall
        timings.seconds = list(map(float, probe.communicate()[0].split()))
