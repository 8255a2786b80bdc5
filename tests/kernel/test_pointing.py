"""`@` in a prompt, with a real server and kernel."""

import json

import pytest
from support.notebook import Notebook, runs
from support.scripted import Gate, python, say
from support.server import until

FRAME = "import pandas as pd\ndf = pd.DataFrame({'price': [1, 2], 'unit cost': [3, 4]})"
COMPLETE = """
from IPython.core.completer import provisionalcompleter
def complete(text):
    with provisionalcompleter():
        found = get_ipython().Completer.completions(text, len(text))
        return [text[: one.start] + one.text for one in found if one.text.startswith("@")]
"""


@pytest.fixture(scope="module")
def folder(shared_server):
    root = shared_server.root
    (root / "our data").mkdir()
    (root / "our data/q1.csv").write_text("region,sales\n" + "North,3\n" * 500)
    (root / "our data/db.ini").write_text("host = db\npassword = Tr0ub4dor&3\n")
    (root / "our data/secrets.toml").write_text("motto = 'kept in a store'\n")
    (root / "our data/.notes").write_text("kept hidden\n")
    (root / "our data/blob.bin").write_bytes(b"\0\1\2")
    (root.parent / "outside.txt").write_text("kept outside\n")
    (root / "our data/link.txt").symlink_to(root.parent / "outside.txt")
    (root / ".agents/skills/weekly-report").mkdir(parents=True)
    (root / ".agents/skills/weekly-report/SKILL.md").touch()
    return root


@pytest.mark.parametrize(
    ("start", "typed", "offered"),
    [
        ("%xagent Sum ", "@df", ["@df"]),
        ("%xagent\u3000この", "@df.p", ["@df.price"]),
        ("%%xagent --mode flash\nFirst.\nSum ", "@df.", ["@df.price", '@df."unit cost"']),
        ("%xagent\nSum ", '@df."unit c', ['@df."unit cost"']),
        ("%xagent Read ", "@our", ['@"our data/']),
        ("%xagent Read ", '@"our data/q', ['@"our data/q1.csv"']),
        ("%xagent Use ", "@week", ["@weekly-report"]),
        ("%xagent Write to ana", "@df", []),
        ("x = 1\n", "@df", []),
    ],
)
def test_tab_completes_a_mention(kernel, folder, start, typed, offered):
    kernel.run(FRAME + COMPLETE)
    assert sorted(kernel.value(f"complete({start + typed!r})")) == sorted(
        start + o for o in offered
    )


@pytest.mark.parametrize("magic", ["%xagent\u3000", "%%xagent\u3000--mode flash\n", "%xagent\xa0"])
def test_any_space_may_follow_the_magic(model, kernel, magic):
    model.script(say("2"))
    kernel.run(f"{magic}salesを数えて")
    assert model.requests[0].last == "salesを数えて"


def test_a_file_is_described_only_as_read_file_would_show_it_unasked(model, kernel, folder):
    names = ["q1.csv", "db.ini", "secrets.toml", ".notes", "blob.bin", "link.txt", "absent", ""]
    prompt = " ".join(f'@"our data/{name}"' for name in names) + " @../outside.txt a@b.org @x[1]"
    model.script(say("Seen."))
    kernel.run(f"%xagent {prompt}")
    text = model.requests[0].text
    assert model.requests[0].last == prompt
    assert "The file our data/q1.csv has 4013 bytes. It begins:\nregion,sales\nNorth,3" in text
    assert text.count("North,3") == 19
    assert "password = [masked secret]" in text
    assert "The file our data/blob.bin has 3 bytes." in text
    assert "The folder our data/ has 5 entries. The first are:\nblob.bin" in text
    assert not [word for word in ("Tr0ub", "kept in", "kept hidden", "kept out") if word in text]


def test_a_message_that_steers_can_point_too(model, kernel, folder):
    kernel.run(FRAME)
    gate = Gate()
    model.script(python("1", gate), say("Done."), say("Done."))
    cell, task = kernel.agent("%xagent --approve auto Go.")
    until(lambda: model.requests)
    task.say('Use @df.price and @"our data/q1.csv"', "steer")
    gate.open()
    cell.wait()
    assert "price (int64): 2 distinct in 2 rows" in model.requests[1].text
    assert model.requests[-1].text.count("q1.csv has 4013 bytes") == 1


def test_the_card_is_given_suggestions_also_while_a_cell_runs(model, server, kernel, folder):
    def suggested(text):
        body = {"text": text, "refresh": True}
        found = server.json("POST", f"{task.path}/suggestions", json=body)["suggestions"]
        return [one["name"] for one in found]

    model.script(say("Hi."))
    cell, task = kernel.agent("%xagent Hi.")
    cell.wait()
    kernel.run(f"{FRAME}\nglobals().update({{f'v{{n}}': n for n in range(300)}})")
    until(lambda: suggested("@df.") == ["df.price", "df.unit cost"])
    busy = kernel.submit("import os, time\nwhile not os.path.exists('free'): time.sleep(0.02)")
    assert (suggested("@v0"), suggested("Sum @df.cost")) == (["v0"], ["df.unit cost"])
    (folder / "free").touch()
    busy.wait()
    assert suggested('@"our data/') == [f"our data/{n}" for n in ("blob.bin", "db.ini", "q1.csv")]
    assert suggested("@../") == suggested("@.agents/") == suggested('@"\0/') == []
    assert "v0" not in json.dumps(task.view())


def test_a_replay_checks_the_file_that_was_pointed_at_but_no_version(model, server):
    notebook = Notebook.create(server, "pointing", "%xagent What does @sales.csv hold?")
    model.script(say("Two regions."), say("One region."))
    notebook.restart().run()
    notebook.restart().kernel.run("pd.__version__ = '99.0'")
    assert runs(notebook.run()[0]) == [(True, "completed", "Two regions.")]
    notebook.restart().csv.write_text("region,sales\nN,3\n")
    assert runs(notebook.run()[0]) == [(False, "completed", "One region.")]
    notebook.close()
