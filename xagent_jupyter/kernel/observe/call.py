"""Puts together what one call's code reads and changes, and keeps what Undo needs."""

import ast
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from msgspec.structs import replace

from ...disk.backups import Backups
from ...protocol.kernel.messages import Acting
from ...protocol.observed import ABSENT, Change, Gap, Input
from ..describe import variables
from ..secrets import finder
from ..secrets.objects import is_the_users
from ..undo import dataframes, snapshots
from ..undo.objects import package_of
from . import hooks, names, values
from .files import Files

# A database's driver is often native code, which raises no audit event. These names give it away.
_OF_DATABASES = {
    *("connect", "create_engine", "cursor", "execute", "executemany", "sql", "duckdb", "to_sql"),
    *("read_sql", "read_sql_query", "read_sql_table", "read_database", "read_database_uri"),
}
_NEARBY = 20  # This many of the folders that the code names are watched.


@dataclass
class Observed:
    inputs: list[Input] = field(default_factory=list)
    effects: list[Change] = field(default_factory=list)
    timings: list[float] = field(default_factory=list)


@contextmanager
def observing(
    shell: InteractiveShell, tree: ast.Module, work: Acting, called: Iterable[object] = ()
) -> Iterator[Observed]:
    """Surround one call. The result is filled in when it ends."""
    space, observed = shell.user_ns, Observed()
    try:
        reach = names.reach(tree, space, called)
    except RecursionError:
        reach = names.Reach(dynamic=True)
    backups = Backups(Path(work.backups)) if work.backups else None
    files = Files(finder.current().masker, backups, work.call)
    files.watch_folders(_folders(reach.texts))
    found = variables.reachable(shell, reach.named)
    ids = {name: id(value) for name, value in found.items()}
    before = {
        name: values.look(name, found[name])
        for name in sorted((reach.named - (reach.deleted - reach.read)) & found.keys())
    }
    # The code must be able to free what it deletes, and to close a file by letting it go.
    held = {n: found[n] for n in before.keys() - reach.deleted if before[n].fingerprint.digest}
    for name in reach.deleted & before.keys():
        before[name].table = None
    del found

    with snapshots.of(shell).watching(work.key, reach.named, reach.deleted) as call:
        try:
            with hooks.listening(files):
                yield observed
        finally:
            after = {name: values.look(name, value) for name, value in held.items()}
            call.altered = {n for n in held if after[n].fingerprint != before[n].fingerprint}
            call.unseen = {
                n for n in reach.read & before.keys() if _is_unseen(before[n], n in held)
            }
            call.unseen |= {n for n in call.altered if _hides_objects(before[n], held[n])}
            held.clear()

    now = variables.reachable(shell, reach.named)
    for name in ids | now:
        rebound = ids.get(name) != (id(now[name]) if name in now else None)
        changed = rebound or name in call.altered or name in call.edited
        if changed and not (name not in ids and values.is_imported(now[name])):
            new = None if rebound else after.get(name)
            observed.effects.append(_effect(name, name in ids, before.get(name), now, new))
    read = {name: look for name, look in before.items() if name in reach.read}
    observed.inputs = [look.input for look in read.values() if not look.is_imported]
    modules = reach.imported.union(*(look.modules for look in read.values()))
    observed.inputs += _of_modules(modules, reach, files)
    inputs, effects = files.finish()
    observed.inputs += [*inputs, *map(Input.unchecked, _gaps(reach) | files.gaps)]
    observed.effects += effects
    observed.timings = [t for name in reach.named & now.keys() for t in _timings(now[name])][:2000]


def _is_unseen(look: values.Look, looked_again: bool) -> bool:
    """Whether the code could have changed it in place without our noticing."""
    return not looked_again or look.fingerprint.gap in ("opaque", "large")


def _hides_objects(look: values.Look, value: object) -> bool:
    return dataframes.is_frame(value) and dataframes.copies_on_write() and look.table is None


def _effect(
    name: str, existed: bool, then: values.Look | None, now: dict[str, Any], new: values.Look | None
) -> Change:
    if name not in now:
        return Change("variable", name, before=then.input.digest if then else "", after=ABSENT)
    if not existed or then is None:
        return Change("variable", name, before="" if existed else ABSENT)
    in_place, new = new is not None, new or values.look(name, now[name])
    change = then.change_to(new, now[name])
    # Equal digests prove equal content only if they cover all of it.
    unsure = change.before == change.after and (in_place or new.input.gap)
    return replace(change, before="") if unsure else change


def _users_module(name: str) -> ModuleType | None:
    module = sys.modules.get(name)
    ours = name.partition(".")[0] in ("__main__", "xagent_jupyter")
    return module if type(module) is ModuleType and not ours and is_the_users(module) else None


def _of_modules(pending: set[str], reach: names.Reach, files: Files) -> list[Input]:
    """Note the source of the user's modules, and return the data that the code takes from them."""
    inputs, seen = [], set[str]()
    while pending := pending - seen:
        seen.add(name := min(pending))
        if not (module := _users_module(name)):
            continue
        files.reads(Path(str(module.__file__)).resolve())
        for attribute, value in list(vars(module).items()):
            if type(value) is ModuleType:
                pending.add(value.__name__)
            elif issubclass(type(value), type | FunctionType):
                pending.add(str(value.__module__))
                if type(value) is FunctionType and attribute in reach.attributes | reach.read:
                    reach.inside.update(value.__code__.co_names)
            elif attribute in reach.attributes | reach.inside and not attribute.startswith("_"):
                inputs.append(values.look(f"{name}.{attribute}", value).input)
    return inputs


def _gaps(reach: names.Reach) -> dict[Gap, None]:
    used = reach.named | reach.attributes | reach.inside
    found: dict[Gap, object] = {
        "connection": _OF_DATABASES & (reach.attributes | reach.inside | reach.imported),
        "environment": used & {"environ", "getenv"},
        "native": any(map(hooks.NATIVE_READER.fullmatch, reach.inside)),
        "dynamic": reach.dynamic,
    }
    return {gap: None for gap, is_there in found.items() if is_there}


def _folders(texts: list[str]) -> set[Path]:
    """Code writes where it says, or else in the working folder."""
    try:
        here = Path.cwd()
    except OSError:  # The working folder has been deleted.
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
