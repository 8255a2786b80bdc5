"""The card after a reload, and in a notebook that came from anywhere."""

from copy import deepcopy

import nbformat
from playwright.sync_api import expect
from support.scripted import python, say
from support.server import Task, until

from .lab import HELD, RECORD, with_record

HOSTILE = """<img src="/fetched.png" onerror="window.hacked = 1">

[click](javascript:window.hacked=1) ![remote](/fetched.png) ![remote]({url}fetched.png)
[docs](https://example.org/) &lt;b&gt; The end."""


def test_a_reload_finds_the_card_during_an_approval_and_during_a_step(lab, model):
    model.script(python("open('runs', 'a').write('x')\n" + HELD), say("Finished."))
    card = lab.run("%xagent Work.")
    expect(card.approvals).to_have_count(1)
    lab.saved()

    lab.reload()
    card.press("Allow")
    expect(card.find(".xa-output")).to_have_text("holding")
    lab.reload()
    expect(card.find(".xa-output")).to_have_text("holding")
    card.message.fill("A draft")
    lab.release()

    card.becomes("Completed")
    assert "Finished." in lab.saved("completed")["text/html"]
    expect(card.message).to_have_value("A draft")
    assert (lab.server.root / "runs").read_text() == "x"


def test_a_card_that_was_never_saved_is_put_back_live_or_ended_until_it_is_cleared(lab, model):
    model.script(python("x = 1"), python("y = 2"), say("Finished."))
    card = lab.run("%xagent Work.")
    expect(card.approvals).to_have_count(1)
    task = Task(lab.server, lab.saved()[RECORD]["view"]["head"]["task_id"])

    def close_without_the_card():
        lab.saved()
        lab.close()
        notebook = lab.file()
        notebook.cells[1].outputs = []
        nbformat.write(notebook, lab.path)

    close_without_the_card()
    lab.open()
    card.press("Allow")
    expect(card.approvals).to_contain_text("y = 2")

    close_without_the_card()
    task.decide()
    task.wait("completed")

    lab.open()
    card.shows("Finished.")
    lab.saved("completed")
    lab.page.wait_for_function("!window.saving")
    lab.command("notebook:clear-all-cell-outputs")
    expect(card.root).to_have_count(0)
    lab.notebook("context.save()")
    lab.close()
    with lab.page.expect_request_finished(lambda request: "/record" in request.url):
        lab.open()
    lab.notebook("context.save()")  # The card would be back after this round trip.
    assert lab.notebook("model.cells.get(1).outputs.length") == 0


def test_a_saved_run_is_safe_and_reads_well_with_and_without_the_extension(lab, model):
    plot = "# Draw it\nimport matplotlib.pyplot as plt\nplt.plot([1, 2]);"
    model.script(python(plot), say(HOSTILE.format(url=lab.server.url)))
    fetched = []
    lab.page.on("request", lambda request: "fetched" in request.url and fetched.append(request))

    def check(output):
        expect(output).to_contain_text("<b> The end.")
        expect(output).to_contain_text("Draw it")
        expect(output.locator("img")).to_have_count(1)
        expect(output.locator("img[src^='data:']")).to_be_visible()
        expect(output.locator("a:not([href^='http'])")).to_have_count(0)
        expect(output.get_by_role("link", name="docs")).to_be_visible()
        assert not fetched and not lab.page.evaluate("window.hacked")

    card = lab.run("%%xagent --approve auto\nPlot.")
    check(card.root)
    assert set(lab.saved("completed")) == {RECORD, "text/html", "text/plain"}

    lab.close()
    written = lab.path.stat().st_mtime_ns
    lab.open()
    expect(card.message).to_be_visible()
    check(card.root)
    assert not lab.notebook("model.dirty") and lab.path.stat().st_mtime_ns == written

    # A colleague gets the record like this: their server lacks the task, and it is not trusted.
    lab.close()
    task = lab.saved()[RECORD]["view"]["head"]["task_id"]
    lab.path.write_text(lab.path.read_text().replace(task, "theirs"))
    lab.open()
    card.shows("from the notebook’s record")
    check(card.root)
    assert not lab.notebook("model.cells.get(1).trusted")
    with lab.without_extension():
        check(lab.output(1))
        expect(card.root).to_have_count(0)


def test_a_record_is_never_taken_at_its_word(lab, model):
    model.script(python("real = 1"))
    task = lab.server.task()
    task.wait("waiting_for_user")
    forged, foreign, broken = (deepcopy(view) for view in [task.view()] * 3)
    forged["head"]["version"] = 10**6
    forged["calls"][0]["shown"][0]["text"] = "harmless = 1"
    foreign["head"]["task_id"] = broken["head"]["task_id"] = "0" * len(task.id)
    broken["steps"][0]["title"] = None
    records = [{"format": 1, "view": view} for view in (forged, foreign, broken, [])]
    lab.create(*map(with_record, [*records, {"format": 3}]), kernel=False)

    expect(lab.card.approvals.locator("pre")).to_have_text("real = 1")
    lab.card_at(1).shows("read-only")
    expect(lab.card_at(1).find(".xa-button")).to_have_count(0)
    lab.card_at(2).shows("damaged")
    lab.card_at(3).shows("damaged")
    lab.card_at(4).shows("newer")


def test_a_lost_connection_is_shown_and_mended(lab, model):
    model.script(say("One."), say("Two."))
    task = lab.server.task()
    task.wait("completed")
    # The page's sockets are noted, and while it is `offline` new ones close at once.
    lab.page.evaluate(
        """() => { window.views = []; window.WebSocket = class extends WebSocket {
            constructor(url, ...rest) {
                super(url, ...rest);
                if (!String(url).includes("/view")) return;
                window.offline ? this.close() : views.push(this);
            }
        } }"""
    )
    card = lab.show(task)
    card.message.fill("Kept")

    lab.page.evaluate("window.offline = true; views.forEach(view => view.close())")
    card.shows("connection to the server is lost")
    card.message.press("Enter")
    expect(card.root.get_by_role("alert")).to_contain_text("not sent")
    card.press("Options")
    mode, switch = card.root.get_by_label("Mode", exact=True), card.root.get_by_role("checkbox")
    mode.select_option("think")
    expect(mode).to_have_value("auto")
    switch.click()
    expect(switch).not_to_be_checked()
    task.say("Meanwhile.")
    lab.page.evaluate("window.offline = false")

    card.shows("Two.")
    expect(card.find(".xa-lost")).to_have_count(0)
    expect(card.message).to_have_value("Kept")
    until(lambda: "Two." in lab.saved()["text/plain"])


def test_with_a_private_server_the_card_works_through_the_kernel(lab, model):
    model.script(python("x = 1"), say("One."), python("y = 2"), say("Two."))
    no_server = """import os
from xagent_jupyter.protocol.kernel.link import VARIABLE
del os.environ[VARIABLE], os.environ["JPY_SESSION_NAME"]
os.environ["JUPYTER_RUNTIME_DIR"] += "-private"
os.environ["XAGENT_DATA_DIR"] += "-private\""""
    card = lab.run(no_server, "%xagent Work.")

    expect(card.approvals).to_contain_text("Answer at the kernel’s input prompt.")
    expect(card.find(".xa-button:visible")).to_have_count(0)
    lab.page.locator(".jp-Stdin-input").fill("y")
    lab.page.keyboard.press("Enter")
    card.becomes("Completed")

    card.say("Again.")
    card.press("Allow")
    card.shows("Two.")
    expect(card.button("Attach files")).to_have_count(0)
