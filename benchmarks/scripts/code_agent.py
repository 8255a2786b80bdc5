"""smolagents' CodeAgent, in its own environment. A line of JSON in, a line of JSON out."""

import json
import os
import sys

import pandas as pd
from smolagents import CodeAgent, LogLevel, OpenAIModel

answers = os.fdopen(os.dup(1), "w", buffering=1)
os.dup2(2, 1)  # What the agent's code prints is no answer.
# The embedded model has the same limits on our side.
model = OpenAIModel(sys.argv[1], temperature=0, max_tokens=768, client_kwargs={"timeout": None})

for line in sys.stdin:
    order = json.loads(line)
    if "table" in order:
        df = pd.read_csv(order["table"])
        agent = CodeAgent(
            [],
            model,
            max_steps=6,
            additional_authorized_imports=["*"],
            verbosity_level=LogLevel.OFF,
        )
        print("{}", file=answers)
        continue
    run = agent.run(order["prompt"], additional_args={"df": df}, return_full_result=True)
    steps = [step for step in run.steps if step.get("token_usage")]
    result = {
        "answer": str(run.output),
        "calls": len(steps),
        "read": sum(step["token_usage"]["input_tokens"] for step in steps),
        "written": sum(step["token_usage"]["output_tokens"] for step in steps),
        "trace": [[s.get("model_output"), s.get("observations"), s.get("error")] for s in steps],
    }
    print(json.dumps(result, default=str), file=answers)
