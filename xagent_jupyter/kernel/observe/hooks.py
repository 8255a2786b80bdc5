"""Hears, from Python's audit events, which files the code is about to read or change.

Native code raises no event, so the paths that a call hands to such readers and writers as those
of Parquet are noted on their way in.
"""

import ast
import glob
import os
import re
import sys
import sysconfig
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import islice
from pathlib import Path
from traceback import walk_stack
from typing import Any, TypeVar

import platformdirs
from IPython.core.interactiveshell import InteractiveShell

from ...protocol import limits
from ...protocol.observed import Gap
from .. import patches
from .files import Files, tree

T = TypeVar("T")

_BEYOND: dict[str, Gap] = {
    **dict.fromkeys(["subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn"], "process"),
    **dict.fromkeys(["os.fork", "os.forkpty", "os.startfile", "_winapi.CreateProcess"], "process"),
    **dict.fromkeys(["socket.connect", "socket.sendto", "http.client.send"], "network"),
    "sqlite3.connect": "connection",
}
# For each event, these are the places of the path that it changes, and of that path's `dir_fd`.
_CHANGES = {
    **dict.fromkeys(["os.remove", "os.rmdir"], (0, 1)),
    **dict.fromkeys(["os.mkdir", "os.chmod"], (0, 2)),
    "os.link": (1, 3),
    "os.symlink": (1, 2),
    "os.truncate": (0, None),
    "_winapi.CopyFile2": (1, None),
}
_EVENTS = {*_BEYOND, *_CHANGES, "open", "os.rename", "shutil.rmtree", "os.listdir", "os.scandir"}
_WRITING, _REPLACING = os.O_WRONLY | os.O_RDWR, os.O_TRUNC | os.O_EXCL
_FORMATS = "parquet|feather|orc|hdf|netcdf|zarr|ipc|avro|delta|file|raster"
# What pathlib's `write_text` and `write_bytes` take is the content, and not a path.
_WRITER = re.compile(
    rf"to_(?:{_FORMATS})|(?:write|sink|save|dump)_(?!text$|bytes$)\w+|imwrite|(?:Parquet|CSV)Writer"
)
READER = re.compile(
    r"(?:read|scan|open|load)_\w+|imread|(?:OS)?File|HDFStore|[dD]ataset|Parquet(?:File|Dataset)"
)
_PATH_KEYWORD = re.compile(r"path|source|file|where|path_or_buf|file_?name|input_file|root_path")
_WRITING_MODE = re.compile(r"(?:[wax]|r\+)b?\+?")
_URL = re.compile(r"[\w+:]+://")
# These modules start a process or read a file only to find out about this machine.
_OF_THE_MACHINE = ("platform", "ctypes.util", "joblib.externals.loky.backend.context")
# In a function, these read files that nothing tells us of.
NATIVE_READER = re.compile(rf"(?:read|open)_(?:{_FORMATS}|table|dataset)|scan_\w+|polars|pl")

_listening: "_Listener | None" = None


@contextmanager
def listening(shell: InteractiveShell, files: Files) -> Iterator[None]:
    global _listening
    patches.add_audit_hook(_audit)
    _listening = _Listener(files)
    # Magics such as `%%time` compile their code themselves.
    shell.ast_transformers.append(notes := NotePaths())
    try:
        yield
    finally:
        _listening = None
        with suppress(ValueError):
            shell.ast_transformers.remove(notes)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if _listening and event in _EVENTS:
        _listening.hear(event, arguments)


class _Listener:
    def __init__(self, files: Files) -> None:
        self._files, self._process = files, os.getpid()
        # A thread that was already running does other work than this call's.
        self._others = set(threading.enumerate()) - {threading.current_thread()}
        self._lock, self._busy = threading.RLock(), False

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if threading.current_thread() in self._others or os.getpid() != self._process:
            return
        with self._lock:
            if self._busy:  # Taking a backup raises events too.
                return
            self._busy = True
            try:
                with suppress(Exception):  # The code's own call is what should fail, if any.
                    self._handle(event, arguments)
            finally:
                self._busy = False

    def _handle(self, event: str, arguments: tuple[Any, ...]) -> None:
        files = self._files
        if event in _BEYOND:
            if not _is_a_librarys_own():
                files.gaps[_BEYOND[event]] = None
                if _BEYOND[event] != "network":
                    files.watch_folders()
        elif event in _CHANGES:
            place, folder = _CHANGES[event]
            follows = event in ("os.chmod", "os.truncate")
            if folder is None or arguments[folder] == -1:
                for path in _users(arguments[place], follows):
                    if event == "os.mkdir" and _needs_a_new_folder():
                        files.reads(path)
                    self._takes(path) if event == "os.remove" else files.changes(path)
        elif event == "open":
            self._opens(*arguments)
        elif event in ("os.rename", "shutil.rmtree"):
            targets = list(_users(arguments[1], False)) if event == "os.rename" else []
            for top in _users(arguments[0], False):
                for path in tree(top):
                    self._takes(path)
                if targets and top.is_dir() and not targets[0].exists():
                    files.reads(targets[0])  # If it were there, the folder would go into it.
            for target in targets:
                files.may_change(target)
        elif event == "native":
            self._hands_over(*arguments)
        else:
            for path in _users(arguments[0] or "."):
                if not _is_a_librarys_own():
                    files.lists(path)

    def _takes(self, path: Path) -> None:
        """To move or remove a file, the code needs it as much as to read it."""
        self._files.reads(path)
        self._files.changes(path)

    def _opens(self, name: object, mode: str | None, flags: int) -> None:
        for path in _users(name):
            # `os.open` gives no mode, and may mean a name in a folder that it does not tell of.
            reads = not flags & _REPLACING and (mode or path.exists())
            if reads and not _is_a_librarys_own():
                self._files.reads(path)
            if flags & _WRITING:
                self._files.changes(path)

    def _hands_over(self, name: str, writes: bool) -> None:
        if _URL.match(name):
            self._files.gaps["network"] = None
            return
        name = os.path.expanduser(name)  # noqa: PTH111 (Path's raises on "~x".)
        matches = glob.iglob(name, recursive=True) if "*" in name else [name]  # noqa: PTH207
        for top in (
            p for match in islice(matches, limits.CHECKED_FILES + 1) for p in _users(match)
        ):
            if writes:
                self._files.may_change(top)
            elif top.exists():
                for path in tree(top):
                    self._files.lists(path) if path.is_dir() else self._files.reads(path)


def noted(value: T, writes: bool) -> T:
    """The agent's code passes an argument through this, if it may be a path for native code."""
    for item in islice(value, limits.CHECKED_FILES + 1) if isinstance(value, list) else [value]:
        if _listening and issubclass(type(item), str | Path) and 0 < len(str(item)) < 1000:
            _listening.hear("native", (str(item), writes))
    return value


class NotePaths(ast.NodeTransformer):
    """Functions are left as they are, since they outlive the call and may be sent elsewhere."""

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            return node
        self.generic_visit(node)
        if isinstance(node, ast.Call):
            name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
            if _WRITER.fullmatch(name):
                # A writer that is no method takes the table first, and the path second.
                _note_paths(node, 2, writes=True)
            elif READER.fullmatch(name):
                mode = _mode(node) or "a" * (name == "HDFStore")
                if not mode.startswith(("w", "x")):
                    _note_paths(node, 1, writes=False)
                if mode:
                    _note_paths(node, 1, writes=True)
        return node


def _mode(call: ast.Call) -> str:
    """The mode of a call such as `h5py.File(path, "w")`, if it is one for writing."""
    given = [*call.args[1:2], *(word.value for word in call.keywords if word.arg == "mode")]
    texts = (str(node.value) for node in given if isinstance(node, ast.Constant))
    return next(filter(_WRITING_MODE.fullmatch, texts), "")


def _note_paths(call: ast.Call, places: int, writes: bool) -> None:
    call.args[:places] = [_noting(argument, writes) for argument in call.args[:places]]
    for keyword in call.keywords:
        if _PATH_KEYWORD.fullmatch(keyword.arg or ""):
            keyword.value = _noting(keyword.value, writes)


def _noting(argument: ast.expr, writes: bool) -> ast.expr:
    if isinstance(argument, ast.Starred):
        return argument
    call = ast.parse(f"__import__({__name__!r}, fromlist='_').noted(0, {writes})", mode="eval").body
    assert isinstance(call, ast.Call)
    for node in ast.walk(call):
        ast.copy_location(node, argument)
    call.args[0] = argument
    return call


def _users(name: Any, follows_link: bool = True) -> Iterator[Path]:
    """Yield the path, unless it is a descriptor, or belongs to the system or to a library."""
    if isinstance(name, int) or (text := os.fsdecode(name)).startswith("<"):
        return
    if (text := os.path.abspath(text)).startswith(_not_the_users()):  # noqa: PTH100 (It is faster.)
        return
    path = Path(text)
    path = path.resolve() if follows_link else path.parent.resolve() / path.name
    if not {"__pycache__", "site-packages", ".ipynb_checkpoints"} & set(path.parts):
        yield path


@cache
def _not_the_users() -> tuple[str, ...]:
    home = Path.home()
    folders: list[str | Path] = [
        *(sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")),
        *(Path(prefix, "share") for prefix in (sys.prefix, "/usr", "/usr/local")),
        *("/dev/fd", "/proc", "/sys", "/etc", "/usr/lib", "/System", "/Library"),
        *(home / name for name in (".ipython", ".matplotlib", ".config/matplotlib", ".fonts")),
        *filter(None, [os.environ.get("MPLCONFIGDIR"), platformdirs.user_cache_dir("matplotlib")]),
    ]
    devices = (os.devnull, "/dev/urandom", "/dev/std", "/dev/tty", "/dev/pt")
    return (*(os.path.join(folder, "") for folder in folders), *devices)  # noqa: PTH118


def _needs_a_new_folder() -> bool:
    """Whether the code that is making a folder would fail if the folder were there."""
    caller = next(frame for frame, _ in walk_stack(None) if frame.f_globals is not globals())
    takes_any = caller.f_locals.get("exist_ok") or caller.f_code.co_name == "mkdtemp"
    return not takes_any and not _is_a_librarys_own()


def _is_a_librarys_own() -> bool:
    """Whether an import is under way, or a library is finding out about this machine."""
    for frame, _ in walk_stack(None):
        if frame.f_code.co_filename.startswith("<agent-"):
            return False
        module = str(frame.f_globals.get("__name__"))
        if module.startswith(("importlib.", "_frozen_importlib")) or module in _OF_THE_MACHINE:
            return True
    return False
