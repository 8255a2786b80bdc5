import pytest
from support.scripted import say
from support.server import TOKEN

PAGES = {
    "page.html": """<meta http-equiv="refresh" content="0;url={url}"><body>
        <p id="a" style="color:rgb(1,2,3)">Still</p><script>a.textContent = "Ran"</script>
        <img src="{url}" onerror="a.textContent = 'Ran'"><iframe src="{url}"></iframe>
        <link rel="stylesheet" href="{url}">""",
    "plot.svg": """<svg xmlns="http://www.w3.org/2000/svg"><image href="{url}"/>
        <text id="a" y="20" style="color:rgb(1,2,3)">Still</text>
        <script>document.getElementById("a").textContent = "Ran"</script></svg>""",
}


@pytest.mark.parametrize("name", PAGES)
def test_a_workspace_page_is_drawn_but_runs_and_fetches_nothing(browser, model, server, name):
    model.script(say("Hi."))
    task = server.task()
    task.wait("completed")
    content = PAGES[name].format(url=f"{server.url}api/status")
    file = server.json("PUT", f"api/chat/workspace/{task.id}/files/{name}", content=content)
    with browser.new_context(extra_http_headers={"Authorization": f"token {TOKEN}"}) as context:
        page, fetched = context.new_page(), []
        page.on("response", lambda response: fetched.append(response.url))
        page.goto(server.url + file["url"][1:])
        seen = "(a => [a.textContent, getComputedStyle(a).color])(document.getElementById('a'))"
        assert page.evaluate(seen) == ["Still", "rgb(1, 2, 3)"]
        assert page.evaluate("window.origin") == "null"
    assert not [url for url in fetched if "api/status" in url]
