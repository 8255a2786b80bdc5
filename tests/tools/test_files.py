import os
import re
import zipfile
from datetime import datetime
from uuid import uuid4

import nbformat
import openpyxl
import pandas
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from PIL import Image
from support.scripted import KEY, call, say

from xagent_jupyter.protocol.secrets import MASK, Masker
from xagent_jupyter.tools import ToolError
from xagent_jupyter.tools.files import readers
from xagent_jupyter.tools.files.diffs import unified_diff
from xagent_jupyter.tools.files.editing import edit
from xagent_jupyter.tools.files.searching import search
from xagent_jupyter.tools.places import Places


@pytest.fixture
def here(server):
    """A new folder under the root."""
    (folder := server.root / uuid4().hex[:8]).mkdir()
    return folder


@pytest.fixture
def use(model, server):
    """Makes a call with Auto-approve on, and returns what the model is told."""

    def use(tool, **arguments):
        model.script(call(tool, **{k: v if k == "line" else str(v) for k, v in arguments.items()}))
        model.script(say("Done."))
        use.task = server.task(approve="auto")
        use.task.wait("completed")
        return model.requests[-1].results[0]

    return use


def edited(data, old, new):
    return edit(data, old, new, Masker(), lambda secret: False).data


def changed_lines(approval):
    return re.findall(r"^[-+](?![-+]{2} ).*", approval["shown"][0]["text"], re.M)


def test_relative_paths_start_at_the_notebooks_folder(model, server, here):
    kernel = server.kernel(f"{here.name}/n.ipynb")
    model.script(call("write_file", path="out/a.txt", content="é\n"), say("Done."))
    task = server.task(kernel_id=kernel.id, approve="auto")
    assert task.wait("completed")["runs"][0]["summary"]["files"] == ["out/a.txt"]
    assert (here / "out" / "a.txt").read_bytes() == "é\n".encode()
    (listed,) = server.json("GET", f"api/chat/workspace/{task.id}/output")["files"]
    assert (listed["name"], server.http.get(listed["url"]).text) == ("a.txt", "é\n")
    kernel.close()


def test_pages_add_up_to_the_file(use, here):
    lines = [f"line {n} " + "x" * (n % 50) for n in range(1200)]
    (here / "long.txt").write_text("\n".join(lines))
    read, line = [], 1
    while line:
        page = use("read_file", path=here / "long.txt", line=line)
        text, _, rest = page.partition("\n[Lines ")
        read += text.split("\n")
        line = rest and int(re.search(r"line=(\d+)", rest)[1])
    assert read == lines
    assert use("read_file", path=here / "long.txt", line=1201) == "The file ends before line 1201."


@pytest.mark.parametrize(
    ("data", "told"),
    [
        ("a;é\r\n1;2\r\n".encode("utf-8-sig"), "a;é\n1;2"),
        ("a;é\r1;2".encode("utf-16"), "a;é\n1;2"),
        ("a;é\n".encode("cp1252"), "a;\\xe9"),
        (b"", "(an empty file)"),
        (b"\0\1\2", "f.csv is a binary file. Use run_python for it."),
        (b"x" * 10**6 + b"\ny", "x" * 2001 + " [… 997,999 more characters on this line]\ny"),
        (b"x" * 2002, "x" * 2001 + " [… 1 more characters on this line]"),
    ],
    ids=range(7),
)
def test_text_is_read_however_it_was_saved(use, here, data, told):
    (here / "f.csv").write_bytes(data)
    assert use("read_file", path=here / "f.csv") == told


def test_tables_notebooks_and_images_are_read(model, use, here):
    book = openpyxl.Workbook()
    for row in ["day", "note"], [datetime(2026, 1, 2), "a, b"]:
        book.active.append(row)
    book.save(here / "t.XLSX")
    assert use("read_file", path=here / "t.XLSX") == '## Sheet Sheet\nday,note\n2026-01-02,"a, b"'
    pandas.DataFrame({"a": [1, 2]}).to_parquet(here / "t.parquet")
    assert use("read_file", path=here / "t.parquet") == "## 2 rows\na\n1\n2"

    cell = nbformat.v4.new_code_cell(
        "1 + 1\n2", outputs=[nbformat.v4.new_output("stream", text="2")]
    )
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), here / "n.ipynb")
    assert use("read_file", path=here / "n.ipynb") == "## Cell 1 (code)\n1 + 1\n2\nOutput:\n2"

    Image.new("RGB", (4, 4)).save(here / "really-jpeg.png", "JPEG")
    assert use("read_file", path=here / "really-jpeg.png") == "[image really-jpeg.png]"
    assert "data:image/jpeg;base64," in str(model.requests[-1].messages)


def test_nothing_in_a_sheet_is_lost_in_silence(tmp_path):
    book = openpyxl.Workbook()
    for row in ["two\nlines", 1], ["=B1*2", '=""'], ["x" * 2005]:
        book.active.append(row)
    book.save(tmp_path / "whole")
    with (
        zipfile.ZipFile(tmp_path / "whole") as old,
        zipfile.ZipFile(tmp_path / "t.xlsx", "w") as new,
    ):
        for name in old.namelist():
            # A size that is too small, and a formula whose saved result is an empty text.
            data = old.read(name).replace(b'ref="A1:B3"', b'ref="A1"')
            new.writestr(name, data.replace(b'<c r="B2">', b'<c r="B2" t="str">'))
    long = "x" * 2000 + " [… 5 more characters on this line]"
    page, _ = readers.read(tmp_path / "t.xlsx", 2, 9999, str)
    assert page.text == f'"two\nlines",1\n=B1*2,\n{long}'


@pytest.mark.parametrize("name", ["a.xlsx", "a.ipynb", "a.png", "pipe", "missing", "."])
def test_what_cannot_be_read_gets_a_message_that_names_it(use, here, name):
    for junk in "a.xlsx", "a.ipynb", "a.png":
        (here / junk).write_text("junk")
    os.mkfifo(here / "pipe")
    assert (here / name).name in use("read_file", path=here / name)
    assert use.task.statuses() == ["error"]


def test_listing_and_searching_keep_out_of_guarded_places(use, here, tmp_path):
    for name in "b.PY", "sub/a.py", ".env", ".git/config", "sub/jupyter_server_config.py":
        (here / name).parent.mkdir(exist_ok=True)
        (here / name).write_text("one\nThe Needle\n")
    (here / "wide.txt").write_text("needle", encoding="utf-16")
    (tmp_path / "outside.py").write_text("needle")
    (here / "link.py").symlink_to(tmp_path / "outside.py")
    (here / "linked").symlink_to(tmp_path)
    (here / "loop").symlink_to("loop")

    found = use("search_files", text="NEEDLE", path=here).replace(f"{here.name}/", "")
    assert found == "b.PY:2: The Needle\nwide.txt:1: needle\nsub/a.py:2: The Needle"
    assert use("search_files", glob="**/*.py", path=here).count("\n") == 1
    assert use("search_files", text="nothing", path=here) == "No matches."
    assert "on one line" in use("search_files", text="one\nThe", path=here)
    listing = use("list_files", path=here).splitlines()
    assert listing[0] == "b.PY 15"
    assert listing[-4:] == ["loop", "sub/", "wide.txt 14", "[2 hidden.]"]


def found(folder, text="", glob="*", settings=()):
    places = Places(folder, folder, folder / "workspace", settings=settings)
    files, _ = search(folder, text, glob, places, Masker([KEY]).mask)
    lines = [places.label(path) + hit for path, hits in files.items() for hit in hits]
    return lines or ["No matches."]


@pytest.mark.parametrize(
    ("glob", "names"),
    [
        ("*.{PY,md}", "a.py b.md src/c.py src/lib/d.py"),
        ("src/**/*.py", "src/c.py src/lib/d.py"),
        ("**/lib/*.py", "src/lib/d.py"),
        ("./src/c.*", "src/c.py"),
        ("{e}.txt", "{e}.txt"),
    ],
)
def test_a_glob_means_what_it_does_in_other_tools(tmp_path, glob, names):
    (tmp_path / "src/lib").mkdir(parents=True)
    for name in "a.py", "b.md", "src/c.py", "src/lib/d.py", "{e}.txt":
        (tmp_path / name).touch()
    assert found(tmp_path, glob=glob) == names.split()


def test_a_search_counts_the_lines_of_a_large_file(tmp_path):
    (tmp_path / "f").write_bytes(b"x" * 5 * 2**20 + b"\r\nrow\r\nrow" * 10**5 + b"\nNeedle")
    assert found(tmp_path, "needle") == ["f:200002: Needle"]


def test_an_accent_is_found_however_it_was_saved(tmp_path):
    (tmp_path / "Ko\u0308ln").write_text("Ko\u0308ln")
    assert found(tmp_path, "köln", "köl*") == ["Ko\u0308ln:1: Ko\u0308ln"]


def test_settings_are_guarded_in_any_letter_case(tmp_path):
    (tmp_path / "library").mkdir()
    for name in "library/token", "hosts", "notes":
        (tmp_path / name).touch()
    settings = tmp_path / "Library", tmp_path / "hosts"
    assert found(tmp_path, settings=settings) == ["notes"]
    places = Places(tmp_path, tmp_path, tmp_path / "workspace", settings=settings)
    assert places.is_guarded(tmp_path / "library/token")


def test_no_cut_or_search_gives_away_part_of_a_secret(tmp_path):
    (tmp_path / "f").write_text(f"{KEY} {'x' * 85} needle")
    assert found(tmp_path, "needle") == [f"f:1: {MASK[2:]} {'x' * 85} needle"]
    assert found(tmp_path, KEY[:12]) == ["No matches."]
    output = nbformat.v4.new_output("stream", text="x" * 600 + KEY + "x" * 290)
    cell = nbformat.v4.new_code_cell(outputs=[output])
    assert KEY[-10:] not in readers.cell_texts([readers.cells.read(1, cell)], Masker([KEY]).mask)[0]


@pytest.mark.parametrize(
    ("tool", "path"),
    [
        ("read_file", ".env"),
        ("read_file", "{here}/../../server.log"),
        ("read_file", "{here}/to-hidden"),
        ("read_file", "~/.ssh/id_ed25519"),
        ("list_files", "{here}/to-outside"),
        ("list_files", "{root}-beside"),
        ("search_files", ".git"),
        ("read_file", "{data}/events.sqlite"),
        ("write_file", "{here}/.git/hooks/pre-commit"),
        ("write_file", "{here}/to-outside/new"),
    ],
)
def test_a_guarded_path_asks_even_with_auto_approve(model, server, here, tmp_path, tool, path):
    (here / "to-hidden").symlink_to(here / ".secret")
    (here / "to-outside").symlink_to(tmp_path)
    path = path.format(here=here, root=server.root, data=server.data)
    model.script(call(tool, path=path, **{"content": "x"} if tool == "write_file" else {}))
    (approval,) = server.task(approve="auto").wait("waiting_for_user")["approvals"]
    assert approval["guarded"][0] in str(approval["shown"])


@pytest.mark.parametrize("guess", ["A=1", "A=2"])
def test_an_edit_tells_nothing_of_a_guarded_file_before_it_is_allowed(model, server, here, guess):
    (here / ".env").write_text("A=1\nB=hush\n")
    model.script(call("edit_file", path=str(here / ".env"), old=guess, new="A=3"), say("Done."))
    task = server.task(approve="auto")
    assert "hush" not in str(task.wait("waiting_for_user"))
    task.decide()
    task.wait("completed")
    assert (here / ".env").read_text() == f"A={3 if guess == 'A=1' else 1}\nB=hush\n"


def test_an_edit_keeps_mixed_line_ends_and_shows_one_line(model, server, here):
    (file := here / "f.sh").write_bytes(b"a\r\nb\r\nc\n")
    file.chmod(0o751)
    (here / "link").symlink_to(file)
    model.script(call("edit_file", path=str(here / "link"), old="a\nb", new="a\nB"), say("Done."))
    task = server.task()
    assert changed_lines(task.wait("waiting_for_user")["approvals"][0]) == ["-b", "+B"]
    task.decide()
    task.wait("completed")
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (b"a\r\nB\r\nc\n", 0o751)
    assert sorted((p.name, p.is_symlink()) for p in here.iterdir()) == [
        ("f.sh", False),
        ("link", True),
    ]


@pytest.mark.parametrize("edited", [None, "mine"])
def test_a_file_that_changed_meanwhile_asks_again(model, server, here, edited):
    (file := here / "f.txt").write_text("old\n" + "same\n" * 20)
    model.script(call("edit_file", path=str(file), old="old", new="new"), say("Done."))
    task = server.task()
    task.wait("waiting_for_user")
    file.write_text(file.read_text() + "the user's\n")
    task.decide(edited=edited)
    (again,) = task.wait("waiting_for_user")["approvals"]
    assert (changed_lines(again), file.read_text()[:3]) == (["-old", f"+{edited or 'new'}"], "old")
    task.decide()
    task.wait("completed")
    assert file.read_text() == f"{edited or 'new'}\n" + "same\n" * 20 + "the user's\n"


def test_calls_on_one_file_in_one_reply_are_shown_in_turn_and_allowed_once(model, server, here):
    path = str(here / "f.txt")
    edits = [call("edit_file", path=path, old=a, new=b) for a, b in ("12", "23")]
    model.script(sum(edits, call("write_file", path=path, content="1\n")), say("Done."))
    task = server.task()
    shown = map(changed_lines, task.wait("waiting_for_user")["approvals"])
    assert list(shown) == [["+1"], ["-1", "+2"], ["-2", "+3"]]
    task.decide()
    task.wait("completed")
    assert (here / "f.txt").read_text() == "3\n"


def test_a_mask_is_never_written_in_place_of_a_secret(use, here):
    (file := here / "config.ini").write_text(f"key = {KEY}\nsize = 1\n")
    seen = use("read_file", path=file)
    assert seen == f"key = {MASK}\nsize = 1"
    assert "stands for a secret" in use("write_file", path=here / "copy.ini", content=seen)
    assert "stands for a secret" in use("run_command", command=f"echo '{seen}' > {file}")
    use("edit_file", path=file, old="size = 1", new="size = 2")
    assert file.read_text() == f"key = {KEY}\nsize = 2\n"
    assert KEY not in str(use.task.get())


@pytest.mark.parametrize("tool", ["read_file", "search_files"])
def test_the_secrets_in_a_guarded_file_stay_masked_when_it_is_allowed(model, server, here, tool):
    lines = [
        "export DB_PASSWORD='{}'",
        "secret_key = {}",
        "secret_key = {}",
        '  "api-key": "{}",',
        "https://me:{}@git.example",
        "REGION=north-west",
    ]
    secrets = f"Tr0ub4 &{uuid4()}", *(uuid4().hex for _ in range(4))
    (here / ".env").write_text("\n".join(lines).format(*secrets))
    text = {"text": "e"} if tool == "search_files" else {}
    model.script(call(tool, path=str(here / ".env"), **text), say("Done."))
    task = server.task()
    task.decide()
    task.wait("completed")
    told = re.sub(r".*\.env:\d: ", "", model.requests[1].results[0])
    assert told.split() == " ".join(lines).replace("{}", MASK).split()


def test_a_read_only_file_is_left_alone(use, here):
    (file := here / "raw.csv").write_text("a")
    file.chmod(0o444)
    assert use("write_file", path=file, content="b") == f"{file} is read-only."
    assert file.read_text() == "a"


@pytest.mark.parametrize(
    ("data", "old", "new", "reason"),
    [
        (b"aaa", "aa", "b", "more than once"),
        (b"abc", "x", "y", "not in the file"),
        (b"abc", "", "y", "is empty"),
        (b"a\0c", "a", "y", "binary"),
        ("café x".encode("cp1252"), "x", "é", "not UTF-8"),
    ],
)
def test_an_edit_that_cannot_be_exact_is_refused(data, old, new, reason):
    with pytest.raises(ToolError, match=reason):
        edited(data, old, new)


around = st.lists(st.sampled_from(["a", "é", " ", "\n", "\r\n", "\r", "\f"]), max_size=12).map(
    "".join
)


@settings(derandomize=True, database=None, deadline=None)
@given(
    around,
    around,
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_an_edit_changes_only_the_bytes_that_it_names(before, after, end, encoding):
    data = f"{before}X{end}Y{after}".encode(encoding)
    assert edited(data, "X\nY", "X\nZ\nW") == f"{before}X{end}Z{end}W{after}".encode(encoding)


texts = st.lists(st.sampled_from("abcdefgh"), max_size=30).map(
    lambda x: "".join(f"{c}\n" for c in x)
)


@settings(derandomize=True, database=None, deadline=None)
@given(texts, texts, texts, texts)
def test_a_diff_applied_to_the_old_text_gives_the_new(head, one, other, tail):
    assume(one != other)
    old, new = (head + one + tail).splitlines(), (head + other + tail).splitlines()
    result, at = [], 0
    for line in unified_diff("f", head + one + tail, head + other + tail).splitlines()[2:]:
        if hunk := re.match(r"@@ -(\d+)(,0)?", line):
            start = int(hunk[1]) - (not hunk[2])
            result, at = result + old[at:start], start
            continue
        if line[0] != "+":
            assert old[at] == line[1:]
            at += 1
        result += [line[1:]] * (line[0] != "-")
    assert result + old[at:] == new
