"""The two providers that the card offers, against servers that enforce their rules."""

from dataclasses import replace

import pytest
from support.providers import Anthropic, Responses, signed
from support.scripted import ScriptedModel, fail, python, say

from xagent_jupyter.models.catalog import OFFERS

NAMES = {provider: f"{provider}:{name}" for provider, _, name, _ in OFFERS}


@pytest.fixture(
    params=[("anthropic", Anthropic, ""), ("openai", Responses, "/v1")], ids=lambda p: p[0]
)
def provider(request, server, fresh_kernel):
    name, handler, suffix = request.param
    model = ScriptedModel(handler)
    url = model.url.removesuffix("/v1") + suffix
    fresh_kernel.run(
        f"%env {name.upper()}_BASE_URL={url}\n%env {name.upper()}_API_KEY=sk-0123456789"
    )

    def start(*replies):
        queue = iter(replies)
        model.respond = lambda _: next(queue)
        return server.task(model=NAMES[name], kernel_id=fresh_kernel.id, approve="auto")

    model.start = start
    yield model
    model.shutdown()
    assert not model.faults


def test_a_run_with_reasoning_a_plot_and_a_retry(provider):
    plot = say("Drawing.") + python("import matplotlib.pyplot as plt; plt.plot([1]);") + python("2")
    task = provider.start(
        replace(plot, reasoning="A line will do."),
        fail(529, "Overloaded", Retry_After=0),
        say("It ris", finish="broken"),
        say("It rises."),
    )
    detail = task.wait("completed")
    assert (detail["answer"], task.statuses()) == ("It rises.", ["done", "done"])
    assert task.view()["replies"][0]["reasoning"] == "A line will do."
    assert all(
        sent in str(provider.requests[-1]) for sent in (signed("A line will do."), "iVBORw0K")
    )
    usage = detail["usage"]
    assert (usage["input_tokens"], usage["cached_tokens"], usage["cost"] > 0) == (2000, 1600, True)


def test_a_reply_at_the_length_limit_and_a_wrong_key_end_the_run(provider):
    task = provider.start(replace(python("1"), finish="length"), fail(401, "Bad key"))
    assert (task.wait("failed")["outcome"], task.calls()) == ("incomplete", [])
    task.send("resume")
    assert "_API_KEY. HTTP 401: Bad key." in task.until(lambda d: d["outcome"] == "failed")["error"]
