"""How events change a lane's conversation, and which remarks they add to the card."""

from .. import events as e
from ..chat import Reasoning, Text
from ..kernel.state import KernelState
from ..record import format1
from ..task import Attachment, Note, Remark, RemarkKind, Reply, Task


def add_remark(task: Task, lane: int, kind: RemarkKind, text: str, diff: str = "") -> None:
    task.touch(Remark(task.seq + 1, task.turn, lane, kind, text, diff))


def tell_all(task: Task, note: Note) -> None:
    task.lanes[e.MAIN].unheard.append(note)
    if note.kind != "note":
        task.shared.append(note)
        for step in task.plan.unfinished if task.plan else ():
            if lane := task.lanes.get(step.number):
                lane.unheard.append(note)


def tell_background(task: Task, event: e.Told) -> None:
    notes = [Note(p.text, event.topic, passage=p) for p in event.passages if p.text]
    task.run.named_cells |= {passage.cell for passage in event.passages if passage.named}
    task.told[event.topic] = event.inputs
    if event.topic == "rules":
        task.instructions = event.inputs if event.in_force is None else event.in_force
    if event.replaces:
        task.background = [note for note in task.background if note.kind != event.topic]
    task.background += notes
    at_work = [step.number for step in task.plan.unfinished] if task.plan else []
    for number in {e.MAIN, *at_work} & task.lanes.keys():
        task.lanes[number].unheard += notes


def add_note(task: Task, event: e.Noted) -> None:
    lane = task.lanes[event.lane]
    if event.kind == "farewell":
        *before, request = lane.unheard
        lane.history += [note for note in before if note.kind == "user"]
        others = [note for note in before if note.kind != "user"]
        lane.unheard = [*others, request, Note(event.text, "note")]
    elif event.kind == "scene":
        lane.kernel = event.kernel or format1.kernel_state(event.text)
        lane.variables |= dict.fromkeys(variable.name for variable in lane.kernel.variables)
        lane.unheard.append(Note(event.text, "scene", kernel=lane.kernel))
    else:
        lane.places = event.text if event.kind == "places" else lane.places
        lane.unheard.append(Note(event.text, event.kind))


def attach(task: Task, event: e.Attached) -> None:
    task.attachments[event.name] = Attachment(event.seq, Note(event.note, "briefing"))
    tell_all(task, task.attachments[event.name].note)


def detach(task: Task, event: e.Detached) -> None:
    attachment = task.attachments.pop(event.name)
    for notes in task.shared, *(lane.unheard for lane in task.lanes.values()):
        notes[:] = [note for note in notes if note is not attachment.note]
    if attachment.sent:
        tell_all(task, Note(event.note, "briefing"))
        add_remark(task, e.MAIN, "removal", f"Removed {event.name}")


def move(task: Task, event: e.Moved) -> None:
    task.origin = event.origin
    if event.unattached:
        text = "The notebook had no kernel, so one was started. To use it, open the notebook anew."
        add_remark(task, e.MAIN, "kernel", text)


def see_kernel(task: Task, event: e.KernelSeen) -> None:
    lane = task.lanes[event.lane]
    if lane.kernel_life not in ("", event.life):
        fate = "is a new one" if event.life else "has ended"
        text = f"The kernel {fate}, so the variables from before are gone."
        add_remark(task, event.lane, "kernel", text)
    lane.kernel_life = event.life
    lane.described_in = task.turn if event.described else lane.described_in


def compact(task: Task, event: e.Compacted) -> None:
    lane = task.lanes[event.lane]
    old, lane.compaction = lane.compaction or e.Compacted(0, 0, 0), event
    if event.plotless != old.plotless:
        add_remark(task, event.lane, "compaction", "Older plots are no longer sent to the model.")
        return
    clips = (event.clipped, event.characters) != (old.clipped, old.characters)
    what = "Long messages of earlier turns" if clips else "Older results"
    add_remark(task, event.lane, "compaction", f"{what} were shortened to fit the model.")


def begin_reply(task: Task, event: e.Requested) -> None:
    lane = task.lanes[event.lane]
    # Background comes first and the user's own words last, where a model heeds them most.
    order = ["rules", "notebook", "places", "scene", "files", "briefing", "note", "user"]
    lane.history += sorted(lane.unheard, key=lambda note: order.index(note.kind))
    lane.unheard = []
    task.run.kernel = task.run.kernel or lane.kernel or KernelState()
    step = None if event.lane == e.MAIN else task.step(event.lane)
    lane.draft = Reply(event.seq, task.turn, event.lane, event.model, step)
    lane.given_up, task.window, task.run.models[event.model] = False, event.window, None
    task.asked = task.asked if task.replay else event.model
    for name, attachment in task.attachments.items():
        if not attachment.sent:
            attachment.sent = True
            task.touch(Remark(attachment.at, task.turn, e.MAIN, "attachment", name))
    task.touch(lane.draft, step)


def end_reply(task: Task, event: e.Replied) -> None:
    lane = task.lanes[event.lane]
    reply, lane.draft = lane.draft, None
    assert reply
    reply.streaming, reply.partial, reply.code, reply.progress = False, event.partial, "", None
    reply.parts, reply.cut = event.parts, lane.compaction
    reply.text = "".join(part.text for part in event.parts if isinstance(part, Text)).strip()
    reply.reasoning = "\n\n".join(p.text for p in event.parts if isinstance(p, Reasoning)).strip()
    task.usage += event.usage
    task.run.usage += event.usage
    lane.given_up = event.partial
    if not event.partial:
        lane.history.append(reply)
        if reply.step:
            reply.step.replies.append(reply)
    task.touch(reply, reply.step)
