import base64

import pytest
from support.scripted import python, say
from support.server import until

from xagent_jupyter.protocol.record.mime import pictures_in


@pytest.fixture
def run(model, kernel):
    """Has the agent run some code. Returns the call as the card has it, and the model's result."""

    def run(code, kernel=kernel):
        model.script(python(code), say("Done."))
        run.cell = kernel.run("%%xagent --approve auto\nGo.")
        return run.cell.record["calls"][0], model.requests[-1].results[-1]

    return run


@pytest.mark.parametrize(
    ("code", "result"),
    [
        ("print('a'); 1 + 1", "a\n2"),
        ("1 + 1;", "(no output)"),
        ("!echo from the shell", "from the shell"),
        ("word = 'x'\nlines = !echo {word}\nlines[0]", "'x'"),
        ("%precision 2", "'%.2f'"),
        ("import os; os.write(1, b'from C\\n');", "from C"),
        ("import subprocess; subprocess.run(['sh', '-c', 'echo child >&2']);", "child"),
        ("print('\\x1b[31mred\\x1b[0m')", "red"),
        ("print('\\udcff')", "?"),
        ("from IPython.display import Markdown; display(Markdown('**hi**'))", "**hi**"),
        ("import threading as t; w = t.Thread(target=print, args=[1]); w.start(); w.join()", "1"),
        ("print('bye'); exit()", "bye"),
        ('!cat; read word; echo "it\'s" over', "it's over"),
        ("def greet(name):\n    !echo {name}\ngreet('hi')", "hi"),
        ("!exit 3\n_exit_code", "3"),
        ("from IPython.display import JSON; JSON({'é': [1, None]})", '{"é": [1, null]}'),
        ("from IPython.display import Latex; Latex('$x^2$')", "$x^2$"),
        ("from IPython.display import Math; display(Math('x^2'))", r"$\displaystyle x^2$"),
        ("for n in range(300): print(f'\\r{n}', end='')", "299"),
        ("'\ud83d'", "'?'"),
        ("import asyncio\nawait asyncio.sleep(0, 5)", "5"),
        ("import asyncio\nasync def f(): return 6\nasyncio.run(f())", "6"),
    ],
)
def test_the_model_reads_what_a_cell_would_show(run, code, result):
    call, told = run(code)
    assert (call["status"], told) == ("done", result)
    assert (run.cell.text, len(run.cell.displays)) == ("", 1)


def test_warnings_and_log_records_are_heard(run, kernel):
    kernel.run("import logging\nlog = logging.Logger('x'); log.addHandler(logging.StreamHandler())")
    _, told = run("import warnings; warnings.warn('careful'); log.error('logged')")
    assert "UserWarning: careful" in told
    assert told.endswith("logged")


@pytest.mark.parametrize(
    ("code", "result"),
    [
        ("x = 1\n{}['k']", "Traceback:\n  line 2, in <module>: {}['k']\nKeyError: 'k'"),
        ("x = (", "SyntaxError: '(' was never closed"),
        ("return 1", "SyntaxError: 'return' outside function"),
        ("raise SystemExit(3)", "The code exited with 3."),
        ("%nosuch", "UsageError: Line magic function `%nosuch` not found."),
        ("%xagent again", "The agent's own code cannot start another task."),
    ],
)
def test_an_error_goes_to_the_model_and_not_to_the_cell(run, code, result):
    call, told = run(code)
    assert call["status"] == "error"
    assert told.endswith(result)
    assert run.cell.error is None


def test_a_frame_becomes_a_table_of_plain_text(run, kernel):
    kernel.run("import pandas as pd")
    call, told = run(
        "pd.DataFrame({'a': ['x', 'x'], 'b': [1, 2], 'c': ['<b>', '&']}).set_index(['a', 'b'])"
    )
    (table,) = call["outputs"]
    assert table["head"] == [["", "", "c"], ["a", "b", ""]]
    assert (table["body"], table["index"]) == ([["x", "1", "<b>"], ["", "2", "&"]], 2)
    assert "<b>" in told


def test_a_table_may_leave_out_the_end_tags_that_html_does_not_need(run):
    html = "<table><thead><tr><th colspan=2>h<tbody><tr><td>a<td>b<tr> <td>c<td>d</table>after"
    call, _ = run(f"from IPython.display import HTML\nHTML({html!r})")
    (table,) = call["outputs"]
    assert (table["head"], table["body"]) == ([["h", ""]], [["a", "b"], ["c", "d"]])


@pytest.mark.parametrize("ending", ["", "plt.show()", "plt.gcf()", "plt.title('t')"])
def test_a_plot_is_shown_once_and_sent_to_the_model(run, model, ending):
    call, told = run(f"import matplotlib.pyplot as plt\nplt.plot([1, 2])\n{ending}")
    assert ([output["kind"] for output in call["outputs"]], told[:6]) == (["image"], "[plot]")
    uri = pictures_in(run.cell.displays[0]["data"])[call["outputs"][0]["picture"]]
    assert base64.b64decode(uri.partition(",")[2]).startswith(b"\x89PNG")
    assert uri in str(model.requests[-1].messages)
    assert len(run.cell.displays) == 1


def test_output_that_only_the_notebook_can_draw_goes_under_the_card(run):
    _, told = run("display({'application/vnd.plotly.v1+json': {'data': []}}, raw=True)")
    assert told == "[Interactive output, shown under the card.]"
    assert "application/vnd.plotly.v1+json" in run.cell.displays[1]["data"]


def test_such_output_holds_no_secret_in_its_data_or_its_metadata(run):
    held = "{'options': {'key': os.environ['OPENAI_API_KEY']}}"
    run(f"import os\ndisplay({{'application/x+json': {held}}}, metadata={held}, raw=True)")
    shown, masked = run.cell.displays[1], {"options": {"key": "[masked secret]"}}
    assert (shown["data"]["application/x+json"], shown["metadata"]) == (masked, masked)


def test_200_000_lines_and_a_plot_become_head_tail_count_and_image(run, model):
    code = "import matplotlib.pyplot as plt\nfor n in range(200_000): print(n)\nplt.plot([1]);"
    call, told = run(code)
    lines = told.splitlines()
    numbers = [line for line in lines if line.isdecimal()]
    assert (numbers[0], numbers[-1]) == ("0", "199999")
    assert f"[… {200_000 - len(numbers):,} lines" in told
    assert "data:image/png" in str(model.requests[-1].messages)
    assert [output["kind"] for output in call["outputs"]] == ["text", "omitted", "text", "image"]
    assert len(str(call)) < 10_000


def test_the_users_history_is_untouched(run, kernel):
    kernel.run("'mine'")
    run("'theirs'")
    assert kernel.value("[_, any('the' + 'irs' in str(v) for v in [*In, *Out.values()])]") == [
        "mine",
        False,
    ]


def test_code_awaits_objects_of_the_kernels_loop_and_no_queued_cell_is_lost(model, fresh_kernel):
    kernel = fresh_kernel
    kernel.run("import asyncio\nloop = asyncio.get_running_loop()\nfuture = loop.create_future()")
    model.script(python("1"), say("Done."))
    kernel.run("%xagent --approve auto Go.")
    assert kernel.value("hasattr(loop, '_nest_patched')") is False

    code = "print('waiting')\nloop.call_later(0.5, future.set_result, 9)\ngot = await future"
    model.script(python(code), say("Done."))
    cell, task = kernel.agent("%xagent --approve auto Go.")
    until(lambda: task.calls() and task.calls()[0]["outputs"])
    queued = [kernel.submit(f"print(got + {n})") for n in range(3)]
    assert [later.wait().text for later in queued] == ["9\n", "10\n", "11\n"]
    assert cell.wait().status == "ok"


def test_help_goes_to_the_model(run):
    assert "Return a new list containing all items" in run("sorted?")[1]


def test_a_progress_bar_leaves_its_last_frame(run):
    loop = "for _ in tqdm.tqdm(range(9), mininterval=0): time.sleep(0.05)"
    told = run(f"import time, tqdm\n{loop}")[1]
    assert (told.count("%|"), "9/9" in told) == (1, True)


def test_the_users_module_is_in_a_traceback_and_is_autoreloaded(model, fresh_kernel, tmp_path):
    (module := tmp_path / "helpers.py").write_text("import json\ndef f(): return json.loads('x')\n")
    fresh_kernel.run(f"%load_ext autoreload\n%autoreload 2\n%cd {tmp_path}")
    edit = f"open({str(module)!r}, 'w').write('def f(): return 7');"
    model.script(python("import helpers; helpers.f()"), python(edit), python("helpers.f()"))
    model.script(say("Done."))
    fresh_kernel.run("%xagent --approve auto Go.")
    failed, _, mended = model.requests[-1].results
    assert failed.splitlines()[1:3] == [
        "  line 1, in <module>: import helpers; helpers.f()",
        "  line 2, in f of helpers.py: def f(): return json.loads('x')",
    ]
    assert ("decoder.py" in failed, mended.splitlines()[0]) == (False, "7")


def test_the_summary_names_the_variables_and_files_that_changed(run, kernel):
    kernel.run("import pandas as pd\ndf = pd.DataFrame({'a': [1]})\nsame = gone = seen = [1]")
    call, _ = run(
        "import os\ndf.drop(columns='a', inplace=True)\ndel gone\nnew = len(seen)\n"
        "os.makedirs('made', exist_ok=True)\ndf.to_csv('made/' + 'a.csv')\ndf.to_csv('b.csv')"
    )
    assert sorted(call["variables"]) == ["df", "gone", "new"]
    assert call["files"] == ["b.csv", "made/a.csv"]


def test_the_summary_of_variables_computes_nothing(model, kernel):
    kernel.run(
        "import numpy as np, pandas as pd\n"
        "class Lazy:\n"
        "    def __getattr__(self, name): raise SystemExit\n"
        "    __len__ = __repr__ = __getattr__\n"
        "lazy, grid, name = Lazy(), np.zeros((2, 3)), 'private text'\n"
        "df = pd.DataFrame({'sex ': ['f', 'm'] * 2, 7: [[1]] * 4, 'id': list('abcd')})"
    )
    model.script(say("Hi."))
    kernel.run("%xagent Hi.")
    told = model.requests[0].text.partition("Variables in the kernel:\n")[2]
    assert told.replace("object", "str").splitlines()[:6] == [
        "- df: pandas DataFrame, 4 rows × 3 columns: 'sex ' (str: 'f', 'm'), 7 (str), id (str)",
        "- name: str, length 12, 'private text'",
        "- grid: numpy ndarray, shape (2, 3) (float64)",
        "- lazy: Lazy",
        "- Lazy: type",
        "Modules: np (numpy), pd (pandas)",
    ]


def test_code_runs_in_a_deleted_folder_on_an_old_pool_and_with_svg_plots(run, fresh_kernel):
    fresh_kernel.run(
        "import os, tempfile, matplotlib.pyplot as plt\n"
        "from concurrent.futures import ThreadPoolExecutor\n"
        "%config InlineBackend.figure_formats = ['svg']\n"
        "pool = ThreadPoolExecutor(1); pool.submit(int).result()\n"
        "with tempfile.TemporaryDirectory() as gone: os.chdir(gone)"
    )
    _, told = run("pool.submit(print, 'pooled').result(); plt.plot([1]); plt.show()", fresh_kernel)
    assert told == "pooled\n[plot]"


def test_streams_that_take_turns_do_not_multiply_the_outputs(run):
    call, _ = run("import sys\nfor n in range(50_000): print(n); print(n, file=sys.stderr)")
    assert len(call["outputs"]) <= 200
