"""Secrets in the places that are not plain text: a provider's own fields, and a display's data."""

import json

from support.scripted import KEY, Reply, chunk, python, say

from xagent_jupyter.protocol.secrets import MASK


def reasoned(thought):
    detail = {"type": "reasoning.text", "index": 0, "text": thought, "signature": "s"}
    raw = [chunk({"reasoning_details": [detail]}), chunk({"content": "Done."}, "stop")]
    return detail, Reply(raw=[*raw, b"data: [DONE]\n\n"])


def test_a_providers_fields_go_back_unchanged_or_are_dropped_with_their_secret(server, model):
    (plain, first), (_, second) = reasoned("Hm."), reasoned(f"The key is {KEY}.")
    model.script(first, second, say("Bye."))
    task = server.task()
    task.say("And?")
    task.say("So?")
    task.until(lambda detail: detail["answer"] == "Bye.")

    replies = [m for m in model.requests[2].messages if m["role"] == "assistant"]
    assert [reply.get("reasoning_details") for reply in replies] == [[plain], None]
    last = task.view()["replies"][-1]["at"]
    sent = json.dumps(server.json("GET", f"{task.path}/sent", params={"reply": last}))
    assert (KEY in sent, f"The key is {MASK}." in sent) == (False, True)
    assert KEY.encode() not in server.stored(but="backups")


def test_a_secret_is_masked_anywhere_in_a_display_that_goes_to_the_notebook(kernel, model):
    kernel.run("import os; key = os.environ['OPENAI_API_KEY']")
    chart = "{'options': {'token': key}, 'uri': f'tiles?{key}', key: 1}"
    model.script(python(f"display({{'application/x-map+json': {chart}}}, raw=True)"), say("Done."))
    cell = kernel.run("%xagent --approve auto Draw it.")
    shown = cell.displays[1]["data"]["application/x-map+json"]
    assert shown == {"options": {"token": MASK}, "uri": f"tiles?{MASK}", MASK: 1}
