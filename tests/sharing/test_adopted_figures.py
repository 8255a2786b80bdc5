"""A record keeps too little output to trace its figures again, so its copy takes them over."""

import pytest
from support.scripted import python, say
from support.server import Task

from xagent_jupyter.protocol.record.mime import RECORD

CODE = "print('line\\n' * 5000, 'mean', 335 / 8, '\\nline' * 5000)"


@pytest.mark.parametrize(
    ("change", "kept"),
    [({}, True), ({"start": 2}, False), ({"source": "elsewhere"}, False)],
    ids=["as saved", "misplaced", "damaged"],
)
def test_an_adopted_run_has_the_figures_of_its_record(model, server, change, kept):
    model.script(python(CODE), say("The mean is 41.9, up 17.5%."))
    task = server.task("What is the mean?", approve="bypass")
    task.wait("completed")
    data = server.json("GET", f"{task.path}/record")
    view = data[RECORD]["view"]
    figures = max((reply["figures"] for reply in view["replies"]), key=len)
    assert [(f["text"], f.get("line")) for f in figures] == [
        ("41.9", "mean 41.875"),
        ("17.5%", None),
    ]
    view["head"]["task_id"] = "theirs"
    figures[0] |= change
    copy = Task(server, server.json("POST", "api/chat/adoption", json={"data": data})["task_id"])
    copy.wait("completed")
    found = [figure for reply in copy.view()["replies"] for figure in reply["figures"]]
    assert found == (figures if kept else [])
