import json

import pytest

from xagent_jupyter.models.local.evidence import invented
from xagent_jupyter.models.local.fence import OPEN
from xagent_jupyter.models.local.moves import MAX_FAILURES, NO_FIGURES, Move, choose, correct
from xagent_jupyter.models.local.prompt import render
from xagent_jupyter.protocol.chat import (
    ModelMessage,
    Request,
    Text,
    ToolCall,
    ToolResult,
    ToolSpec,
    UserMessage,
)

START = [UserMessage("- df: columns: price_eur (float64)", typed=False), UserMessage("How much?")]


def ran(code, output, failed=False):
    call = ToolCall("run_python", json.dumps({"code": code}))
    return [ModelMessage([call]), ToolResult(call, output, failed)]


def request(*messages):
    return Request("", [*START, *messages], [ToolSpec("run_python", "", {})])


def test_an_error_is_followed_by_code_and_a_hint_at_the_right_name():
    move = choose(request(*ran("df['Price_eur']", "KeyError", failed=True)))
    assert move.opening == OPEN
    assert "'price_eur', not 'Price_eur'" in move.note


@pytest.mark.parametrize(
    "messages",
    [
        ran("x", "The user denied this call.", failed=True),
        ran("x", "NameError", failed=True) * MAX_FAILURES,
        ran("x", "1") * 2,
    ],
    ids=["denial", "failures", "repetition"],
)
def test_code_is_ruled_out_until_the_user_speaks_again(messages):
    assert "grammar" in choose(request(*messages)).options
    assert choose(request(*messages, UserMessage("Try again."))) == Move()


def test_with_no_tools_code_is_ruled_out():
    assert "grammar" in choose(Request("", START, [])).options


def test_a_question_whose_code_printed_nothing_gets_one_more_try():
    drawn = ran("df.plot()", "<Axes: >\n[plot]")
    assert choose(request(*drawn)).opening.startswith(OPEN)
    assert choose(request(*drawn, *ran("pass", ""))) == Move()


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("It is 5076.02, or about 5,076.", []),
        ("That is 5.08 kg, and 48.3% of them.", []),
        ("1. See `col2`.", []),
        ("It is 5077.5, of 100.", ["5077.5", "100"]),
    ],
)
def test_a_figure_is_invented_unless_it_is_an_output_rounded(answer, expected):
    assert invented(answer, ran("x", "5076.016260\n0.4829")) == expected


def test_an_invented_figure_is_computed_or_else_left_out():
    once, twice = ran("x", "Oslo"), ran("x", "Oslo") + ran("y", "Oslo")
    assert correct(request(*once), Move(), "Oslo.") is None
    assert correct(request(*once), Move(), "Oslo, with 12.").opening == OPEN
    assert correct(request(*twice), Move(), "Oslo, with 12.").options == {"grammar": NO_FIGURES}


def test_each_chat_extends_the_last():
    messages = [*START, *ran("x", "9" * 9000), ModelMessage([Text("Many.")]), UserMessage("Why?")]
    first, second, third = (render(messages[:end]) for end in (2, 4, 6))
    assert second[: len(first)] == first
    assert third[: len(second)] == second
