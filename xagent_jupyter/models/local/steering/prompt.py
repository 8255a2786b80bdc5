"""Builds the prompt for a small model, which reads slowly and can handle one tool: Python.

A message is worded the same way every time. So, but for a closing note, each prompt extends the
last, and llama.cpp reads only the new part.
"""

import re

from ....protocol.chat import Message, ModelMessage, Part, Text, ToolCall, ToolResult, UserMessage
from .fence import CLOSE, OPEN

PYTHON = "run_python"
RESULT_CHARACTERS = 2000
ERROR_CHARACTERS = 700

SYSTEM = """\
You are a data assistant in a Jupyter notebook. To compute, look up, change or plot anything, \
reply with one short ```python block without comments, and it will be run. The listed variables \
are in memory: use them, never load or make up data, and do not overwrite them unless asked. \
Drop missing values only in the columns that you use. Always print the results. \
Never guess a value. Once you see the output, answer briefly, in the user's format if there is \
one. Do only what is asked: a greeting gets a greeting and no code."""

# A small model follows an example far better than a rule.
EXAMPLE = [
    (
        "user",
        "## Cell 1 (code)\ntrips = pd.read_csv('trips.csv')\n\n"
        "Variables in the kernel:\n"
        "- trips: pandas DataFrame: city (str), km (float64), fare (float64, 3 missing)\n\n"
        "Good morning",
    ),
    ("assistant", "Hello! What would you like to know about `trips`?"),
    ("user", "Which city has the longest total distance? Chart the totals and keep them in `far`."),
    (
        "assistant",
        f"{OPEN}far = trips.groupby('city')['km'].sum()\n"
        f"print(far.sort_values())\nfar.plot.bar(){CLOSE}",
    ),
    ("user", "Output:\nLima 52.5\nOslo 80.25\n[plot]"),
    ("assistant", "Oslo has the longest total distance, 80.25 km. The totals are in `far`."),
    (
        "user",
        "Test whether the fare rises with the distance.\nUse the format: p=<p>; trend=<trend>, "
        "where p has three decimals, and trend is 'rising' or 'flat'.",
    ),
    (
        "assistant",
        f"{OPEN}from scipy import stats\nrows = trips[['km', 'fare']].dropna()\n"
        "fit = stats.linregress(rows['km'], rows['fare'])\n"
        "trend = 'rising' if fit.slope > 0 and fit.pvalue < 0.05 else 'flat'\n"
        f'print(f"p={{fit.pvalue:.3f}}; trend={{trend}}"){CLOSE}',
    ),
    ("user", "Output:\np=0.212; trend=flat"),
    ("assistant", "p=0.212; trend=flat"),
    ("user", "New notebook."),
]

# Drawing a plot leaves this output, which tells the model nothing about the data.
_OF_A_PLOT = re.compile(r"\[?<(Axes|Figure|matplotlib|seaborn)|Text\(")


def render(messages: list[Message], note: str = "") -> list[dict[str, str]]:
    """The chat to send. Consecutive messages of one role are joined, as many templates require."""
    turns = [("system", SYSTEM), *EXAMPLE, *map(_turn, messages), ("user", note)]
    chat: list[dict[str, str]] = []
    for role, text in turns:
        if text and chat and chat[-1]["role"] == role:
            chat[-1]["content"] += f"\n\n{text}"
        elif text:
            chat.append({"role": role, "content": text})
    if chat[-1]["role"] != "user":
        chat.append({"role": "user", "content": "Go on."})
    return chat


def silent(result: ToolResult) -> bool:
    return result.silent or bool(_OF_A_PLOT.match(result.text))


def code_of(call: ToolCall) -> str:
    try:
        return str(call.parsed()["code"])
    except (ValueError, KeyError, TypeError):  # Another model may have left a broken call.
        return call.arguments


def _turn(message: Message) -> tuple[str, str]:
    match message:
        case UserMessage(about="places"):  # Reading the folders' names would take seconds.
            return "user", ""
        case UserMessage():
            return "user", message.text
        case ModelMessage():
            return "assistant", "\n\n".join(filter(None, map(_part, message.parts)))
        case ToolResult(denied=True):
            return "user", message.text
        case ToolResult(failed=True):
            return "user", f"Error:\n{_clip(message.text, ERROR_CHARACTERS)}"
        case _:
            return "user", f"Output:\n{_clip(message.text, RESULT_CHARACTERS) or '(no output)'}"


def _part(part: Part) -> str:
    match part:
        case Text():
            return part.text
        case ToolCall(tool=tool) if tool == PYTHON:
            return f"{OPEN}{code_of(part)}{CLOSE}"
        case ToolCall():
            return f"{part.tool}: {part.arguments}"
        case _:
            return ""


def _clip(text: str, limit: int) -> str:
    text = text.strip()
    if len(text) <= limit:
        return text
    return f"{text[: limit // 2]}\n[...]\n{text[-limit // 2 :]}"
