"""Whether a call that was made again has read and given what the record says."""

import asyncio
import difflib
from collections.abc import Iterator
from functools import partial
from itertools import islice, product
from pathlib import PurePosixPath

from msgspec.structs import replace

from ...disk.fingerprints import of_file
from ...protocol import events as e
from ...protocol.observed import ABSENT, CHANGEABLE, FOLDER, Input, Key, listed
from ...protocol.outputs import Output, abridged
from ...protocol.record import compare, format1
from ...protocol.record.inputs import compare_inputs
from ...protocol.record.script import RecordedCall
from ...protocol.secrets import Masker
from ...protocol.secrets.events import mask_event
from ...protocol.task import Call, Replay
from ...tools.declared import declared
from ..journal import Journal

DIFF_LINES = 58


class Differs(Exception):
    place = ""  # This is a further sentence, for a change that the diff has no old line for.

    def __init__(self, what: str, old: str = "", new: str = "") -> None:
        lines = difflib.unified_diff(old.splitlines(), new.splitlines(), n=1, lineterm="")
        self.what, self.diff = what, "\n".join(list(lines)[2 : 2 + DIFF_LINES])


def judge(
    journal: Journal, replay: Replay, call: Call, recorded: RecordedCall, unmasked: list[Output]
) -> e.Compared:
    """Raises `Differs` if the replay has to stop. This reads the disk, so it is for a thread."""
    found, run, judged_by = e.Compared(), journal.task.run, declared(recorded.tool).judged_by
    if not recorded.ran or (call.started is None and call.status == recorded.status):
        return found
    own = own_work(journal, replay)
    now = [*(call.inputs or ()), *_not_read_again(journal, call, recorded)]
    # A call that ends in another way may not have come to its cells, which are not thereby missing.
    reached, is_alike = {i.key for i in now}, call.status == recorded.status
    then = [i for i in recorded.inputs or () if is_alike or i.kind != "cell" or i.key in reached]
    found.changes, found.unchecked = compare_inputs(then, now, own, judged_by != "result")

    step = call.reply.step
    where = f"Step {step.number} ({call.review.title})" if step else call.review.title
    complete = recorded.inputs is not None and all(i.digest for i in (*recorded.inputs, *now))
    by_inputs = judged_by == "inputs_alone" or (judged_by == "inputs" and complete)
    difference = _in_result(journal, replay, call, recorded, unmasked, where)
    if difference and call.status == recorded.status and not found.changes:
        verified = not (run.unchecked or run.unrecorded or found.unchecked) and run.replayed
        if by_inputs:
            difference = None
        elif verified and _is_loosely_equal(journal, call, recorded, own):
            difference, found.overlooked = None, where
    if not difference and not compare.same_plots(call.outputs, recorded.results):
        difference = Differs(f"{where} drew a plot that differs from the record")

    news = listed((change.news for change in found.changes), "; ")
    if replay.started.rerun and (call.status == "done" or call.status == recorded.status):
        if difference and run.replayed and not found.changes:
            found.differences = [difference.what]
        return found
    if taken := listed(_others_files(journal, replay, call, recorded)):
        what = f"{where} changed or removed {taken}, which the recorded run left alone"
        news = "; ".join(filter(None, [news, what]))
    if difference and call.status == "error" != recorded.status:
        difference.what = "; ".join(filter(None, [f"{where} failed this time", news]))
    elif news:
        difference = difference or Differs("")
        difference.what = news
    if difference:
        raise difference
    return found


async def look_ahead(journal: Journal, replay: Replay, calls: list[RecordedCall]) -> None:
    """Raise `Differs` before calls that reach beyond the kernel would run on changed inputs.

    Other calls are judged once they have run, so that the card can show their new results.
    """
    recorded = [found for call in calls for found in call.inputs or () if found.digest]
    writes = any(call.file_changes for call in calls)
    beyond = any(i.kind == "other" and i.gap in CHANGEABLE for c in calls for i in c.inputs or ())
    if not (recorded and (writes or beyond) and replay.started.acts) or replay.started.rerun:
        return
    # A file that is not there may be named from another folder here, which the call will show.
    files = await asyncio.to_thread(lambda: list(_files_now(journal, recorded)))
    now = [found for found in files if found.digest != ABSENT]
    if names := [found.name for found in recorded if found.kind == "variable"]:
        kernel = journal.host.kernel(journal.task, e.MAIN)
        now += (await kernel.do("look", {"names": names})).inputs or ()
    looked = {found.key for found in now}
    recorded = [found for found in recorded if found.key in looked]
    if changes := compare_inputs(recorded, now, own_work(journal, replay), False)[0]:
        raise Differs(listed(dict.fromkeys(change.news for change in changes), "; "))


def own_work(journal: Journal, replay: Replay) -> dict[Key, set[str]]:
    """The digests that the recorded run, or its replay, has given to files and cells."""
    own: dict[Key, set[str]] = {}
    calls: list[Call | RecordedCall] = [*replay.script.calls, *journal.task.calls.values()]
    for effect in (effect for call in calls for effect in call.effects):
        if effect.kind != "variable":
            own.setdefault(effect.key, set()).add(effect.after)
    return own


def _others_files(
    journal: Journal, replay: Replay, call: Call, recorded: RecordedCall
) -> Iterator[str]:
    """The files, of no cell's making, that the call has changed and the recorded run has not."""
    places, written = journal.host.places(journal.task), journal.host.written
    if recorded.inputs is None or places.remote or any(i.gap == "many" for i in recorded.inputs):
        return
    for effect in call.effects:
        is_lost = effect.before not in ("", ABSENT, FOLDER, effect.after)
        is_other = effect.kind == "file" and effect.name not in replay.script.written
        if is_lost and is_other and not written.replaced_own(places.resolve(effect.name)):
            yield effect.title


def _not_read_again(journal: Journal, call: Call, recorded: RecordedCall) -> Iterator[Input]:
    """The recorded inputs that the call has passed over, as they are now."""
    again = {found.key for found in call.inputs or ()}
    passed = [found for found in recorded.inputs or () if found.key not in again]
    if call.status != recorded.status:
        yield from (Input(f.kind, f.name, digest=ABSENT) for f in passed if f.kind == "variable")
    yield from _files_now(journal, passed)


def _files_now(journal: Journal, recorded: list[Input]) -> Iterator[Input]:
    places = journal.host.places(journal.task)
    for then in recorded:
        if then.kind == "file" and not places.remote and "\0" not in then.name:
            path = places.resolve(then.name)
            if not places.is_guarded(path):
                yield replace(of_file(path, journal.host.masker), name=then.name)


def _in_result(
    journal: Journal,
    replay: Replay,
    call: Call,
    recorded: RecordedCall,
    unmasked: list[Output],
    where: str,
) -> Differs | None:
    same_status = call.status == recorded.status
    if same_status and recorded.loose and call.digest == recorded.digest:
        return None
    then, now = replay.script.head, journal.host.places(journal.task)
    there = partial(compare.comparable, folder=then.folder, workspace=then.workspace)
    here = partial(compare.comparable, folder=str(now.folder), workspace=str(now.workspace))
    old = there(recorded.results)
    for outputs in _maskings(journal.host.masker, call.outputs, unmasked) if same_status else ():
        if recorded.loose:
            if compare.same_but_for_masks(old, recorded.digest, here(outputs)):
                return None
            continue
        # The first release's digest leaves timings and warnings out, so those must be in sight.
        (printed, warned), (was_printed, was_warned) = map(
            compare.apart, (outputs, recorded.results)
        )
        texts = there(was_printed), here(printed)
        left_out = (
            format1.left_out(texts[0], there(was_warned)),
            format1.left_out(texts[1], here(warned)),
        )
        kept, text = map(format1.digested, texts)
        if compare.same_lines(*left_out) and compare.same_but_for_masks(
            kept, recorded.digest, text
        ):
            return None

    what = f"{where} gave a result that differs from the record"
    difference = Differs(what, old, here(abridged(call.outputs, then.characters)))
    text = here(call.outputs)
    if not difference.diff and (places := compare.differing_lines(recorded.grid, text)):
        lines = text.split("\n")
        sign, line = "+" if len(places) == 1 else " ", f"line {places[0] + 1:,}"
        hunks = (f"@@ -{n + 1} +{n + 1} @@\n{sign}{lines[n][:500]}" for n in places)
        difference.diff = "\n".join(islice(hunks, DIFF_LINES // 2))
        where = line if len(places) == 1 else f"one of the lines below, from {line} on"
        difference.place = f" The result first differs in {where}, which the record left out."
    return difference


def _is_loosely_equal(
    journal: Journal, call: Call, recorded: RecordedCall, own: dict[Key, set[str]]
) -> bool:
    if call.loose == recorded.loose:
        return True
    # A listing can show files that the run had yet to write when it was recorded.
    places, written = journal.host.places(journal.task), journal.task.run.left
    names = {p for key in own if key not in written for p in PurePosixPath(key[1]).parts}
    lists = any(found.kind == "folder" for found in call.inputs or ())
    folders = str(places.folder), str(places.workspace)
    return lists and compare.loose_digest(call.outputs, *folders, own=names) == recorded.loose


def _maskings(
    masker: Masker, masked: list[Output], unmasked: list[Output]
) -> Iterator[list[Output]]:
    """A result as it is masked now, and as a server that knew of fewer secrets would mask it."""
    yield masked
    own, kernels = masker.known.of("server"), masker.known.of("kernel")
    for known, by_shape in product([own, own + kernels], [False, True]):
        yield mask_event(Masker(known), unmasked, by_shape)
