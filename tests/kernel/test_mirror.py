"""The copy of a workspace that a gateway's kernel keeps, with both halves in this process."""

import shutil

import pytest

from xagent_jupyter.kernel.errors import AgentError
from xagent_jupyter.kernel.execution.mirror import Mirror
from xagent_jupyter.protocol.errors import Refusal
from xagent_jupyter.protocol.kernel import messages as m
from xagent_jupyter.protocol.kernel.jobs import Result
from xagent_jupyter.protocol.outputs import Omitted, Plain
from xagent_jupyter.server.kernels import mirror as near
from xagent_jupyter.store.workspace import Workspace


class Halves:
    def __init__(self, folder):
        self.near, self._staged = folder / "workspace", folder / "staged"
        (self.near / "uploads").mkdir(parents=True)
        self.mirror = Mirror(str(self.near))
        self.far = self.mirror._folder
        self.full = False

    def ask(self, request):
        try:
            if isinstance(request, m.Stage) and self.full:
                raise OSError("No space left on device")
            return near.serve(request, Workspace(self.near), self._staged)
        except (Refusal, OSError) as error:
            raise AgentError(str(error)) from error

    def call(self, code=lambda send: None):
        """What the call shows."""

        def work(arguments, send):
            code(send)
            return Result()

        self.mirror.around(work, m.Run("", key=""), (shown := []).extend, self, 1)
        return shown


@pytest.fixture
def halves(tmp_path):
    halves = Halves(tmp_path.resolve())
    yield halves
    halves.mirror.temporary.cleanup()


def test_output_with_a_gap_comes_through_with_the_servers_path(halves):
    shown = halves.call(lambda send: send([Plain(f"{halves.far}/a"), Omitted(1, 2)]))
    assert shown == [Plain(f"{halves.near}/a"), Omitted(1, 2)]


def test_a_copy_that_was_cleaned_away_between_calls_is_fetched_again(halves):
    (halves.near / "uploads/a.csv").write_text("mine")
    halves.call()
    for folder in halves.far / "uploads", halves.far:
        shutil.rmtree(folder)
        assert halves.call() == []
        for side in halves.near, halves.far:
            assert (side / "uploads/a.csv").read_text() == "mine"
    assert (halves.far / "output").is_dir()


def test_a_file_that_the_server_could_not_take_is_sent_later_with_one_warning(halves):
    halves.full = True
    (warning,) = halves.call(lambda _: (halves.far / "output/a").write_text("result"))
    assert "output/a was not copied to the server: No space" in warning.text
    assert halves.call() == []
    halves.full = False
    halves.call()
    assert (halves.near / "output/a").read_text() == "result"


@pytest.mark.parametrize("changed", ["near", "far"])
def test_a_file_can_become_a_folder_and_a_file_again(halves, changed):
    here, there = (halves.near, halves.far)[:: 1 if changed == "near" else -1]
    names = [f"uploads/{number}" for number in range(8)]

    def change(how):
        def each(_=None):
            for name in names:
                how(here / name)

        assert (halves.call(each) if changed == "far" else each() or halves.call()) == []

    change(lambda path: path.write_text("file"))
    change(lambda path: [path.unlink(), path.mkdir(), (path / "a").write_text("inside")])
    assert {(there / name / "a").read_text() for name in names} == {"inside"}
    change(lambda path: [shutil.rmtree(path), path.write_text("again")])
    assert {(there / name).read_text() for name in names} == {"again"}
