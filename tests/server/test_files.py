"""The workspace routes: what they serve, and that they stay inside."""

import http.client
import json
import os
import shutil
from contextlib import closing
from urllib.parse import quote, unquote

import pytest
from support.scripted import say
from support.server import TOKEN, until

from xagent_jupyter.server.routes.files import INERT


class Files:
    def __init__(self, server, task):
        self.server, self.task = server, task
        self.url = f"api/chat/workspace/{task.id}/files"
        self.root = server.data / "workspaces" / task.id

    def raw(self, method, path, body=None):
        """The path goes as it is written. Most clients would fold `..` away first."""
        with closing(http.client.HTTPConnection("127.0.0.1", self.server.port)) as connection:
            headers = {"Authorization": f"token {TOKEN}"}
            connection.request(method, f"/{self.url}/{path}", body, headers)
            response = connection.getresponse()
            return response.status, response.read()

    def listed(self):
        return [file["path"] for file in self.server.json("GET", self.url)["files"]]

    def write(self, relative, content=b"x"):
        (self.root / relative).parent.mkdir(exist_ok=True)
        (self.root / relative).write_bytes(content)


@pytest.fixture
def files(model, server):
    model.script(say("Hi."))
    task = server.task()
    task.wait("completed")
    yield Files(server, task)
    until(lambda: not list(server.data.glob("staging/*")))


@pytest.fixture
def outside(files):
    """A folder beside the workspace, whose name begins like it. It must stay as it is."""
    folder = files.root.with_name(files.root.name + "-outside")
    folder.mkdir()
    (folder / "secret.txt").write_text("secret")
    (folder / "back").symlink_to(files.root / "scratch" / "own.txt")
    files.write("scratch/own.txt")
    yield folder
    assert sorted(path.name for path in folder.iterdir()) == ["back", "secret.txt"]
    assert (folder / "secret.txt").read_text() == "secret"
    shutil.rmtree(folder)


def test_files_can_be_attached_listed_downloaded_and_deleted(server, files):
    for content in b"first", b"second":
        stored = server.json("PUT", f"{files.url}/uploads/r%C3%A9 1.csv", content=content)
    files.write("output/deep.txt")
    listed = server.json("GET", files.url)["files"]
    assert [(file["path"], file["size"]) for file in listed] == [
        ("uploads/ré 1-2.csv", 6),
        ("uploads/ré 1.csv", 5),
        ("output/deep.txt", 1),
    ]
    assert stored == listed[0]
    assert server.json("GET", files.url.replace("files", "output"))["files"] == listed[2:]
    assert server.http.get(listed[1]["url"]).content == b"first"
    server.json("DELETE", listed[1]["url"])
    assert files.listed() == ["uploads/ré 1-2.csv", "output/deep.txt"]


def test_no_spelling_of_a_path_leaves_the_workspace(files, outside):
    up = f"../{outside.name}/secret.txt"
    paths = [up, f"scratch/../{up}", f"uploads/../{up}", f"{outside}/secret.txt"]
    paths += [f"{files.root}/scratch/own.txt", f"../{files.root.name}/scratch/own.txt"]
    for path in paths:
        encoded = quote(path, safe="")
        for form in (
            path,
            encoded,
            encoded.replace(".", "%2e"),
            quote(encoded),
            encoded.replace("%2F", "%5C"),
            f"{path}%00.txt",
        ):
            assert files.raw("GET", form)[0] == files.raw("DELETE", form)[0] == 404, form
            if "%25" not in form:  # Encoded twice it is a plain name, with percent signs in it.
                assert files.raw("PUT", form, b"x")[0] == 400, form
    for form in "..", "%2E%2E", ".", "uploads/", "uploads/..", "C:x", "scratch/x", "x" * 5000:
        assert (files.raw("GET", form)[0], files.raw("PUT", form, b"x")[0]) == (404, 400), form
    assert files.raw("GET", f"%c0%ae%c0%ae/{outside.name}/secret.txt")[0] == 400
    assert files.listed() == ["scratch/own.txt"]


def test_the_tasks_id_cannot_name_another_folder(server, files, outside):
    for name in outside.name, "..", "%2E%2E", f"{files.root.name}%2F..%2F{outside.name}":
        files.url = f"api/chat/workspace/{name}/files"
        assert {files.raw(method, "secret.txt")[0] for method in ("GET", "PUT", "DELETE")} == {404}


def test_no_link_is_listed_or_followed(files, outside):
    links = {
        "scratch/file": outside / "secret.txt",
        "scratch/folder": outside,
        "scratch/loop": files.root / "scratch/loop",
        "output": outside,
    }
    for name, target in links.items():
        (files.root / name).symlink_to(target)
    assert files.listed() == ["scratch/own.txt"]
    for path in *links, "scratch/folder/secret.txt", "scratch/folder/back", "output/secret.txt":
        assert files.raw("GET", path)[0] == files.raw("DELETE", path)[0] == 404, path


def test_an_upload_is_not_written_through_a_link(files, outside):
    uploads = files.root / "uploads"
    uploads.symlink_to(outside)
    status, body = files.raw("PUT", "uploads/new.txt", b"x")
    assert (status, b"symbolic link" in body) == (409, True)

    uploads.unlink()
    uploads.mkdir()
    for name in "secret.txt", "absent.txt":
        (uploads / name).symlink_to(outside / name)
        assert json.loads(files.raw("PUT", name, b"x")[1])["name"] == name.replace(".", "-2.")


def test_what_is_not_a_plain_file_breaks_no_listing_and_hangs_no_download(files):
    os.mkfifo(files.root / "scratch/pipe")
    files.write(os.fsdecode(b"scratch/latin-\xe9"))
    files.write("scratch/own.txt")
    assert files.listed() == ["scratch/own.txt"]
    assert files.raw("GET", "scratch/pipe")[0] == files.raw("GET", "scratch")[0] == 404


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("page.html", "text/html"),
        ("plot.svg", "image/svg+xml"),
        ("page.html.gz", "application/octet-stream"),
        ("page", "application/octet-stream"),
        ('a"; b=\r\nSet-Cookie: 名=1%20?#<i>.txt', "text/plain"),
    ],
)
def test_a_download_is_inert_and_its_name_stays_text(server, files, name, kind):
    files.write(f"output/{name}", b"<script>1</script>")
    (file,) = server.json("GET", files.url)["files"]
    response = server.http.get(file["url"])
    headers = response.headers
    assert (file["name"], response.content) == (name, b"<script>1</script>")
    assert (headers["Content-Type"], headers["X-Content-Type-Options"]) == (kind, "nosniff")
    assert headers["Content-Security-Policy"].split(", ")[-1] == INERT
    assert headers["Cross-Origin-Resource-Policy"] == "same-origin"
    written = headers["Content-Disposition"].removeprefix("inline; filename*=utf-8''")
    assert (unquote(written), set(written) & set('"; \r\n')) == (name, set())


def test_an_upload_that_breaks_off_leaves_nothing(server, files):
    with closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection:
        headers = {"Authorization": f"token {TOKEN}", "Content-Length": "1000"}
        connection.request("PUT", f"/{files.url}/uploads/half", b"x" * 500, headers)
        until(lambda: list(server.data.glob("staging/*")))
    until(lambda: not list(server.data.glob("staging/*")))
    assert files.listed() == []
