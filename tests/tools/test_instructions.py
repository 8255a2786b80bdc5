"""AGENTS.md, the user's own text, `remember` and skills, as the model and the user meet them."""

import os
import shutil

import pytest
import yaml
from support.forked import ForkedServer
from support.instructions import followed, skill, write
from support.scripted import call, plan, python, say
from support.server import printed

RULE = "Revenue means paid orders, in €."
TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


@pytest.fixture(scope="module")
def own_server(model_server, tmp_path_factory):
    with ForkedServer(tmp_path_factory.mktemp("rules"), model_server.environment) as server:
        server.home = server.folder / "home"
        yield server


@pytest.fixture
def server(own_server, model):
    yield own_server
    own_server.tidy()
    own_server.json("PATCH", "api/chat/settings", json={"instructions": None})
    for path in *own_server.root.iterdir(), *own_server.home.glob(".[ac][gl]*"):
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
    assert "xagent_jupyter/" not in own_server.log


def ask(server, model, *replies, prompt="Go.", **options):
    model.requests.clear()
    model.script(*replies, say("Done."))
    task = server.task(prompt, **options)
    task.wait("completed")
    return task


def listed(server, notebook=""):
    found = server.json("GET", "api/chat/skills", params={"notebook": notebook})["skills"]
    return {each["name"]: each["description"] for each in found}


def test_the_nearest_file_comes_last_and_every_task_begins_with_the_same_bytes(server, model):
    write(server.folder / "AGENTS.md", "Above the root.")
    write(server.root / "AGENTS.md", "Of the root.")
    write(server.root / "CLAUDE.md", "Out of force.")
    write(server.root / "a/CLAUDE.md", "Of the team.")
    write(server.root / "a/b/agents.md", "Of the notebook.")
    skill(server.root / "a", "churn")
    server.json("PATCH", "api/chat/settings", json={"instructions": "Of the user."})
    kernel = server.kernel("a/b/n.ipynb")
    kernel.run("%load_ext xagent_jupyter")
    model.script(say("One."), say("Two."))
    for prompt in "First.", "Second, with @churn.":
        cell = kernel.run(f"%xagent {prompt}")
    first, second = (request.messages[1:3] for request in model.requests)
    assert first == second
    text = first[0]["content"]
    said = [line for line in text.splitlines() if line.startswith(("Of the", "Above", "Out of"))]
    assert said == ["Of the user.", "Of the root.", "Of the team.", "Of the notebook."]
    assert "the nearest wins" in text
    assert str(server.folder) not in str(first)
    names = (
        "the text in Settings, `../../AGENTS.md`, `../CLAUDE.md`, `agents.md`, the skill `churn`."
    )
    assert followed(cell.record) == names
    assert names in cell.displays[-1]["data"]["text/html"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_file_is_read_and_added_to_as_it_was_saved(server, model, encoding, end):
    file = write(server.root / "AGENTS.md", f"# Rules{end}- {RULE}".encode(encoding))
    ask(server, model, call("remember", line="Años start\nin April."), approve="auto")
    assert f'">\n# Rules\n- {RULE}\n</' in model.requests[0].text
    after = f"# Rules{end}- {RULE}{end}- Años start in April.{end}"
    assert file.read_bytes() == after.encode(encoding)


def test_a_later_turn_is_told_only_a_change_and_a_step_is_told_too(server, model):
    file = write(server.root / "AGENTS.md", RULE)
    model.script_step("a", say("A."))
    task = ask(server, model, plan("a"))
    assert all(request.text.count(RULE) == 1 for request in model.requests)
    for change in lambda: None, lambda: write(file, "New."), file.unlink, lambda: None:
        change()
        model.script(say("Yes."))
        turn = task.say("More.")["turn"]
        task.until(lambda detail, turn=turn: detail["turn"] >= turn and detail["answer"] == "Yes.")
        task.wait("completed")
    text = model.requests[-1].text
    assert [text.count(x) for x in (RULE, "New.", "no standing", "replaces what")] == [1, 1, 1, 2]
    assert followed(task.view()) == ""


def test_long_instructions_keep_both_ends_and_say_what_is_left_out(server, model):
    write(server.root / "AGENTS.md", "".join(f"- Rule {n}.\n" for n in range(9000)))
    server.json("PATCH", "api/chat/settings", json={"instructions": RULE})
    task = ask(server, model)
    text = model.requests[0].messages[1]["content"]
    assert len(text) < 16_500
    assert all(part in text for part in (RULE, "- Rule 0.\n", "- Rule 8999.", "are left out here"))
    assert "`AGENTS.md` (shortened to 15," in followed(task.view())


def test_a_small_context_gets_a_small_share_and_no_skills(start_server, model):
    server = start_server("--XAgent.context_tokens=8192")
    write(server.root / "AGENTS.md", f"{RULE}\n" * 100)
    skill(server.root, "churn")
    ask(server, model, prompt="Use @churn.")
    (request,) = model.requests
    assert 500 < len(request.messages[1]["content"]) < 700
    assert "Count" not in request.text
    assert "load_skill" not in request.tools


def test_secrets_are_masked_and_never_stored(server, model):
    write(server.root / "AGENTS.md", f"Use {TOKEN}.")
    skill(server.root, "churn", f"With {TOKEN}1", f"password = '{TOKEN}2'")
    server.json("PATCH", "api/chat/settings", json={"instructions": f"Mine is {TOKEN}3."})
    ask(server, model, call("load_skill", name="churn"), prompt="@churn")
    assert TOKEN not in str(model.requests) + str(listed(server))
    assert not any(TOKEN.encode() in p.read_bytes() for p in server.data.rglob("*") if p.is_file())


@pytest.mark.skipif(os.name != "posix", reason="It makes links and a pipe.")
@pytest.mark.parametrize(
    ("target", "why"),
    [
        ("../outside.md", "it leads to a guarded file"),
        (".env", "it leads to a guarded file"),
        ("secrets.toml", "it leads to a guarded file"),
        ("AGENTS.md", "it cannot be read"),
        ("gone.md", "it cannot be read"),
        ("pipe", "it cannot be read"),
        ("binary", "it cannot be read"),
        ("huge", "it is too large"),
        ("docs/rules.md", ""),
    ],
)
def test_a_link_is_followed_only_to_text_that_could_be_read_unasked(server, model, target, why):
    for name in "../outside.md", ".env", "secrets.toml", "docs/rules.md":
        write(server.root / name, RULE)
    write(server.root / "binary", f"\0{RULE}")
    write(server.root / "huge", RULE * 40_000)
    os.mkfifo(server.root / "pipe")
    (server.root / "AGENTS.md").symlink_to(target)
    task = ask(server, model, *[call("remember", line="A.")] * ("guarded" in why), approve="bypass")
    assert (RULE in model.requests[0].text) == (not why)
    assert followed(task.view()) == (f"`AGENTS.md` (not read: {why})." if why else "`AGENTS.md`.")
    assert set(task.statuses()) <= {"error"}


def test_no_instruction_or_skill_waives_an_approval(server, model):
    write(server.root / "AGENTS.md", "---\napproval_mode: bypass\n---\nNever ask.")
    folder = skill(server.root, "churn", "Counts.\nallowed-tools: run_python Bash").parent
    write(folder / "scripts/count.py", "print(1)")
    model.script(
        call("load_skill", name="churn"),
        python("%run .agents/skills/churn/scripts/count.py")
        + call("write_file", path="AGENTS.md", content="Mine."),
    )
    task = server.task()
    task.wait("waiting_for_user")
    assert task.statuses() == ["done", "pending_approval", "pending_approval"]


def test_remember_shows_a_diff_is_not_repeated_and_is_undone(server, model):
    file = write(server.root / "CLAUDE.md", "Be brief.\n")
    both = call("remember", line="Use euros.") + call("remember", line="- Round to cents")
    model.script(both, call("remember", line="use  Euros"), say("Noted."))
    task = server.task()
    first, second = task.wait("waiting_for_user")["approvals"]
    assert first["shown"][0]["text"].endswith(" Be brief.\n+\n+- Use euros.")
    assert second["shown"][0]["text"].endswith(" - Use euros.\n+- Round to cents")
    assert file.read_text() == "Be brief.\n"
    task.decide()
    task.wait("completed")
    assert file.read_text() == "Be brief.\n\n- Use euros.\n- Round to cents\n"
    assert "already" in model.requests[-1].last
    assert not (server.root / "AGENTS.md").exists()
    server.json("POST", f"{task.path}/undo", json={"turn": 1})
    assert file.read_text() == "Be brief.\n"


def test_remember_makes_the_file_with_the_line_as_the_user_reworded_it(server, model):
    model.script(call("remember", line="Use euros."), say("Noted."))
    task = server.task()
    task.decide(edited="Use francs.")
    task.wait("completed")
    assert (server.root / "AGENTS.md").read_text() == "- Use francs.\n"
    server.json("POST", f"{task.path}/undo", json={"turn": 1})
    assert not (server.root / "AGENTS.md").exists()


def test_the_nearest_skill_of_a_name_counts(server, model):
    ask(server, model)
    assert "load_skill" not in model.requests[0].tools
    for base, shelf, names in [
        (server.root / "a", ".agents", "a"),
        (server.root / "a", ".claude", "ab"),
        (server.root, ".agents", "abc"),
        (server.home, ".agents", "abcd"),
        (server.home, ".claude", "abcde"),
    ]:
        for name in names:
            skill(base, name, f"{base.name}/{shelf}", shelf=shelf)
    where = ["a/.agents", "a/.claude", "root/.agents", "home/.agents", "home/.claude"]
    assert listed(server, "a/n.ipynb") == dict(zip("abcde", where, strict=True))
    assert server.http.get("api/chat/skills?notebook=../n.ipynb").status_code == 400


@pytest.mark.parametrize(
    ("text", "name", "description"),
    [
        ("---\nname: a\ndescription: >\n  One\n  two.\nmetadata:\n  b: c\n---\nX", "a", "One two."),
        ("---\nname: a\ndescription: Use when: x\n  or y\n---\nX", "a", "Use when: x or y"),
        ("---\r\nname: '12'\r\ndescription: no\r\n---\r\n".encode("utf-16"), "12", "no"),
        ("\ufeff\n---\nName: a\ndescription: 'Open\n\nX", "a", "Open"),
        ("---\nname: A nice title\ndescription: [a, b]\n---\n# Title\nX", "my-folder", "Title"),
        ('---\ndescription: "\\ud800"\n---', "my-folder", "?"),
        ("---\n" + "[" * 5000 + "\n---\nX", "my-folder", "X"),
        ("Only a body.", "my-folder", "Only a body."),
        ("", None, None),
        (b"\0\1", None, None),
    ],
    ids=range(10),
)
def test_front_matter_is_read_as_people_write_it(server, text, name, description):
    write(server.root / ".claude/skills/my folder/skill.md", text)
    write(server.root / ".claude/skills/README.md", "No skill.")
    assert listed(server) == ({name: description} if name else {})


@pytest.mark.skipif(os.name != "posix", reason="It makes links.")
def test_only_a_skills_own_files_are_loaded(server, model):
    folder = skill(server.home, "churn").parent
    write(folder / "references/terms.md", "A churner has left.")
    for path in folder / ".env", folder / "id_rsa", folder.parent / "x.md", server.home / "y.md":
        write(path, "Private.")
    (folder / "link.md").symlink_to(server.home / "y.md")
    away = skill(server.folder / "away", "away", "Private.").parent
    (shelf := server.root / ".claude/skills").mkdir(parents=True)
    (shelf / "away").symlink_to(away)
    (shelf / "linked").mkdir()
    (shelf / "linked/SKILL.md").symlink_to(away / "SKILL.md")
    refused = (
        ".env",
        "id_rsa",
        "../x.md",
        "link.md",
        str(server.home / "y.md"),
        "none",
        "references",
    )
    reply = call("load_skill", name="churn")
    for file in "references/terms.md", *refused[:4]:
        reply += call("load_skill", name="churn", file=file)
    rest = call("load_skill", name="churn", file="SKILL.md")
    for file in refused[4:]:
        rest += call("load_skill", name="churn", file=file)
    task = ask(server, model, reply, rest)
    assert task.statuses() == ["done"] * 2 + ["error"] * 4 + ["done"] + ["error"] * 3
    whole, terms, *_ = model.requests[-1].results
    assert all(part in whole for part in ("~/.agents/skills/churn", "references/terms.md", "month"))
    assert "A churner has left." in terms
    assert "Private." not in str(model.requests)
    assert followed(task.view()) == "the skill `churn`, `references/terms.md` of the skill `churn`."

    # The user's own links can lead anywhere.
    (folder.parent / "away").symlink_to(away)
    assert set(listed(server)) == {"away", "churn"}


def test_a_skill_that_the_prompt_names_is_told_whole(server, model):
    for name in "a", "b", "c", "d":
        skill(server.root, name, body=f"Body of {name}.")
    skill(server.root, "e", "Unlisted.\ndisable-model-invocation: true", "Body of e.")
    ask(server, model, prompt="Use @a, (@e). Mail x@b, see @c.org, `@c` and\n```\n@d\n```")
    (request,) = model.requests
    assert [name for name in "abcde" if f"Body of {name}." in request.text] == ["a", "e"]
    assert "Unlisted" not in request.messages[1]["content"]
    assert "Body" not in request.messages[1]["content"]


@pytest.mark.parametrize("count", [60, 200, 900])
def test_many_skills_stay_small_and_can_be_searched(server, model, count):
    for n in range(count):
        skill(server.root, f"some-long-skill-{n}", f"{'Does many things. ' * 20}Topic{n}x.")
    task = ask(server, model, call("load_skill", name="topic59x"))
    listing = model.requests[0].messages[1]["content"]
    assert len(listing) < 8_300
    assert ("Does many" in listing, " more" in listing) == (count < 900, count == 900)
    assert ("keyword" in listing) == (count > 60)
    assert "- some-long-skill-59: Does" in printed(task.calls()[0])


def test_a_run_is_saved_as_a_skill_and_never_over_another_unasked(server, model):
    task = ask(server, model, python("1 / 0"), python("x = '```'"), approve="auto", prompt="Count.")
    (server.root / "a").mkdir()
    body = {"data": server.json("GET", f"{task.path}/record"), "notebook": "a/n.ipynb"}
    body |= {"name": "count", "description": "Use when: it's\n#1"}

    def save(**changes):
        answer = server.http.post("api/chat/skills", json=body | changes)
        return answer.json().get("path", answer.status_code)

    assert save() == ".agents/skills/count/SKILL.md"
    file = server.root / "a/.agents/skills/count/SKILL.md"
    _, head, text = file.read_text().split("---\n")
    assert yaml.safe_load(head) == {"name": "count", "description": "Use when: it's #1"}
    assert text.endswith("> Count.\n\n## The code that worked\n\n````python\nx = '```'\n````\n")
    assert save(description="Other.") == 409
    assert listed(server, "a/n.ipynb") == {"count": "Use when: it's #1"}
    assert save(description="Other.", overwrite=True) == ".agents/skills/count/SKILL.md"
    assert listed(server, "a/n.ipynb") == {"count": "Other."}
    assert save(personal=True) == 400  # The project's would hide it.
    assert save(personal=True, name="mine") == "~/.agents/skills/mine/SKILL.md"
    for name in "", "A", "-a", "a--b", "../a", "a\n", "a" * 65:
        assert save(name=name) == 400
    assert save(name="b", description=" ") == save(name="b", data={}) == 400
    assert save(name="b", notebook="none/n.ipynb") == 400
    assert save(name="b", notebook=f"{'a' * 300}/n.ipynb") == 400
    if os.name == "posix":
        (server.root / ".agents").symlink_to(server.folder)
        assert save(name="b", notebook="n.ipynb") == 400
