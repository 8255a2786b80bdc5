import pytest


@pytest.fixture
def start(server, kernel):
    """Starts a task in the shared kernel. Its calls run unasked, unless `approve="ask"`."""

    def start(prompt="Go.", approve="auto", **options):
        return server.task(prompt, kernel_id=kernel.id, approve=approve, **options)

    return start


class Work:
    """Agent code that runs until the test lets it go, and then sets `finished`."""

    def __init__(self, folder):
        self.begun, self.go = folder / "begun", folder / "go"
        self.code = (
            f"import pathlib, time\npathlib.Path({str(self.begun)!r}).touch()\n"
            f"while not pathlib.Path({str(self.go)!r}).exists(): time.sleep(0.01)\nfinished = True"
        )


@pytest.fixture
def work(tmp_path):
    return Work(tmp_path)
