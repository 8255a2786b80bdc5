"""A replay goes by the instructions and the skills that the recorded run went by."""

import shutil

import pytest
from support.instructions import followed, skill, write
from support.notebook import ASK, Notebook, command, runs
from support.scripted import call, python, say

RULE = "- Revenue means paid orders.\n"
TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3
LATER = "%xagent --approve auto Remember it."
SUM = python("print(df.sales.sum())")


@pytest.fixture
def notebook(server, tmp_path):
    """It is in a folder of its own, inside a team's folder."""
    (server.root / tmp_path.name).mkdir()
    made = Notebook.create(server, f"{tmp_path.name}/work", ASK, LATER)
    made.here, made.team = made.path.parent, made.path.parent.parent
    yield made
    server.json("PATCH", "api/chat/settings", json={"instructions": None})
    shutil.rmtree(server.folder / "home/.agents", ignore_errors=True)
    made.close()


def record(notebook, model, *cells):
    notebook.restart()
    for number, replies in enumerate(cells, 1):
        model.script(*replies, say("It is 7."))
        assert notebook.run(number)[0].status == "ok"
    model.reset()


def difference(notebook, model, number=1):
    """Replay a cell in a new kernel, and leave the notebook with the record that it had."""
    model.script(say("Anew."))
    before, copy = notebook.path.read_bytes(), notebook.restart()
    cell, _ = copy.submit(number)
    difference.view = cell.wait().record
    model.reset()
    write(notebook.path, before)
    found = [r["text"] for r in cell.record["remarks"] if r["kind"] == "difference"]
    assert found or runs(cell) == [(True, "completed", "It is 7.")]
    return " ".join(found)


def test_a_changed_new_or_removed_file_is_named(notebook, model):
    file = write(notebook.team / "AGENTS.md", RULE)
    record(notebook, model, [SUM])
    write(file, RULE.replace("\n", "\r\n")).rename(claude := file.with_name("CLAUDE.md"))
    skill(notebook.here, "unused")
    assert difference(notebook, model) == ""
    assert followed(difference.view) == "`../AGENTS.md`."
    claude.unlink()
    assert difference(notebook, model) == "`../AGENTS.md` is missing."
    assert followed(difference.view) == ""
    write(file, "Other.")
    write(notebook.here / "AGENTS.md", "New.")
    assert difference(notebook, model) == "`../AGENTS.md` has changed; `AGENTS.md` is new."
    assert followed(difference.view) == "`../AGENTS.md`, `AGENTS.md`."


def test_the_users_own_text_and_a_loaded_skill_are_inputs(notebook, server, model):
    file, named = skill(notebook.team, "churn"), skill(notebook.here, "named")
    notebook.path.write_text(notebook.path.read_text().replace("total?", "total, @named?"))
    record(notebook, model, [call("load_skill", name="churn"), SUM])
    assert difference(notebook, model) == ""
    assert followed(difference.view) == "the skill `named`, the skill `churn`."
    write(file, "Other.")
    named.unlink()
    server.json("PATCH", "api/chat/settings", json={"instructions": "Be brief."})
    assert difference(notebook, model) == (
        "The skill `named` is missing; The skill `churn` has changed; The text in Settings is new."
    )


@pytest.mark.parametrize("start", [None, RULE, f"Use {TOKEN}.\n"], ids=["none", "rule", "secret"])
def test_what_the_cell_or_a_later_one_remembered_is_no_difference(notebook, model, start):
    file = notebook.here / "AGENTS.md"
    if start:
        write(file, start)
    record(notebook, model, [call("remember", line="One."), SUM], [call("remember", line="Two.")])
    after = file.read_text()
    assert after.endswith("- One.\n- Two.\n")
    assert difference(notebook, model) == difference(notebook, model, 2) == ""
    result = command("replay", notebook.path, "--approve", "auto")
    assert result.returncode == 0, result.stdout
    notebook.save({2: None})
    assert difference(notebook, model) == ""
    assert file.read_text() == after
    if start == RULE:
        write(file, after + "- By hand.\n")
        assert difference(notebook, model) == "`AGENTS.md` has changed."


def test_what_an_earlier_cell_remembered_since_is_a_difference(notebook, model):
    record(notebook, model, [SUM], [SUM])
    model.script(call("remember", line="One."), say("It is 7."))
    notebook.run(1)
    assert difference(notebook, model, 2) == "`AGENTS.md` is new."


def test_a_colleagues_machine_is_no_difference(notebook, server, elsewhere, model):
    write(notebook.team / "AGENTS.md", RULE)
    skill(server.folder / "home", "churn")
    server.json("PATCH", "api/chat/settings", json={"instructions": "Be brief."})
    record(notebook, model, [call("load_skill", name="churn"), call("remember", line="One.")])
    elsewhere.json("PATCH", "api/chat/settings", json={"instructions": "Be long."})
    skill(elsewhere.folder / "home", "churn", body="Theirs.")
    shutil.copytree(notebook.here, elsewhere.root, dirs_exist_ok=True)
    copy = Notebook(elsewhere, notebook.path.name)
    assert difference(copy, model) == ""
    copy.close()
    assert followed(difference.view) == (
        "the text in Settings (not checked: it is its author's own), "
        "`../AGENTS.md` (not checked: it was above this server's root), "
        "the skill `churn` (not checked: it is its author's own)."
    )
    assert not (elsewhere.root / "AGENTS.md").exists()


def test_the_command_compares_files_above_its_own_root(notebook, model):
    file = write(notebook.team / "AGENTS.md", RULE)
    skill(notebook.team, "churn")
    notebook.path.write_text(notebook.path.read_text().replace(LATER, "pass"))
    record(notebook, model, [call("load_skill", name="churn"), call("remember", line="One.")])
    result = command("replay", notebook.path, "--approve", "auto")
    assert result.returncode == 0, result.stdout
    assert not (notebook.here / "AGENTS.md").exists()
    write(file, "Other.")
    result = command("replay", notebook.path, "--approve", "auto")
    assert (result.returncode, "`../AGENTS.md` has changed" in result.stdout) == (1, True)


@pytest.mark.parametrize("older", [True, False])
def test_a_file_that_the_run_could_not_have_read_is_not_new(notebook, model, older):
    """The record is from before instructions were read, or from a server with a narrower root."""
    record(notebook, model, [SUM])

    def change(saved):
        saved["view"]["head"]["task_id"] = "theirs"
        run = saved["view"]["runs"][0]
        run.pop("given") if older else run["given"][-1].update(size=1)

    notebook.change(change)
    write(notebook.team / "AGENTS.md", RULE)
    result = notebook.restart().submit()
    result[1].decide()
    assert runs(result[0].wait()) == [(True, "completed", "It is 7.")]
    assert followed(result[0].record) == ""


def test_a_replay_remembers_only_what_is_gone_and_can_be_undone(notebook, server, model):
    file = write(notebook.here / "AGENTS.md", RULE)
    record(notebook, model, [call("remember", line="One.")])
    write(file, RULE)
    for _ in range(2):
        cell, task = notebook.restart().run()
        assert runs(cell) == [(True, "completed", "It is 7.")]
        assert file.read_text() == f"{RULE}- One.\n"
    server.json("POST", f"{task.path}/undo", json={"turn": 1})
    assert file.read_text() == RULE
