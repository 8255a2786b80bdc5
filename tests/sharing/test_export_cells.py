"""The export of a record that is unusual or damaged. Anyone can have written it."""

import ast
import json
import random
from copy import deepcopy

import pytest
from markdown_it import MarkdownIt
from support.scripted import call, plan, say
from support.server import Task

from xagent_jupyter.protocol.errors import Refusal
from xagent_jupyter.protocol.record.mime import RECORD
from xagent_jupyter.sharing import export

ODD = [None, True, -1, 0, 2**70, 1.5, "", " ", "\0", "x", [], [None], [[]], {}, {"kind": "image"}]


@pytest.fixture(scope="module")
def saved(shared_server, model_server):
    model_server.script(plan("a", "b:a"), call("list_files"), *[say("Done.")] * 3)
    task = shared_server.task(mode="think")
    task.wait("completed")
    model_server.reset()
    return shared_server.json("GET", f"{task.path}/record")


def failing(saved, code, line, changed=("a",)):
    data = deepcopy(saved)
    output = {"kind": "text", "style": "error", "text": f"  line {line}, in <module>"}
    failed = {"status": "error", "variables": list(changed), "outputs": [output], "loose": ""}
    data[RECORD]["view"]["calls"][-1] |= {
        "tool": "run_python",
        "arguments": {"code": code},
    } | failed
    return [cell["source"] for cell in export.cells(data) if cell["cell_type"] == "code"]


@pytest.mark.parametrize(
    "statement",
    [
        "f()",
        "for n in m:\n    g()\n\n    f()",
        "for n in m:\n    g()\n# Next.\n    f()",
        "if n:\n    g()\nelse:\n    f()",
        "b = [\n" + "1,\n" * 3000 + "f()]",
        "b = '''\n" + "text\n" * 3000 + "''' + f()",
        "try:\n" + "    g()\n" * 3000 + "finally: f()",
    ],
    ids=lambda statement: statement[:24],
)
def test_code_that_failed_is_kept_up_to_the_end_of_the_statement_that_did(saved, statement):
    before = "%time 1\na = '\u2028'"
    code = f"{before}\n{statement}"
    line = code.count("\n") + 1
    assert failing(saved, f"{code}\nnever()", line, changed=[]) == [before]
    (kept,) = failing(saved, f"{code}\nnever()", line)
    assert kept.startswith(f"{before}\n# This failed")
    tried = ast.parse(kept.removeprefix(before)).body[0].body
    assert (list(map(ast.dump, tried)), "never" in kept) == (
        [ast.dump(*ast.parse(statement).body)],
        False,
    )


@pytest.mark.parametrize("line", [0, 99, "9" * 5000], ids=lambda line: str(line)[:3])
def test_a_traceback_that_fits_no_line_keeps_no_code(saved, line):
    (note,) = failing(saved, "a = 1", line)
    assert note.startswith("# Not kept as code")


def exported(saved, text):
    data = deepcopy(saved)
    data[RECORD]["view"]["runs"][0] |= {"prompt": text, "answer": text}
    return [cell["source"] for cell in export.cells(data)]


@pytest.mark.parametrize("image", ["<img src=//a.invalid>", "![a](//a.invalid)"])
@pytest.mark.parametrize(
    "around",
    ["{}", "\\`{}`", "`a``{}`b`", "```\n``` \n{}\n```", "```\n````\n{}", "|a|b|\n|-|-|\n|`|{}`|"],
)
def test_what_only_looks_like_code_draws_no_image(saved, around, image):
    draw = MarkdownIt().enable("table").render
    assert not any("<img" in draw(source) for source in exported(saved, around.format(image)))


def test_real_code_keeps_its_brackets(saved):
    text = "Use `<b>`:\n```html\n<img src=a>\n```"
    assert exported(saved, text)[-1] == text


def test_dollars_are_escaped_only_where_a_markdown_cell_would_take_money_for_maths(saved):
    code = "\n- Run `$a $b`:\n  ```sh\n  echo $a $b\n  ```"
    assert exported(saved, f"It is $5.{code}")[-1] == f"It is $5.{code}"
    assert exported(saved, rf"$5 or $6 for \(x\){code}")[-1] == rf"\\$5 or \\$6 for $x${code}"


def places(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def damaged(saved):
    """The record with one value swapped, for every value and every odd one."""
    data = deepcopy(saved)
    for node, key in places(data):
        sound = node[key]
        for node[key] in ODD:
            yield data
        node[key] = sound


def test_a_damaged_record_is_exported_and_adopted_or_else_refused(model, server, saved):
    readable, refused = [], 0
    for data in damaged(saved):
        try:
            export.cells(data)
            readable.append(json.dumps({"data": data}))
        except Refusal:
            refused += 1
    assert refused
    for body in random.Random(1).sample(readable, 25):
        assert server.http.post("api/chat/adoption", content=body).status_code < 500


def test_adopting_a_record_that_does_not_add_up_asks_no_model(model, server, saved):
    def adopt(data):
        return Task(
            server, server.json("POST", "api/chat/adoption", json={"data": data})["task_id"]
        )

    assert adopt(saved).wait("completed")["answer"] == "Done."
    data = deepcopy(saved)
    data[RECORD]["view"]["steps"][-1]["node"]["name"] = "z"
    task = adopt(data)
    assert "The plan has no step 'z'" in task.wait("failed")["error"]
    assert model.requests == []
    model.script(say("Hello."))
    task.say("Hello?")
    assert task.until(lambda detail: detail["answer"])["answer"] == "Hello."
