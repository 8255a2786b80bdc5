"""Kept code is run in a fresh kernel, and has to leave what the run left, or say what it lacks."""

import json
import shutil
from contextlib import closing
from dataclasses import dataclass
from uuid import uuid4

import nbformat
import pytest
from support.notebook import Notebook
from support.scripted import KEY, call, python, say
from support.server import until

from xagent_jupyter.cli import export
from xagent_jupyter.protocol.record.mime import RECORD

ASK = "%%xagent --approve auto {}\nWork."
VARIABLES = """{
    name: value.to_csv() if hasattr(value, "to_csv") else repr(value)
    for name, value in globals().items()
    if name[0] != "_" and name not in ("In", "Out") and not callable(value)
    and type(value).__name__ != "module"
}"""


def state(notebook):
    folder = notebook.path.parent
    files = {
        str(path.relative_to(folder)): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and path.suffix != ".ipynb" and "agent-files" not in path.parts
    }
    return notebook.kernel.value(VARIABLES), files


@dataclass
class Trial:
    """A notebook for the agent, and a copy of its folder for the kept code."""

    notebook: Notebook
    copy: Notebook
    setup: str

    def start(self):
        self.notebook.restart().kernel.run(self.setup)
        self.cell, self.task = self.notebook.submit()
        return self.task

    @property
    def workspace(self):
        return self.task.server.data / "workspaces" / self.task.id

    def keep(self):
        """Run the kept code in the copy. The card and the command line have to agree on it."""
        server = self.notebook.server
        self.notebook.save({1: self.cell.wait()})
        data = server.json("GET", f"{self.task.path}/record")
        cells = server.json("POST", "api/chat/cells", json={"data": data})["cells"]
        export.main(self.notebook.path, None, None, force=True)
        written = nbformat.read(self.notebook.path.with_name("analysis-code.ipynb"), 4).cells[1:]
        assert [{"cell_type": c.cell_type, "source": c.source} for c in written] == cells

        self.sources = [cell["source"] for cell in cells if cell["cell_type"] == "code"]
        self.code = "\n".join(self.sources)
        assert str(server.folder) not in self.code
        self.copy.restart().kernel.run(self.setup)
        self.ran = [self.copy.kernel.run(source) for source in self.sources]
        self.notes = " ".join(s for s in self.sources if "Not kept" in s).replace("\n# ", " ")

    def agrees(self):
        self.keep()
        assert state(self.copy) == state(self.notebook)


@pytest.fixture
def trial(model, server):
    made = []

    def trial(*replies, options="", files=None, setup="pass", source=ASK):
        notebook = Notebook.create(server, uuid4().hex[:8], source.format(options))
        for name, data in (files or {}).items():
            (path := notebook.path.parent / name).parent.mkdir(exist_ok=True)
            path.write_bytes(data)
        copy = Notebook(server, f"{uuid4().hex[:8]}/analysis.ipynb")
        shutil.copytree(notebook.path.parent, copy.path.parent)
        made.extend([notebook, copy])
        model.script(*replies)
        (started := Trial(notebook, copy, setup)).start()
        return started

    yield trial
    server.tidy()
    for notebook in made:
        notebook.close()


WAIT = call("ask_user", question="Ready?")


def go_on(model, run, *replies):
    """Give a run that began with `WAIT` its replies, which can now name its workspace."""
    run.task.wait("waiting_for_user")
    model.script(*replies, say("Done."))
    run.task.send("answer", id=run.task.get()["questions"][0]["id"], text="Yes.")


def test_code_that_failed_part_way_leaves_what_it_had_done(trial):
    loop = (
        "out = []\nfor n in [1, 2, 0, 4]:\n    text = '''a\nb'''\n    out.append(1 / n)\nnever = 1"
    )
    files = "for name in 'a', 'b', 'no/c':\n    with open(name, 'w') as _f: _f.write(name)"
    run = trial(
        python(loop),
        python(files),
        python("import json, nothing_of_this_name"),
        python("fine = 1"),  # A run ends after too many failures in a row.
        python("listed = !echo hi\nkept = 1; oops; lost = 1"),
        python("import random\nrandom.seed(1)\noops"),
        python("oops("),
        python("total, drawn = json.dumps(sum(out)), random.random()"),
        say("Done."),
    )
    run.agrees()
    assert (run.copy.kernel.value("total"), run.notes) == ("1.5", "")
    assert "ZeroDivisionError" in run.ran[0].text


def test_an_isolated_step_keeps_its_variables_to_itself(model, trial):
    steps = [
        {"id": "a", "title": "Do a.", "isolated": True},
        {"id": "b", "title": "Do b.", "depends_on": ["a"]},
    ]
    own = "import pandas as pd\ndf = pd.DataFrame({'sales': [100]})\nnote = '''it's\n\\t'''"
    write = "def save(): df.to_csv('own.csv')\nsave()\nint(df.sales.sum())"
    model.script_step("a", python(own), python(write), python("%time df = None"), say("A."))
    model.script_step("b", python("total = int(df.sales.sum())"), say("B."))
    run = trial(call("plan", steps=steps), say("Done."), options="--mode think")
    run.agrees()
    assert run.copy.kernel.value("total") == 7
    assert run.ran[1].displays[0]["data"]["text/plain"] == "100"
    assert "cannot be kept apart" in run.notes


def test_attachments_the_workspace_and_the_answers_variable_are_kept(model, trial):
    files = {"in/a.csv": b"x\n1\n", "other/a.csv": b"x\n2\n", "in/b.txt": b"b", "in/it's.txt": b"c"}
    options = "--out said " + " ".join(f'--attach "{name}"' for name in files)
    run = trial(WAIT, options=options, files=files)
    place, folder = run.workspace, run.notebook.path.parent
    go_on(
        model,
        run,
        python(f"a, a2 = (pd.read_csv(f'{place}/uploads/' + n) for n in ('a.csv', 'a-2.csv'))"),
        python(f"first = pd.read_csv('{place}/uploads/a.csv')"),
        python(f"import pathlib\npathlib.Path('{place}/uploads/b.txt').write_text('changed')"),
        python(f'c = open("{place}/uploads/it\'s.txt").read()'),
        python(f"a.to_csv('{place}/scratch/sales.csv'); a2.to_csv('{folder}/made.csv')"),
        call("write_file", path=f"{place}/output/x.txt", content="x"),
        python(f"import os\nleft = os.listdir('{place}/scratch') + os.listdir('{place}/output')"),
        python(f"there = 'sales.csv' in os.listdir('{folder}/')"),
    )
    run.agrees()
    assert run.copy.kernel.value("[said, left]") == ["Done.", ["sales.csv", "x.txt"]]
    assert ("first = pd.read_csv('in/a.csv')" in run.sources, run.notes) == (True, "")


def test_an_upload_that_came_from_no_known_path_is_asked_for(model, trial):
    run = trial(WAIT)
    go_on(model, run, python(f"path = '{run.workspace}/uploads/late.csv'"))
    run.keep()
    assert "Not kept: late.csv. Put a copy in agent-files/uploads." in run.notes


def test_an_edit_gives_the_same_bytes_and_is_not_made_twice(trial):
    text = "one\ntwo\nthree\n"
    files = {
        "crlf": text.replace("\n", "\r\n").encode(),
        "cr": text.replace("\n", "\r").encode(),
        "mixed": b"one\r\ntwo\nthree\r",
        "latin": b"caf\xe9\r\n" + text.encode(),
        "marked": text.encode("utf-8-sig"),
        "wide": text.replace("\n", "\r\n").encode("utf-16"),
        "big": ("\ufeff" + text).encode("utf-16-be"),
    }
    edits = [call("edit_file", path=name, old="one\ntwo", new="1\n\\1\n2") for name in files]
    edits += [call("edit_file", path=name, old="three", new="three\r\nfour") for name in files]
    edits.append(call("edit_file", path="line", old="a", new="b\nc"))
    run = trial(sum(edits[1:], edits[0]), say("Done."), files=files | {"line": b"a"})
    run.agrees()
    assert run.task.statuses() == ["done"] * len(edits)
    for source in run.sources:
        assert "was left as it is" in run.copy.kernel.run(source).text
    assert state(run.copy) == state(run.notebook)


def test_documents_and_projects_are_written_or_named(trial):
    run = trial(
        call("create_document", path="plain.md", content="# Title\n\n|a|\n|-|\n|1|\n\n"),
        call("create_project", path="app", files=[{"path": "src\\a.py", "content": "a\r\n"}]),
        call("run_command", command="echo made > made.txt"),
        call("create_document", path="page.html", content="# Title"),
        call("run_command", command="echo half > half.txt; false"),
        call("edit_file", path="plain.md", old="absent", new="x"),
        call("no_such_tool"),
        say("Done."),
    )
    run.keep()
    made, kept = state(run.notebook)[1], state(run.copy)[1]
    assert made == kept | {name: made[name] for name in ("page.html", "half.txt")}
    assert run.notes.count("Not kept") == 2
    assert "(create_document). No code does the same" in run.notes
    assert "The call changed: page.html." in run.notes
    assert "half.txt; false (run_command). It failed" in run.notes


def test_an_interrupted_call_keeps_what_ended_and_says_what_did_not(trial):
    code = "import time\na = 1\nwhile True:\n    b = open('begun', 'w').close(); time.sleep(0.02)"
    run = trial(python(code))
    until(run.notebook.path.with_name("begun").exists)
    run.task.send("stop")
    run.keep()
    assert run.sources[0] == "import time\na = 1"
    assert "It was interrupted part-way" in run.notes
    assert "The call changed: a, b" in run.notes


def test_a_mask_is_never_written_in_place_of_a_secret(trial):
    files = {"settings.ini": f"key = {KEY}\nlevel = 1\n".encode()}
    content = "key = [masked secret]\nlevel = 2\n"
    run = trial(call("write_file", path="settings.ini", content=content), say("Done."), files=files)
    run.keep()
    assert run.task.statuses() == ["done"]
    assert state(run.copy)[1]["settings.ini"] == files["settings.ini"]
    assert "It holds a secret" in run.notes
    assert "level = 2" in run.notes


def test_the_users_own_functions_are_called(trial):
    setup = """import xagent_jupyter
seen = []
@xagent_jupyter.tool
def note(z: int, a: dict[str, int]):
    "Note it."
    seen.append((z, a))
@xagent_jupyter.tool
async def later():
    "Note it later."
    seen.append("later")"""
    run = trial(call("note", z=1, a={"y": 1, "x": 2}), call("later"), say("Done."), setup=setup)
    run.agrees()
    assert run.copy.kernel.value("len(seen)") == 2


def test_the_users_edit_of_a_call_is_kept_and_a_denied_call_is_not(trial):
    run = trial(python("a = 1"), python("b = 1"), say("Done."), source="%xagent Work.")
    run.task.decide(edited="a = 2")
    until(lambda: len(run.task.calls()) == 2)
    run.task.decide(allow=False)
    run.agrees()
    assert run.sources == ["a = 2"]


def test_a_replay_with_its_approval_gives_the_same_cells(trial):
    run = trial(python("a = 1"), say("Done."), source="%xagent --out said Work.")
    run.task.decide()
    run.agrees()
    recorded = run.sources
    run.start().decide()
    run.agrees()
    assert (run.cell.record["runs"][0]["replayed"], run.sources) == (True, recorded)


def test_a_prompt_among_other_code_gives_way_to_code_that_fits_there(trial):
    source = "if True:\n    %xagent --approve auto Work.\nafter = 1"
    replies = python("text = '''a\nb'''"), call("run_command", command="echo x > x.txt")
    run = trial(*replies, say("Done."), source=source)
    run.notebook.save({1: run.cell.wait()})
    export.main(run.notebook.path, None, None, force=True)
    written = nbformat.read(run.notebook.path.with_name("analysis-code.ipynb"), 4)
    with closing(run.copy.restart()) as copy:
        copy.kernel.run(written.cells[1].source)
        assert state(copy) == state(run.notebook)


def test_a_title_cannot_break_out_of_its_comment(model, server):
    model.script(call("list_files"), say("Done."))
    task = server.task()
    task.wait("completed")
    data = server.json("GET", f"{task.path}/record")
    data[RECORD]["view"]["calls"][0] |= {"tool": "other", "title": "a\rb()\nc()\u2028" * 40}
    cells = server.json("POST", "api/chat/cells", content=json.dumps({"data": data}))["cells"]
    assert all(line.startswith("# ") for line in cells[1]["source"].splitlines())
