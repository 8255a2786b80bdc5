"""No secret reaches a request, the data folder, the card or a saved run, by any route."""

import json
from uuid import uuid4

import nbformat
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output
from support.notebook import Notebook
from support.scripted import call, python, say
from support.secret_forms import CELLS, PEM, filled

from xagent_jupyter.protocol.secrets import MASK


def made_up(form):
    """With values that no earlier test has taught the shared server."""
    return filled(form, uuid4())


def everywhere(model, task):
    """All that has left: the requests, the log, the card and the saved run. Undo keeps files."""
    server = task.server
    seen = [model.requests, task.get(), server.json("GET", f"{task.path}/record"), server.log]
    return json.dumps(seen) + server.stored(but="backups").decode(errors="replace")


def assert_kept(secrets, model, task):
    left = everywhere(model, task)
    assert [secret for secret in secrets if secret[:8] in left or secret[-8:] in left] == []
    assert MASK in model.requests[-1].text


def together(*calls):
    return sum(calls, say(""))


def finished(server, model, *calls, **options):
    """A task that makes these calls, with any approval given."""
    model.script(together(*calls), say("Done."))
    task = server.task(approve="bypass", **options)
    task.wait("completed")
    return task


@pytest.fixture
def here(server):
    (folder := server.root / uuid4().hex[:8]).mkdir()
    return folder


def notebook_of(*sources):
    return nbformat.writes(new_notebook(cells=list(map(new_code_cell, sources))))


FILES = {
    "config.yaml": "db:\n  host: db\n  password: «»\n",
    "secrets.toml": '[db]\npassword = "«»"\n',
    "credentials.json": '{"installed": {"client_secret": "«any24»"}}',
    "prod.env": "DB_PASSWORD=«»\nMAILER=«any32»\n",
    "id_rsa": PEM,
    "token.txt": "«any24»\n",
    "settings.py": 'DATABASES = {"default": {"PASSWORD": "«»"}}\n',
    "other.ipynb": notebook_of('Client(api_key="«any24»")').replace("\\u00ab", "«"),
    "users.csv": "name,password\nana,«»\n",
}


@pytest.mark.parametrize("tool", ["read_file", "search_files"])
def test_a_files_secrets_are_masked_when_it_is_read_or_searched(model, server, here, tool):
    secrets, calls = [], []
    for name, form in FILES.items():
        text, found = made_up(form)
        (here / name).write_text(text)
        secrets += found
        wanted = {"text": "s"} if tool == "search_files" else {}
        calls.append(call(tool, path=str(here / name), **wanted))
    task = finished(server, model, *calls)
    assert_kept(secrets, model, task)
    assert f"password: {MASK}" in model.requests[1].results[0]
    assert task.statuses() == ["done"] * len(FILES)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_is_masked_and_edited_however_it_was_saved(model, server, here, encoding):
    text, secrets = made_up("PassWord = «»\r\nhost = café\r\nport = 1\r\n")
    (file := here / "app.ini").write_bytes(text.encode(encoding))
    edit = call("edit_file", path=str(file), old=f"= {MASK}\nhost", new=f"= {MASK}\nserver")
    task = finished(server, model, call("read_file", path=str(file)), edit)
    assert_kept(secrets, model, task)
    assert file.read_bytes() == text.replace("host", "server").encode(encoding)


def test_a_store_of_credentials_asks_and_is_left_out_of_searches(model, server, here):
    stores = ["secrets.toml", "Credentials.JSON", "prod.env", "id_rsa", "tls.key", "secrets/db"]
    others = ["id_rsa.pub", "tokens.txt", "credentials.py", "secrets/notes.md"]
    (here / "secrets").mkdir()
    for name in stores + others:
        (here / name).write_text("a needle\n")
    reads = (call("read_file", path=str(here / name)) for name in stores + others)
    model.script(call("search_files", text="needle", path=str(here)), together(*reads))
    approvals = server.task(approve="auto").wait("waiting_for_user")["approvals"]
    assert [approval["guarded"] for approval in approvals] == [[str(here / n)] for n in stores]
    found = model.requests[1].results[0].splitlines()
    assert sorted(found) == sorted(f"{here.name}/{name}:1: a needle" for name in others)


def test_no_page_line_or_search_of_a_large_file_cuts_a_secret_out(model, server, here):
    filler = "a line of no interest\n" * 15_000
    text, secrets = made_up(f"{filler}{PEM}\n{'x' * 1985} token=«any40»\n")
    (file := here / "notes.txt").write_text(text)
    search = call("search_files", path=str(file), text=secrets[2][:4])
    task = finished(server, model, call("read_file", path=str(file), line=15_003), search)
    assert_kept(secrets, model, task)
    assert model.requests[1].results[1] == "No matches."


def test_the_secrets_in_a_variable_are_masked_when_it_is_inspected(model, kernel, here):
    names = {
        "settings": '{"password": "«»", "other": {"pwd": "«=opensesame»"}}',
        "address": '"postgresql://a:«»@db"',
        "client": 'types.SimpleNamespace(api_key="«any24»")',
        "long": '"x" * 970 + " password=«any30» " + "x" * 2000',
        "users": 'pd.DataFrame({"name": ["a", "b"], "password": ["«»", "«=marmalade»"]})',
        "hosts": 'pd.DataFrame({"url": ["postgresql://an-analyst-of-ours-at-work:«any30»@db"]})',
    }
    source, secrets = made_up("\n".join(f"{name} = {value}" for name, value in names.items()))
    (here / "setup.txt").write_text(source)  # No cell shows them.
    kernel.run(f"import types, pandas as pd\nexec(open({str(here / 'setup.txt')!r}).read())")
    model.script(together(*(call("inspect_variable", name=name) for name in names)), say("Seen."))
    cell, task = kernel.agent("%xagent Look.")
    cell.wait()
    assert_kept(secrets, model, task)
    assert [MASK in result for result in model.requests[1].results] == [True] * len(names)


def test_the_secrets_in_a_notebooks_cells_are_masked_when_it_is_read(model, server):
    text, secrets = made_up('connect(password="«»")\0%env MY_TOKEN=«any20»')
    notebook = Notebook.create(server, uuid4().hex[:8], "print(it)", *text.split("\0"))
    content = notebook.read()
    content.cells[1].outputs = [new_output("stream", text="x" * 295 + secrets[0] + "x" * 600)]
    nbformat.write(content, notebook.path)
    task = finished(server, model, call("read_notebook"), kernel_id=notebook.restart().kernel.id)
    assert_kept([*secrets, f"xxx{secrets[0][:5]}"], model, task)
    notebook.close()


def test_a_column_of_passwords_is_masked_in_any_kind_of_table(model, server, here):
    secrets = made_up("«» «=marzipan»")[1]
    table = pd.DataFrame({"name": ["ana", "bo"], "Password": secrets, "token_count": [512, 77]})
    table.to_excel(here / "a.xlsx", index=False)
    table.to_parquet(here / "a.parquet")
    reads = (call("read_file", path=str(here / name), line=3) for name in ("a.xlsx", "a.parquet"))
    assert_kept(secrets, model, finished(server, model, *reads))
    assert model.requests[1].results == [f"ana,{MASK},512\nbo,{MASK},77"] * 2


def test_the_secrets_in_earlier_cells_are_masked_in_the_first_request(model, fresh_kernel):
    forms = [
        *CELLS,
        "def sign_in(host, secret, user): ...",
        'sign_in("db", "«»", "ana")',
        'sign_in("postgres", "«=tangerine»", "ana")',
        'user, password = "ana", "«=quokkas»"',
        f'# {"x" * 180}\npassword = "«any40»"\n# {"x" * 400}',
    ]
    sources, secrets = zip(*map(made_up, forms), strict=True)
    for source in sources:
        fresh_kernel.submit(source).wait()
    model.script(say("Hi."))
    cell, task = fresh_kernel.agent("%xagent Hi.")
    cell.wait()
    assert_kept([secret for some in secrets for secret in some], model, task)
    assert f'sign_in("postgres", "{MASK}", "ana")' in model.requests[0].text


def typing(kernel, source, answer):
    """Run a cell, and answer its prompt."""
    cell = kernel.submit(source)
    while (asked := json.loads(kernel.socket.recv()))["msg_type"] != "input_request":
        pass
    header = asked["header"] | {"msg_id": uuid4().hex, "msg_type": "input_reply"}
    reply = {"channel": "stdin", "header": header, "parent_header": asked["header"]}
    kernel.socket.send(json.dumps(reply | {"metadata": {}, "content": {"value": answer}}))
    return cell.wait()


def test_a_password_from_getpass_is_masked_in_a_failed_cells_error(model, server):
    kernel, (early, late, word) = server.kernel(), made_up("«» «» «=rutabagas»")[1]
    typing(kernel, "from getpass import getpass\nfirst = getpass()", early)
    kernel.run("%load_ext xagent_jupyter")
    kernel.submit("raise ValueError('No login with ' + first)").wait()
    typing(kernel, "raise ValueError('No login with ' + getpass())", late)
    typing(kernel, "import getpass as g\nthird = g.getpass()\nraise KeyError(third)", word)
    model.script(python("print(first, third)"), say("Hi."))
    cell, task = kernel.agent("%xagent --approve auto Hi.")
    cell.wait()
    kernel.close()
    assert_kept([early, late, word], model, task)
    assert model.requests[0].text.count(f"No login with {MASK}") == 2


def test_what_an_allowed_call_prints_is_masked(model, server, kernel, here):
    text, secrets = made_up("SMTP_PASSWORD=«»\0password: «»\0«»\0«»\0«»")
    for name, part in zip([".env", "app.yaml", "a", "b", "c"], text.split("\0"), strict=True):
        (here / name).write_text(part)
    kernel.run(f"from pathlib import Path\nhere = Path({str(here)!r})")
    kernel.run("password = (here / 'a').read_text()")
    calls = [
        call("run_command", command=f"cat {here}/.env"),
        call("run_command", command=f"cut -d' ' -f2 {here}/app.yaml"),
        python("print(password)"),
        python("raise OSError('mysql://a:' + (here / 'b').read_text() + '@db is down')"),
        python("def f(passwd):\n    raise KeyError(passwd)\nf((here / 'c').read_text())"),
    ]
    model.script(together(*calls), say("Done."))
    cell, task = kernel.agent("%xagent Go.")
    task.decide()
    cell.wait()
    assert_kept(secrets, model, task)
    assert [MASK in result for result in model.requests[1].results] == [True] * len(calls)


def test_an_ordinary_password_is_masked_when_printed_and_the_word_is_left_elsewhere(model, kernel):
    kernel.run('password = "postgres"')
    model.script(python("print(password)") + python("print('postgres 16')"), say("Done."))
    kernel.run("%xagent --approve auto Go.")
    assert model.requests[1].results == [MASK, "postgres 16"]


def test_a_secret_is_learnt_from_output_that_is_too_long_to_keep(model, kernel, here):
    secret = made_up("«»")[0]
    (here / "a").write_text(secret)
    rows = "'row\\n' * 200_000"
    code = f"print(({rows} + 'password=@\\n' + {rows} + '@').replace('@', open('{here}/a').read()))"
    model.script(python(code), say("Done."))
    cell, task = kernel.agent("%xagent --approve auto Go.")
    cell.wait()
    assert_kept([secret], model, task)


def test_looking_for_secrets_runs_none_of_an_objects_code(model, kernel):
    kernel.run(
        "ran = []\n"
        "class Lazy:\n"
        "    password = __dict__ = __class__ = property(lambda self: ran.append(1))\n"
        "    __len__ = __iter__ = __getattr__ = __repr__ = lambda *_: ran.append(1)\n"
        "lazy = Lazy()\n"
        "if not ran == []: lazy.login(lazy.password, token=lazy.inner.value)"
    )
    model.script(python("print(ran)"), say("Done."))
    kernel.run("%xagent --approve auto Go.")
    assert model.requests[1].results == ["[]"]


def test_the_models_own_code_runs_as_written_even_once_its_value_is_known(model, kernel):
    code = made_up('password = "«»"')[0]
    model.script(python(code), python(f"{code}\nsame = len(password)"), say("Done."))
    cell, task = kernel.agent("%xagent --approve auto Go.")
    cell.wait()
    assert task.statuses() == ["done", "done"]
    assert task.calls()[1]["shown"][0]["text"].startswith(code)


def test_a_secret_in_the_prompt_or_in_an_edit_is_masked_and_the_edit_runs_as_typed(model, kernel):
    (prompt, first), (edit, second) = made_up("Use pwd=«»"), made_up('password = "«»"')
    model.script(python("password = ..."), say("Done."))
    task = kernel.server.task(prompt, kernel_id=kernel.id)
    task.decide(edited=edit)
    task.wait("completed")
    assert_kept(first + second, model, task)
    assert [kernel.value("password")] == second


def test_a_password_that_the_user_gives_as_an_answer_is_masked(model, server):
    model.script(call("ask_user", question="What is the password?"), say("Done."))
    task, secret = server.task(), made_up("«»")[0]
    task.send("answer", id=task.wait("waiting_for_user")["questions"][0]["id"], text=secret)
    task.wait("completed")
    assert_kept([secret], model, task)


def test_a_file_that_holds_secrets_can_be_edited_and_rewritten(model, server, here):
    text, secrets = made_up("host: a\npassword: «=pangolin»\nurl: redis://:«»@a\n")
    (file := here / "app.yaml").write_text(text)
    seen = f"host: a\npassword: {MASK}\nurl: redis://:{MASK}@a\n"
    task = finished(
        server,
        model,
        call("write_file", path=str(file), content=f"port: 1\n{seen}"),
        call("edit_file", path=str(file), old=f":{MASK}@a", new=f":{MASK}@b"),
        call("edit_file", path=str(file), old="password: p", new="password: x"),
        call("edit_file", path=str(file), old="password: z", new="password: x"),
        call("edit_file", path=str(file), old="password:", new="note:"),
        call("write_file", path=str(here / "copy.yaml"), content=seen),
    )
    assert task.statuses() == ["done", "done", *["error"] * 4]
    right_guess, wrong_guess = model.requests[1].results[2:4]
    assert right_guess == wrong_guess
    assert file.read_text() == f"port: 1\n{text}".replace("@a", "@b")
    assert not (here / "copy.yaml").exists()
    assert_kept(secrets, model, task)


def test_deleting_an_entry_never_gives_its_password_to_the_next_one(model, server, here):
    text = made_up("- password: «»\n  user: ana\n- password: «»\n  user: bo\n")[0]
    (file := here / "users.yaml").write_text(text)
    first, second = (f"- password: {MASK}\n  user: {name}\n" for name in ("ana", "bo"))
    write = call("write_file", path=str(file), content=second)
    task = finished(server, model, write, call("edit_file", path=str(file), old=first, new=""))
    assert task.statuses() == ["error", "done"]
    assert file.read_text().splitlines() == text.splitlines()[2:]


def test_the_model_can_quote_a_password_that_it_wrote_into_the_file_itself(model, server, here):
    path = str(here / "compose.yaml")
    write = call("write_file", path=path, content="password: changeme\n")
    model.script(write, call("edit_file", path=path, old="changeme", new="${PW}"), say("Done."))
    server.task(approve="auto").wait("completed")
    assert (here / "compose.yaml").read_text() == "password: ${PW}\n"


@pytest.mark.parametrize("end", ["waiting", "denied", "stopped", "allowed"])
def test_a_saved_run_has_none_of_a_file_that_was_to_be_overwritten(model, server, here, end):
    mark = uuid4().hex
    (here / "customers.csv").write_text("id,name\n" + f"7,{mark}\n" * 150_000)
    (here / "notes.txt").write_text(f"{mark}\nold\n")
    write = call("write_file", path=str(here / "customers.csv"), content="id\n")
    edit = call("edit_file", path=str(here / "notes.txt"), old="old", new="new")
    model.script(write + edit, say("Done."))
    task = server.task()
    large, small = (a["shown"][0]["text"] for a in task.wait("waiting_for_user")["approvals"])
    assert (f"-7,{mark}" in large, "150,001 lines" in large, "+id" in large) == (True,) * 3
    assert small.endswith(f" {mark}\n-old\n+new")
    if end != "waiting":
        task.send("stop") if end == "stopped" else task.decide(end == "allowed")
        task.until(lambda detail: detail["outcome"])
        assert mark not in everywhere(model, task)
    record = server.http.get(f"{task.path}/record").text
    assert (mark in record, "+new" in record, len(record) < 20_000) == (False, True, True)
    assert mark.encode() not in server.stored(but="backups")


def test_after_a_restart_an_approval_holds_and_the_tasks_secrets_are_known(model, start_server):
    server = start_server()
    text, secrets = made_up("password: «»\n")
    (server.root / "app.yaml").write_text(text)
    (server.root / "bare").write_text(secrets[0])
    (server.root / "notes.txt").write_text("one\ntwo\n")
    edit = call("edit_file", path="notes.txt", old="two", new="three")
    model.script(call("read_file", path="app.yaml"), edit, call("read_file", path="bare"))
    model.script(say("Done."))
    task = server.task()
    task.wait("waiting_for_user")
    server.restart()
    if task.get()["state"] == "paused":
        task.send("resume")
    task.decide()
    task.wait("completed")
    assert (server.root / "notes.txt").read_text() == "one\nthree\n"
    assert_kept(secrets, model, task)


def test_an_edit_whose_secret_was_lost_in_a_restart_fails_and_writes_nothing(model, start_server):
    server, old, new = start_server(), *(made_up("password: «»\n")[0] for _ in range(2))
    (file := server.root / "app.yaml").write_text(old)
    writes = (call("write_file", path=name, content="a\n") for name in ("first", file.name))
    model.script(together(*writes), say("Done."))
    task = server.task()
    second = task.wait("waiting_for_user")["approvals"][1]
    task.send("decide", ids=[second["id"]], allow=True, edited=f"port: 1\n{new}")
    server.restart()
    if task.get()["state"] == "paused":
        task.send("resume")
    task.decide()
    task.wait("completed")
    assert (task.statuses(), file.read_text()) == (["done", "error"], old)
    assert "restarted" in model.requests[-1].results[1]
