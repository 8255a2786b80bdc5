import asyncio
import json
from base64 import b64encode

import httpx2
import pytest
from support.forked import ForkedServer
from support.github import HANG_UP, TOKEN, FakeGitHub, Seen
from support.scripted import call, say
from support.server import printed

from xagent_jupyter.tools.github.client import Client

ISSUES = "/repos/o/r/issues"


@pytest.fixture(scope="module")
def hubs():
    servers = FakeGitHub(), FakeGitHub()
    yield servers
    for server in servers:
        server.shutdown()


@pytest.fixture(scope="module")
def jupyter(hubs, model_server, tmp_path_factory):
    environment = model_server.environment | {"GH_TOKEN": TOKEN}
    arguments = [f"--XAgent.github_url={hubs[0].url}/"]
    with ForkedServer(tmp_path_factory.mktemp("github"), environment, arguments) as server:
        yield server


@pytest.fixture
def hub(hubs, jupyter):
    yield hubs[0]
    jupyter.tidy()
    too_early, elsewhere = hubs[0].too_early, hubs[1].seen
    for server in hubs:
        server.reset()
    assert (too_early, elsewhere) == ([], [])
    assert "Traceback" not in jupyter.log


@pytest.fixture
def use(jupyter, model):
    def use(tool, **arguments):
        model.script(call(tool, **arguments), say("Done."))
        task = jupyter.task(approve="ask")
        if tool == "github_write":
            task.decide()
        task.wait("completed")
        return printed(task.calls()[0])

    return use


def test_without_a_token_there_are_no_github_tools(server, model):
    model.script(say("Done."))
    server.task().wait("completed")
    assert not [name for name in model.requests[0].tools if "github" in name]


def test_a_read_is_free_and_follows_the_pages_to_the_end(hub, use):
    hub.data[ISSUES] = [{"number": n} for n in range(70)]
    assert list(map(json.loads, use("github_read", path=ISSUES).split())) == hub.data[ISSUES]
    assert {seen.method for seen in hub.seen} == {"GET"}


def test_a_read_that_stops_short_says_where_to_go_on(hub, use):
    hub.data[ISSUES] = [{"number": n} for n in range(5)]
    text = use("github_read", path=f"{ISSUES}?per_page=2", pages=2)
    assert text.endswith(f'{{"number":3}}\n[There is more. Read on at {ISSUES}?per_page=2&page=3]')


def test_noise_is_trimmed(hub, use):
    issue = {
        "title": "Crash",
        "url": f"{hub.url}{ISSUES}/1",
        "html_url": "https://github.example/o/r/issues/1",
        "node_id": "I_1",
        "user": {"login": "ada", "id": 1},
        "labels": [{"name": "bug", "color": "f00"}],
        "milestone": None,
        "comments": 0,
        "body": "x" * 300,
    }
    hub.data["/search/issues"] = {"total_count": 1, "items": [issue]}
    assert list(map(json.loads, use("github_read", path="/search/issues?q=a").split())) == [
        {"total_count": 1},
        {
            "title": "Crash",
            "html_url": issue["html_url"],
            "user": "ada",
            "labels": ["bug"],
            "comments": 0,
            "body": "x" * 200 + "[…]",
        },
    ]


def test_a_file_is_decoded_and_a_move_is_followed(hub, use):
    content = b64encode(f"héllo {TOKEN}".encode()).decode()
    hub.data["/repositories/1/contents/a"] = {"sha": "1", "encoding": "base64", "content": content}
    hub.answers.append((301, {"location": f"{hub.url}/repositories/1/contents/a"}, {}))
    assert use("github_read", path="repos/o/r/contents/a") == '{"sha":"1"}\nhéllo [masked secret]'


def test_a_file_that_is_not_utf_8_loses_no_byte(hub, use):
    content = b64encode("café".encode("cp1252")).decode()
    hub.answers.append((200, {}, {"encoding": "base64", "content": content}))
    assert use("github_read", path="/repos/o/r/contents/a") == "{}\ncaf\\xe9"


def test_an_answer_that_is_only_its_status_is_not_taken_for_an_empty_one(hub, use):
    hub.answers += [(204, {}, None), (202, {}, {})]
    assert use("github_read", path="/user/starred/o/r") == "204 No Content"
    assert use("github_read", path="/repos/o/r/stats/contributors") == "202 Accepted"


def test_a_graphql_answer_keeps_every_field(hub, use):
    answer = {"data": {"viewer": {"login": "ada", "bio": None, "followers": {"totalCount": 3}}}}
    hub.answers.append((200, {}, answer))
    text = use("github_write", method="POST", path="/graphql", body={"query": "…"})
    assert json.loads(text.removeprefix("200 OK")) == answer


def test_the_token_goes_to_no_other_address(hub, hubs, use):
    other = f"{hubs[1].url}/next"
    assert use("github_read", path=other).startswith("Give a path under")
    assert use("github_read", path="/../../login").startswith("Give a path under")
    assert not hub.seen
    hub.answers.append((200, {"link": f'<{other}>; rel="next"'}, [1]))
    assert "There is more, but at another address" in use("github_read", path=ISSUES)
    hub.answers.append((302, {"location": other}, None))
    assert "cannot fetch" in use("github_read", path=ISSUES)


def test_a_short_rate_limit_is_shown_and_waited_out(hub, use):
    hub.data["/user"] = {"login": "ada"}
    hub.spend(seconds=2)
    text = use("github_read", path="/user")
    assert text.endswith('{"login":"ada"}')
    assert ("for GitHub's rate limit" in text) == (len(hub.seen) == 2)


def test_a_long_rate_limit_is_reported_and_holds_only_its_own_kind(hub, use):
    hub.data["/user"] = {"login": "ada"}
    hub.spend(seconds=1800)
    for _ in range(2):
        assert "used up for 30 more minutes" in use("github_read", path="/search/code?q=a")
    assert len(hub.seen) == 1
    hub.remaining = 10
    assert use("github_read", path="/user") == '{"login":"ada"}'


@pytest.mark.parametrize("repository", ["repos/o/r", "repositories/1"])
def test_a_write_asks_even_with_auto_approve_and_shows_the_request(hub, jupyter, model, repository):
    body = {"message": "Add it", "text": "héllo\n"}
    path = f"/{repository}/contents/a.txt"
    model.script(call("github_write", method="PUT", path=path, body=body), say("Done."))
    task = jupyter.task(approve="auto")
    (approval,) = task.until(lambda detail: detail["approvals"])["approvals"]
    line, sent, decoded = (shown["text"] for shown in approval["shown"])
    assert (line, decoded, hub.seen) == (f"PUT {hub.url}{path}", "héllo\n", [])
    task.decide()
    task.wait("completed")
    assert hub.seen == [Seen("PUT", path, json.loads(sent))]
    assert hub.seen[0].body == {"message": "Add it", "content": "aMOpbGxvCg=="}


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (HANG_UP, "may have been made"),
        ((502, {}, None), "may have been made"),
        ((307, {"location": "/api/v3/repositories/1/issues"}, {}), "Nothing was changed"),
        ((403, {}, {"message": "Resource not accessible"}), "403: Resource not accessible."),
        ((422, {}, {"message": "Invalid", "errors": [{"field": "title"}]}), '{"field": "title"}'),
    ],
)
def test_a_failed_write_is_not_repeated(hub, use, answer, words):
    hub.answers.append(answer)
    assert words in use("github_write", method="POST", path=ISSUES, body={"title": "A"})
    assert len(hub.seen) == 1


def test_a_write_that_a_limit_refused_is_sent_after_the_wait(hub, use):
    hub.answers.append((429, {"retry-after": 1}, {"message": "A secondary rate limit."}))
    text = use("github_write", method="POST", path=ISSUES, body={"title": "A"})
    assert text == 'Waiting 1 s for GitHub\'s rate limit.\n201 Created\n{"number":7}'
    assert len(hub.seen) == 2


def test_first_requests_at_the_same_time_leave_no_client_open(hub, monkeypatch):
    made = []

    class Counted(httpx2.AsyncClient):
        def __init__(self, **options):
            super().__init__(**options)
            made.append(self)

    async def read_twice():
        client = Client(hub.url, TOKEN)
        await asyncio.gather(*(client.get(client.url(ISSUES), None) for _ in range(2)))
        await client.close()

    monkeypatch.setattr(httpx2, "AsyncClient", Counted)
    hub.data[ISSUES] = []
    asyncio.run(read_twice())
    assert [http.is_closed for http in made] == [True]
