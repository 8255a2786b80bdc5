"""Asks a hosted model in this process, for what needs no Jupyter server."""

import asyncio

from xagent_jupyter.models.hosted import HostedModel
from xagent_jupyter.protocol.chat import (
    ModelMessage,
    Request,
    ToolCall,
    ToolResult,
    ToolSpec,
    UserMessage,
)

PLOT = "data:image/png;base64,iVBORw0KGgo="
TOOL = ToolSpec(
    "run_python", "Run.", {"type": "object", "properties": {"code": {"type": "string"}}}
)


class Ear:
    """Holds what a card would show."""

    def __init__(self):
        self.waits = []
        self.restart()

    def restart(self):
        self.said = self.thought = self.written = ""

    def text(self, delta):
        self.said += delta

    def reasoning(self, delta):
        self.thought += delta

    def code(self, delta):
        self.written += delta

    def progress(self, label, fraction=None):
        self.waits.append(label)


class Conversation:
    """Each call in a reply is answered at once, with a plot if `plots` is set."""

    def __init__(self):
        self._runner, self._used = asyncio.Runner(), []
        self.system, self.tools, self.plots = "System.", [TOOL], False
        self.messages, self.memo = [UserMessage("Go.")], {}

    def use(self, name, **credentials):
        self.model = HostedModel(name, credentials)
        self._used.append(self.model)
        return self

    def close(self):
        for model in self._used:
            self._runner.run(model.close())
        self._runner.close()

    def _asking(self, tokens=0):
        self.ear = Ear()
        request = Request(self.system, [*self.messages], self.tools, None, tokens, self.memo)
        return self.model.complete(request, self.ear)

    def ask_and_stop(self):
        """Cancels the reply once it has begun. Returns whether it then ended as cancelled."""

        async def stop():
            asking = asyncio.create_task(self._asking())
            while not (self.ear.said or asking.done()):  # noqa: ASYNC110
                await asyncio.sleep(0.01)
            asking.cancel()
            await asyncio.wait([asking], timeout=60)
            return asking.cancelled()

        return self._runner.run(stop())

    def ask(self, tokens=0):
        completion = self._runner.run(self._asking(tokens))
        calls = [part for part in completion.parts if isinstance(part, ToolCall)]
        results = [ToolResult(call, "Done.", False, [PLOT] * self.plots) for call in calls]
        self.messages.append(ModelMessage(completion.parts, self.model.name))
        self.messages += results or [UserMessage("And?")]
        return completion
