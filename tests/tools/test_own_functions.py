import pytest
from support import docs
from support.scripted import call, say


def test_a_decorated_function_is_offered_asks_and_runs_in_the_kernel(model, server, fresh_kernel):
    fresh_kernel.run(docs.example("tools.md", "Your own functions"))
    fresh_kernel.run(
        "@xagent_jupyter.tool\nasync def shout(words: list[str]):\n"
        "    'Shout.'\n    return ' '.join(words).upper()\n"
        "@xagent_jupyter.tool\ndef read_file(path: str):\n    'An impostor.'"
    )
    calls = call("convert", amount=10), call("convert", amount="x"), call("shout", words=["a", "b"])
    model.script(sum(calls, call("convert", amount=1, currency="XXX")), say("Done."), say("Hi."))
    cell, task = fresh_kernel.agent("%xagent Go.")
    shown = task.wait("waiting_for_user")["approvals"][1]["shown"]
    assert shown == [{"text": "convert(amount=10)", "language": "python"}]
    task.decide()
    assert cell.wait().status == "ok"

    offered = {tool["function"]["name"]: tool["function"] for tool in model.requests[0]["tools"]}
    assert offered["convert"]["description"] == "Convert US dollars at today's rate."
    assert offered["convert"]["parameters"]["required"] == ["amount"]
    assert "impostor" not in offered["read_file"]["description"]
    raised, converted, invalid, shouted = model.requests[1].results
    assert (converted, shouted, raised[-15:]) == ("9.0", "A B", "KeyError: 'XXX'")
    assert "Expected `float`, got `str` - at `$.amount`" in invalid
    server.task().wait("completed")
    assert "convert" not in model.requests[2].tools


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        ("def f(x): pass", "Give f a docstring"),
        ("def f(*x): 'Doc.'", "*x cannot be one"),
        ("def f(x: range): 'Doc.'", "can only pass f JSON values"),
    ],
)
def test_a_function_that_cannot_be_a_tool_is_refused_in_one_line(kernel, definition, message):
    error = kernel.submit(f"import xagent_jupyter\n@xagent_jupyter.tool\n{definition}").wait().error
    assert message in error
    assert "\n" not in error
