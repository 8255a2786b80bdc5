import random
import re
import time
from html import unescape

import pytest
from msgspec import to_builtins

from xagent_jupyter.protocol import events as e
from xagent_jupyter.protocol import fold, limits, numerals, view
from xagent_jupyter.protocol.chat import Text, ToolCall
from xagent_jupyter.protocol.figures import Source, find
from xagent_jupyter.protocol.kernel.state import KernelState, RanCell, Variable
from xagent_jupyter.protocol.outputs import Omitted, Plain, Table
from xagent_jupyter.protocol.task import Task
from xagent_jupyter.sharing import cited, static


def sources(answer, *outputs):
    given = [Source("output", text, f"c{n}") for n, text in enumerate(outputs, 1)]
    return {figure.text: figure.call or None for figure in find(answer, given)}


@pytest.mark.parametrize(
    ("figure", "output"),
    [
        ("1,234.5", "1234.4987"),
        ("1.234,5", "1234.5"),
        ("1 234", "1234"),
        ("1\u202f234,50", "1,234.50"),
        ("1'234", "1234"),
        ("1.234", "1234"),
        ("1234.5", "1.234,5"),
        ("0,52", "0.5213"),
        ("48.3%", "0.4829"),
        ("48 percent", "48.29"),
        ("\u22120.52", "r=-0.5213"),
        ("-$1,200", "-1200.0"),
        ("1.2e-5", "0.00001234"),
        ("1.2 × 10⁻⁵", "1.234e-05"),
        ("3.4 x 10^6", "3412345"),
        ("12k", "12345"),
        ("1.2M", "1,234,567"),
        ("1.2 million", "1.234567e+06"),
        ("6.4 million", "6382.0"),
        ("1,200,000", "1.2M"),
        ("1,230,000", "1234567"),
        (".258", "0.25769"),
        ("345", "Oslo,12,345,6"),
    ],
)
def test_a_figure_is_linked_however_it_is_written(figure, output):
    assert sources(f"We found **{figure}**.", output) == {figure: "c1"}


@pytest.mark.parametrize(
    ("figure", "output"),
    [
        ("3", "3.4"),
        ("5,000", "5076"),
        ("234", "1,234"),
        ("64", "dtype: int64"),
        ("15", "2020-03-15 10:15:00"),
        ("0.52", "-0.52"),
        ("12%", "12  Oslo"),
    ],
)
def test_a_look_alike_is_no_source(figure, output):
    assert sources(f"We found {figure}.", output) == {figure: None}


def test_a_hedge_allows_rougher_rounding():
    assert sources("About 5,100, or roughly 3.", "5076 3.4") == {"5,100": "c1", "3": "c1"}


@pytest.mark.parametrize(
    "text",
    [
        "1. One\n2) Two\n   - 3. Three\n\n## 4. Four\n**5.** Five",
        "col2, x_1, Q3, COVID-19, 3D, v1.2.3, #12 and 2019_sales",
        "`df.head(5)` in data/2020-7.csv",
        "[A page](https://example.org/5?x=6) or https://example.org/7 &#169;",
        "[A page][1] and [top 5]\n\n[1]: https://example.org\n[Top 5]: https://example.org",
        "```python\nx = 5\n```\n~~~\n6\n~~~\n```\n7",
        "In 2019, on 2020-03-15, 15/03/2020, March 15, 2020 and 15 March, at 10:30 or 5 pm",
        "The 1st, 22nd and 75th, in the 1990s",
        "$x^2 + y_1 + z^{10}$",
        "See step 3 and Table 2, with p < 0.05 and a 95% confidence interval",
        "1e999, 1e-999 and " + "9" * 400,
    ],
)
def test_these_are_no_figures(text):
    assert sources(text) == {}


def test_these_are_figures():
    text = "It is 2007, in 1987 rows: `0.5`, 7kg, 2.5x, 10-12 and _8_.\n\n42."
    assert list(sources(text)) == ["2007", "1987", "0.5", "7", "2.5", "10", "12", "42"]


def test_an_output_comes_before_code_and_messages_and_the_latest_is_best():
    given = [Source(kind, "12.75", kind) for kind in ("output", "code", "message")]
    assert [find("12.75", given[at:])[0].source for at in range(3)] == ["output", "code", "message"]
    assert sources("It is 12.75.", "12.75", "12.7512", "8") == {"12.75": "c2"}


def test_a_match_in_a_crowd_needs_a_word_and_is_otherwise_left_plain():
    table = "\n".join(f"{'Oslo' if n == 34 else 'Lima'}  {n / 10}" for n in range(100))
    assert sources("It is 3.4.", table) == {}
    (figure,) = find("Oslo has 3.4.", [Source("output", table)])
    assert figure.line == "Oslo  3.4"
    assert sources("It is 3.4.", "a 3.41\nb 70\nc 900", table) == {"3.4": "c1"}


def test_a_long_line_is_cut_around_its_number():
    (figure,) = find("12.75", [Source("output", f"{'a ' * 999}12.75{' b' * 999}")])
    assert "a 12.75 b" in figure.line
    assert len(figure.line) <= 160


@pytest.mark.parametrize("seed", range(20))
def test_a_rounded_number_is_linked_an_absent_one_is_marked_and_the_text_stays(seed):
    chance = random.Random(seed)
    forms = ["{:.2f}", "{:,.1f}", "{:.4e}", "{:.1%}", "{:,.0f}"]
    places = ["It is {}.", "**{}**", "- 😀 {} <b>", "> *{}*, so", "| a |\n|---|\n| {} |", "# ({})"]
    # Each number is in a magnitude of its own, so that none can pass for another.
    numbers = [chance.choice([-1, 1]) * chance.uniform(1.1, 9) * 10**n for n in (3, 6, 9, 12)]
    chance.shuffle(numbers)
    written = [chance.choice(forms).format(number) for number in numbers]
    answer = "\n\n".join(chance.choice(places).format(text) for text in written)
    given = [Source("output", f"x {number!r}", str(n)) for n, number in enumerate(numbers[:3])]
    found = find(answer, given)
    assert [(f.text, f.call) for f in found] == list(zip(written, [*"012", ""], strict=True))
    assert all(answer.startswith(figure.text, figure.start) for figure in found)
    drawn = cited.rendered(answer, to_builtins(found), static._prose, lambda _: "place")
    assert (drawn.count("<a "), drawn.count("<abbr ")) == (3, 1)
    assert unescape(re.sub("</?(a|abbr)\\b[^>]*>", "", drawn)) == unescape(static._prose(answer))


@pytest.mark.parametrize(
    "piece", ["1", "1,", "1 ", "111 ", "1.", "`", "](", "[", "a-", " ", "> ", "\n"]
)
def test_no_text_takes_long_to_read(piece):
    text, start = piece * (limits.MESSAGE_CHARACTERS // len(piece)), time.process_time()
    find(f"5 {text}", [Source("output", text)])
    find(text, [])
    assert time.process_time() - start < 3


def run(task, prompt, answer, *calls, before=()):
    """Fold a run whose calls are each a tool, its code and its outputs. Returns its figures."""
    events = [e.TurnStarted(prompt), e.StatusChanged("running"), *before]
    for name, (tool, code, outputs) in zip(task.next_call_ids(len(calls)), calls, strict=True):
        events += [
            e.Requested(0, "scripted", 9000),
            e.Replied(0, [ToolCall(tool, "{}")]),
            e.CallProposed(0, name, e.Review("Run", [e.Shown(code, "python")])),
            e.CallEnded(name, "done", outputs),
        ]
    events += [e.Requested(0, "scripted", 9000), e.Replied(0, [Text(answer)])]
    for event in *events, e.StatusChanged("completed", outcome="completed"):
        fold.apply(task, event)
    figures = view.row(task, task.lanes[0].reply)["figures"]
    return {figure["text"]: (figure["source"], figure.get("step")) for figure in figures}


def test_a_run_is_searched_whole_but_not_the_models_own_prose():
    task = Task("t")
    kernel = KernelState(
        [Variable("df", "DataFrame", "table", [344, 8])], cells=[RanCell("x", answer="It is 81.5")]
    )
    run(task, "Guess.", "It is 77.7.", before=[e.Noted(0, "", "scene", kernel)])
    long = Plain("line\n" * 5000 + "total 123.456\n" + "line\n" * 5000)
    found = run(
        task,
        "Above 250?",
        "123.5, 9.75, 0.35, 250, 344 and 615, but 77.7, 81.5, 55.5 and 66.6.",
        ("run_python", "# It is 55.5\ncut = 0.35", [long, Table("…", [["a"]], [["9.75"]])]),
        ("ask_user", "", [Plain("615")]),
        ("read_result", "", [Plain("Step 1 found 66.6.")]),
    )
    assert list(found.values()) == [
        *[("output", 1), ("output", 1), ("code", 1)],
        *[("message", None), ("message", None), ("message", 2)],
        *[(None, None)] * 4,
    ]
    page = static.html(view.patch(task))
    assert sorted(re.findall(r'href="#([\w-]+)"', page)) == sorted(re.findall(r' id="(.*?)"', page))
    assert "total 123.456</span>" in page


def test_nothing_is_called_invented_if_a_record_has_only_part_of_an_output():
    task = Task("t")
    run(task, "Sum.", "Done.", ("run_python", "", [Plain("12.5"), Omitted(9, 99)]))
    task.run.recalled = True
    assert run(task, "And?", "12.5 and 99.5") == {"12.5": ("output", 1)}


def test_huge_outputs_are_read_once_and_within_a_budget(monkeypatch):
    read = []
    monkeypatch.setattr(
        numerals, "in_output", lambda t, real=numerals.in_output: read.append(len(t)) or real(t)
    )
    huge = ("run_python", "", [Plain(("x" * 39 + "\n") * (limits.KEPT_CHARACTERS // 40))])
    task = Task("t")
    found = run(task, "Sum.", "12.5 and 99.5", ("run_python", "", [Plain("12.5")]), *[huge] * 400)
    assert found == {"12.5": ("output", 1)}
    run(task, "Again.", "12.5")
    view.patch(task)
    assert sum(read) <= limits.SOURCE_CHARACTERS


def test_an_undone_run_says_so_without_this_package():
    task = Task("t")
    run(task, "Drop it.", "Dropped.")
    fold.apply(task, e.Undone(1, [], [], "ana"))
    for drawn in static.html(view.patch(task)), static.text(view.patch(task)):
        assert ("Undone" in drawn, "Completed" in drawn) == (True, False)
