import json
import re

import pytest

from xagent_jupyter.engine.context import kernel_summary
from xagent_jupyter.models.local.steering.evidence import invented
from xagent_jupyter.models.local.steering.fence import OPEN
from xagent_jupyter.models.local.steering.moves import (
    MAX_FAILURES,
    NO_FIGURES,
    Move,
    choose,
    correct,
)
from xagent_jupyter.models.local.steering.prompt import render
from xagent_jupyter.protocol.chat import (
    ModelMessage,
    Request,
    Text,
    ToolCall,
    ToolResult,
    ToolSpec,
    UserMessage,
)
from xagent_jupyter.protocol.kernel.state import Column, KernelState, Variable

COLUMNS = [Column("price_eur", "float64"), Column("Unit Cost", "int64", "'Unit Cost'")]
KERNEL = KernelState([Variable("df", "pandas DataFrame", "table", [9, 2], columns=COLUMNS)])
START = [UserMessage(kernel_summary.note(0, KERNEL).text, False, KERNEL), UserMessage("How much?")]


def ran(code, output, failed=False, **facts):
    call = ToolCall("run_python", json.dumps({"code": code}))
    return [ModelMessage([call]), ToolResult(call, output, failed, **facts)]


def request(*messages):
    return Request("", [*START, *messages], [ToolSpec("run_python", "", {})])


def test_an_error_is_followed_by_code_and_a_hint_at_the_right_name():
    move = choose(request(*ran("df['Price_eur']", "KeyError", failed=True)))
    assert move.opening == OPEN
    assert "'price_eur', not 'Price_eur'" in move.note


def test_after_an_error_the_code_goes_on_from_the_statement_that_failed():
    code = "total += 1\nfor n in df['Unit cost']:\n    print(n / 0)\nprint(total)"
    failure = ran(code, "ZeroDivisionError", failed=True, failed_line=3)
    move = choose(request(*failure))
    assert move.cue.startswith("total += 1\n# This fails: for n in")
    assert (move.opening, "'Unit Cost', not 'Unit cost'" in move.note) == (OPEN, True)
    assert choose(request(*failure, *failure)).cue == ""


@pytest.mark.parametrize(
    ("question", "opening"),
    [("Calculate the mean unit cost.", OPEN), ("Count to ten.", ""), ("Thanks for df!", "")],
)
def test_an_order_to_compute_on_the_data_is_answered_in_code(question, opening):
    assert choose(request(UserMessage(question))).opening == opening


@pytest.mark.parametrize(
    ("question", "spared"),
    [("What is the mean?", True), ("Drop df's gaps. How many are left?", False), ("Hi.", False)],
)
def test_the_table_is_spared_unless_a_change_is_asked_for(question, spared):
    assert ("grammar" in choose(request(UserMessage(question))).options) is spared


@pytest.mark.parametrize(
    ("form", "fixed"),
    [
        ("n=<rows>; sum[value]", ["n=", "sum[", "]"]),
        ("n=<rows> and the sum is <sum>", []),
        ("a short list [of two]", []),
    ],
)
def test_an_answer_is_reminded_of_its_format_and_held_to_a_template(form, fixed):
    move = choose(request(UserMessage(f"Sum it. Use this format: {form}"), *ran("x", "2 7")))
    assert move.note.endswith(f"Use this format: {form}")
    assert re.findall(r' "(\S+)"', move.options.get("grammar", "")) == fixed


def test_a_question_about_a_format_does_not_ask_for_one():
    question = UserMessage("What is the date format in this column: df['day']?")
    assert choose(request(question, *ran("x", "ISO"))).note == ""


def test_the_extremes_of_a_series_are_pointed_out_when_one_is_asked_for():
    series = ran(
        "x", "city\nLima       -3.5\nNew York    9\nOslo    10.25\nName: km, dtype: float64"
    )
    assert choose(request(UserMessage("Which is farthest?"), *series)).note == (
        "In that output the largest is Oslo (10.25), and the smallest is Lima (-3.5)."
    )
    assert choose(request(*series)).note == ""


def test_a_result_of_nan_gets_one_more_try():
    assert choose(request(*ran("x", "r = nan"))).opening == OPEN
    assert choose(request(*ran("x", "r = nan"), *ran("y", "r = nan"))).opening == ""
    assert choose(request(*ran("x", "finance NaN"))).opening == ""


@pytest.mark.parametrize(
    "messages",
    [
        ran("x", "No.", failed=True, denied=True),
        ran("x", "NameError", failed=True) * MAX_FAILURES,
        ran("x", "1") * 2,
    ],
    ids=["denial", "failures", "repetition"],
)
def test_code_is_ruled_out_until_the_user_speaks_again(messages):
    assert choose(request(*messages)).final
    assert choose(request(*messages, UserMessage("Try again."))) == Move()


def test_with_no_tools_code_is_ruled_out():
    assert choose(Request("", START, [])).final


def test_a_question_whose_code_printed_nothing_gets_one_more_try():
    drawn = ran("df.plot()", "<Axes: >\n[plot]")
    assert choose(request(*drawn)).opening.startswith(OPEN)
    assert choose(request(*drawn, *ran("pass", ""))).opening == ""


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("It is 5076.02, or about 5,076.", []),
        ("It is over 5076.01, and 48.2% of them.", []),
        ("That is 5.08 kg, and 48.3% of them.", []),
        ("1. See `col2`.", []),
        ("It is 5077.5, of 100.", ["5077.5", "100"]),
    ],
)
def test_a_figure_is_invented_unless_it_is_an_output_rounded(answer, expected):
    assert invented(answer, ran("x", "5076.016260\n0.4829")) == expected


@pytest.mark.parametrize(
    ("output", "answer", "expected"),
    [
        ("0.52", "r is -0.52, or \u22120.52, or -52%.", ["-0.52", "\u22120.52", "-52%"]),
        ("-0.52", "@r[0.52]", ["0.52"]),
        ("-0.52", "Sales fell. The correlation is 0.52. It is by region.", ["0.52"]),
        ("r=-0.52", "@r[-0.52], **-52%**", []),
        ("West   -12", "West fell by 12. That is a drop of 12.0. It sold 12 fewer.", []),
        ("-12", "These regions declined:\n- West: 12", []),
        ("-$1,200", "The balance is -$1,200. The loss is $1,200.", []),
        ("10 12 2020-03", "From 10-12 (10%-12%), in month 3 of 2020:\n- 12", []),
        ("-0.001", "It is 0.00, for the last 5 rows.", []),
    ],
)
def test_a_sign_must_be_the_outputs_unless_words_stand_for_it(output, answer, expected):
    assert invented(answer, ran("rows[-5:]", output)) == expected


def test_a_figure_about_the_data_needs_code_and_general_knowledge_does_not():
    assert correct(request(UserMessage("Mean price_eur?")), Move(), "12.5").opening == OPEN
    assert correct(request(UserMessage("What is pi?")), Move(), "3.14") is None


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
