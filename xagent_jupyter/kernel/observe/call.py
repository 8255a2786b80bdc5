"""Puts together what one call's code reads and changes, and has Undo keep what it needs."""

import ast
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from msgspec.structs import replace

from ...disk.backups import Backups
from ...protocol.kernel.messages import Acting
from ...protocol.observed import ABSENT, Change, Gap, Input
from ..describe import variables
from ..secrets import finder
from ..undo import dataframes, snapshots
from ..undo.objects import package_of
from . import hooks, modules, names, tables, values
from .files import Files

# A database's driver is often native code, which raises no audit event. These names give it away.
_OF_DATABASES = {
    *("connect", "create_engine", "cursor", "execute", "executemany", "sql", "duckdb", "to_sql"),
    *("read_sql", "read_sql_query", "read_sql_table", "read_database", "read_database_uri"),
}
_MAY_WRITE = re.compile(
    r"save|write_|imwrite|dump_|export|sink_|to_(?:parquet|feather|hdf|netcdf|file)"
)
_NATIVE = {"polars", "pyarrow"}
_NEARBY = 20  # This many of the folders that the code names are watched.


@dataclass
class Observed:
    inputs: list[Input] | None = None
    effects: list[Change] = field(default_factory=list)
    timings: list[float] = field(default_factory=list)


@contextmanager
def observing(
    shell: InteractiveShell, tree: ast.Module, work: Acting, called: Iterable[object] = ()
) -> Iterator[Observed]:
    """Surround one call. The result is filled in when it ends."""
    try:
        reach = names.reach(tree, shell.user_ns, called)
    except RecursionError:
        reach = names.Reach(dynamic=True)
    observed, space, folder = Observed(), _Variables(shell, reach), _working_folder()
    backups = Backups(Path(work.backups)) if work.backups else None
    files = Files(finder.current().masker, backups, work.call, lambda: _folders(reach.texts))
    used = reach.named | reach.attributes | reach.inside
    if _gaps(shell, reach) or space.opaque or any(map(_MAY_WRITE.search, used)):
        files.watch_folders()

    with snapshots.of(shell).watching(work.key, reach.named, reach.deleted) as call:
        try:
            with hooks.listening(shell, files):
                yield observed
        finally:
            space.look_again(call)

    with suppress(Exception):  # The call has run. With no inputs, it is shown as not checked.
        observed.effects += space.effects(call)
        from_modules = modules.inputs(reach.imported | space.modules, reach, files)
        from_files, effects = files.finish()
        observed.effects += effects
        if _working_folder() != folder:
            observed.effects.append(Change("other", "cwd", "the working folder"))
        observed.timings = [t for n in reach.named for t in _timings(shell.user_ns.get(n))][:2000]
        gaps = map(Input.unchecked, _gaps(shell, reach) | files.gaps)
        observed.inputs = [*space.inputs, *from_modules, *from_files, *gaps]


class _Variables:
    """The variables that some code can reach, before it runs and after."""

    def __init__(self, shell: InteractiveShell, reach: names.Reach) -> None:
        self._shell, self._named = shell, reach.named
        found = variables.reachable(shell, reach.named)
        self._ids = {name: id(value) for name, value in found.items()}
        wanted = (reach.named - (reach.deleted - reach.read)) & found.keys()
        self._before = before = {name: values.look(name, found[name]) for name in sorted(wanted)}
        self._after: dict[str, values.Look] = {}
        read = {name: look for name, look in before.items() if name in reach.read}
        self.inputs = [look.input for look in read.values() if not look.is_imported]
        self.modules = {module for look in read.values() for module in look.modules}
        self.opaque = {n for n, look in read.items() if look.fingerprint.gap in ("opaque", "large")}
        # The code must be able to free what it deletes, and to close a file by letting it go.
        self._held = {n: found[n] for n in wanted - reach.deleted if before[n].fingerprint.digest}
        self._unseen = self.opaque | (read.keys() - self._held.keys())
        for name in reach.deleted & wanted:
            before[name].table = None

    def look_again(self, call: snapshots.Call) -> None:
        """Tell Undo what has become of the objects that the variables held."""
        call.unseen = set(self._unseen)
        while self._held:
            name, value = self._held.popitem()
            then, now = self._before[name], values.look(name, value)
            self._after[name] = now
            if now.fingerprint != then.fingerprint:
                call.altered.add(name)
                # A table's snapshot shares the objects in its cells, such as lists.
                if (
                    dataframes.is_frame(value)
                    and dataframes.copies_on_write()
                    and then.table is None
                ):
                    call.unseen.add(name)

    def effects(self, call: snapshots.Call) -> Iterator[Change]:
        now = variables.reachable(self._shell, self._named)
        for name in self._ids | now:
            then = self._before.get(name)
            if name not in now:
                yield Change(
                    "variable", name, before=then.input.digest if then else "", after=ABSENT
                )
            elif name not in self._ids:
                if not values.is_imported(now[name]):
                    yield Change("variable", name, before=ABSENT)
            elif self._ids[name] != id(now[name]):
                yield _change(name, then, values.look(name, now[name]), now[name])
            elif name in call.altered | call.edited:
                change = _change(name, then, self._after.get(name), now[name])
                yield replace(change, before="") if change.before == change.after else change


def _change(name: str, then: values.Look | None, now: values.Look | None, value: Any) -> Change:
    if not (then and now):
        return Change("variable", name)
    change = then.change_to(now, value)
    # Equal digests prove equal content only if they cover all of it.
    unproved = now.input.gap or tables.is_retyped(then.table, value)
    return replace(change, before="") if unproved and change.before == change.after else change


def _gaps(shell: InteractiveShell, reach: names.Reach) -> dict[Gap, None]:
    used = reach.attributes | reach.inside
    readers = (shell.user_ns.get(name) for name in reach.inside if hooks.READER.fullmatch(name))
    packages = {str(reader.__module__).partition(".")[0] for reader in readers if callable(reader)}
    found: dict[Gap, object] = {
        "connection": _OF_DATABASES & (used | reach.imported),
        "environment": {"environ", "getenv"} & (used | reach.named),
        "native": any(map(hooks.NATIVE_READER.fullmatch, reach.inside)) or packages & _NATIVE,
        "dynamic": reach.dynamic,
    }
    return {gap: None for gap, is_there in found.items() if is_there}


def _working_folder() -> Path | None:
    try:
        return Path.cwd()
    except OSError:  # It has been deleted.
        return None


def _folders(texts: list[str]) -> set[Path]:
    """Code writes where it says, or else in the working folder."""
    if not (here := _working_folder()):
        return set()
    words = (word for text in texts[:1000] if "/" in text for word in text[:1000].split())
    named = list(dict.fromkeys(word.strip("'\"") for word in words if "/" in word))[:_NEARBY]
    folders = {here}
    for word in named:
        with suppress(ValueError, OSError):
            path = (here / os.path.expanduser(word)).resolve()  # noqa: PTH111
            folders.add(path if path.is_dir() else path.parent)
    return folders - {Path(here.anchor)} | {here}


def _timings(value: Any) -> Iterator[float]:
    """How long scikit-learn says that its fits took, so that a replay can tell those figures."""
    if "sklearn" not in sys.modules:
        return
    with suppress(Exception):
        if package_of(type(value)) == "sklearn":
            yield from _timings(vars(value))
            value = vars(value).get("cv_results_")
        if type(value) is dict or (dataframes.is_frame(value) and value.ndim == 2):
            for name in value if len(value.keys()) < 1000 else ():
                if type(name) is str and name.endswith(values.TIMINGS):
                    yield from sys.modules["numpy"].ravel(value[name]).astype(float).tolist()
