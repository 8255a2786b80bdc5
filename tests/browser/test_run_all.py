"""What Run All leaves of a notebook's records, on the page and in the file."""

import pytest
from playwright.sync_api import expect
from support.scripted import python, say
from support.server import until

from .lab import HELD, RECORD
from .test_card_sharing import AUTO, receive, records

GATE = f"import os\nassert not os.path.exists('fail')\nif os.path.exists('hold'): exec({HELD!r})"


def answers(lab):
    return [view["runs"][-1]["answer"] for view in records(lab)]


def idle(lab):
    until(
        lambda: lab.notebook("model.sharedModel.cells.every((c) => c.executionState != 'running')")
    )


def save(lab):
    idle(lab)
    lab.notebook("context.save()")


@pytest.fixture
def flag(lab):
    yield lambda name: (lab.server.root / name).touch()
    for name in "fail", "hold":
        (lab.server.root / name).unlink(missing_ok=True)


@pytest.fixture
def recorded(lab, model):
    model.script(python("a = 1"), say("One."), python("b = 2"), say("Two."))
    lab.run(GATE, AUTO + "First.", AUTO + "Second.")
    until(lambda: answers(lab) == ["One.", "Two."])
    save(lab)
    model.requests.clear()


@pytest.mark.parametrize("cause", ["error", "interrupt", "restart", "reload"])
def test_cells_that_never_get_to_run_keep_their_records(lab, model, recorded, flag, cause):
    before = records(lab)
    flag("fail" if cause == "error" else "hold")
    lab.restart_and_run_all()
    expect(lab.output(1)).to_contain_text("AssertionError" if cause == "error" else "holding")
    lab.card_at(1).shows("Two.")
    if cause == "reload":
        lab.notebook("context.save()")
        lab.reload()
        until(lambda: lab.notebook("sessionContext.session?.kernel?.id"))
    if cause != "error":
        action = "restartKernel()" if cause == "restart" else "session.kernel.interrupt()"
        lab.notebook(f"sessionContext.{action}")
    until(lambda: lab.server.json("GET", "api/kernels")[0]["execution_state"] != "busy")
    lab.notebook("context.save()")
    expect(lab.page.locator(".xa-card .xa-status")).to_have_text(["Completed"] * 2)
    assert (records(lab), model.requests) == (before, [])

    lab.command("notebook:clear-all-cell-outputs")
    expect(lab.page.locator(".xa-card")).to_have_count(0)
    lab.notebook("context.save()")
    lab.reload()
    until(lambda: lab.notebook("sessionContext.session?.kernel?.connectionStatus") == "connected")
    assert (records(lab), lab.page.locator(".xa-card").count()) == ([], 0)


def test_a_queued_cell_gives_its_card_up_when_it_runs_or_is_cleared(lab, recorded, flag):
    flag("hold")
    lab.restart_and_run_all()
    expect(lab.output(1)).to_contain_text("holding")
    expect(lab.page.locator(".xa-card")).to_have_count(2)
    lab.notebook("content.activeCellIndex = 3")
    lab.notebook("content.deselectAll()")
    lab.command("notebook:clear-cell-output")
    expect(lab.page.locator(".xa-card")).to_have_count(1)
    lab.notebook("context.save()")
    assert answers(lab) == ["One."]
    lab.release()
    lab.card.becomes("Replayed")
    save(lab)
    assert len(lab.file().cells[2].outputs) == 1


def test_a_cell_that_fails_before_its_run_starts_keeps_its_record(lab, recorded):
    before = records(lab)
    lab.notebook("sessionContext.restartKernel()")
    lab.notebook("content.activeCellIndex = 2")
    lab.command("notebook:run-cell")
    expect(lab.output(2)).to_contain_text("not found")  # The magic has not been loaded.
    save(lab)
    assert records(lab) == before

    lab.notebook("model.sharedModel.getCell(2).setSource('oops')")
    lab.command("notebook:run-cell")
    expect(lab.output(2)).to_contain_text("NameError")
    save(lab)
    assert records(lab) == before[1:]


def test_a_replay_is_shown_only_in_the_kernel_where_it_ran(lab, recorded):
    lab.restart_and_run_all()
    lab.card_at(1).becomes("Replayed")
    save(lab)
    lab.reload()
    lab.card.becomes("Replayed")
    expect(lab.card.button("Undo…")).to_be_visible()
    lab.close()
    lab.page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
    with lab.page.expect_response("**/record?*"):
        lab.open()
    until(lambda: lab.notebook("sessionContext.session?.kernel?.connectionStatus") == "connected")
    expect(lab.page.locator(".xa-card .xa-status")).to_have_text(["Completed"] * 2)


def test_an_agent_cell_that_ends_in_an_error_leaves_the_next_its_record(lab, recorded):
    receive(lab)
    before = lab.file().cells[3].outputs
    lab.run_all().press("Deny")
    expect(lab.output(2)).to_contain_text("AgentError")
    lab.card_at(1).shows("Two.")
    save(lab)
    assert lab.file().cells[3].outputs == before
    assert "previous" in lab.file().cells[2].outputs[0].data[RECORD]
    assert not lab.notebook("model.cells.get(3).trusted")


@pytest.mark.parametrize("origin", ["here", "elsewhere"])
def test_a_replayed_notebook_is_saved_unchanged_and_its_cards_stay_the_replays(lab, model, origin):
    model.script(python("a = 1"), say("One."), python("b = 2"), say("Two."))
    lab.run(AUTO + "First.", AUTO + "--continue Second.")
    until(lambda: answers(lab) == ["One.", "Two."])
    save(lab)
    if origin == "elsewhere":
        task = records(lab)[0]["head"]["task_id"]
        lab.close()
        lab.path.write_text(lab.path.read_text().replace(task, "theirs"))
        lab.open()
        until(lambda: lab.notebook("sessionContext.session?.kernel?.id"))
    before, statuses = lab.path.read_bytes(), lab.page.locator(".xa-card .xa-status")

    lab.restart_and_run_all()
    if origin == "elsewhere":
        for index in 0, 1:
            lab.card_at(index).press("Allow")
    expect(statuses).to_have_text(["Continued", "Replayed"])
    save(lab)
    assert (lab.path.read_text(), lab.notebook("model.dirty")) == (before.decode(), False)

    lab.reload()
    expect(statuses).to_have_text(["Continued", "Replayed"])
    assert not lab.notebook("model.dirty")
    save(lab)
    assert lab.path.read_bytes() == before
    expect(lab.page.locator(".jp-Dialog")).to_have_count(0)

    model.script(say("Three."))
    lab.card_at(1).say("And?")
    until(lambda: answers(lab) == ["One.", "Three."])
    assert [run["replayed"] for run in records(lab)[1]["runs"]] == [True, False]


def test_keep_the_code_adds_each_cell_once(lab, model):
    model.script(python("n = 1"), python("n += 1"), python("n += 1"), say("Three."))
    card = lab.run(AUTO + "Count.", "print(n)")
    card.press("Keep the code")
    card.shows("Added 3 cells below.")
    lab.type_in(2, "0")
    save(lab)
    lab.reload()
    card.press("Keep the code")
    card.shows("The code is already in the notebook.")

    model.script(python("m = n"), say("Copied."))
    card.say("Copy it.")
    card.shows("Copied.")
    card.press("Keep the code")
    card.shows("Added 1 cell below.")
    assert lab.sources()[2:] == ["n = 10", "n += 1", "n += 1", "m = n", "print(n)"]
