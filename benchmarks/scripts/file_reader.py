"""A peer's agent with one tool, in the peer's own environment: file_reader.py PEER MODEL FOLDER.

Each line on standard input names a run. The agent streams it to its end, and prints a line."""

import asyncio
import sys
from pathlib import Path

peer, model, folder = sys.argv[1:]
PLENTY = 10_000


def read_file(path: str) -> str:
    """Read a file."""
    return Path(path).read_text()


async def openai_agents(run):
    from agents import (
        Agent,
        OpenAIChatCompletionsModel,
        RunConfig,
        Runner,
        SQLiteSession,
        function_tool,
    )
    from openai import AsyncOpenAI

    chat = OpenAIChatCompletionsModel(model.partition(":")[2], AsyncOpenAI())
    result = Runner.run_streamed(
        Agent("agent", tools=[function_tool(read_file)], model=chat),
        "Go.",
        session=SQLiteSession(run, Path(folder, f"{run}.sqlite")),
        max_turns=PLENTY,
        run_config=RunConfig(tracing_disabled=True),
    )
    async for _ in result.stream_events():
        pass


async def langgraph(run):
    from langchain.agents import create_agent
    from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

    async with AsyncSqliteSaver.from_conn_string(f"{folder}/{run}.sqlite") as saver:
        agent = create_agent(model.replace("-chat", ""), [read_file], checkpointer=saver)
        config = {"configurable": {"thread_id": run}, "recursion_limit": PLENTY}
        async for _ in agent.astream({"messages": ["Go."]}, config, stream_mode="messages"):
            pass


async def pydantic_ai(run):
    from pydantic_ai import Agent, UsageLimits

    async def listen(context, events):
        async for _ in events:
            pass

    limits = UsageLimits(request_limit=PLENTY)
    await Agent(model, tools=[read_file]).run(
        "Go.", event_stream_handler=listen, usage_limits=limits
    )


async def main():
    agent = {"openai-agents": openai_agents, "langgraph": langgraph, "pydantic-ai": pydantic_ai}
    while run := (await asyncio.to_thread(sys.stdin.readline)).strip():
        await agent[peer](run)
        print("done", flush=True)


asyncio.run(main())
