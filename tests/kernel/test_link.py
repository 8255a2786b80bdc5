"""The server's dealings with kernels that are awkward to bring about for real."""

import asyncio
from types import SimpleNamespace

import pytest

from xagent_jupyter.protocol import events as e
from xagent_jupyter.protocol.link import Door
from xagent_jupyter.protocol.task import Task
from xagent_jupyter.server.dial import Dialler
from xagent_jupyter.server.watches import Watches
from xagent_jupyter.tools import ToolError


def test_a_kernel_whose_errors_have_no_name_is_not_dialled_for_ever():
    async def execute(kernel_id, content):
        return {"status": "error", "ename": "", "evalue": "2"}

    gateway = SimpleNamespace(address=Door("", "secret").address, execute=execute)
    with pytest.raises(ToolError, match="It needs Python"):
        asyncio.run(Dialler({}, None, gateway).ring("shell"))


@pytest.mark.parametrize(("closing", "releases"), [("its own", 1), ("an earlier", 0)])
def test_a_kernel_that_goes_releases_only_its_own_cell(closing, releases):
    task, recorded = Task("task", origin=e.Origin(kernel_id="its own"), blocking=True), []
    runner = SimpleNamespace(task=task, deleted=False, watchers=set(), record=recorded.append)
    service = SimpleNamespace(listeners=set(), runner=lambda _: runner)

    async def watch_and_go():
        watches = Watches(service, closing, lambda frame: None)
        watches.add("task", 1, streaming=False)
        watches.close()

    asyncio.run(watch_and_go())
    assert recorded == [e.Awaited(False)] * releases
