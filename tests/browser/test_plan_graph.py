"""The drawing of a plan shows which step needs which, and nothing else."""

from copy import deepcopy
from random import Random

from playwright.sync_api import expect
from support.scripted import plan, say

from .lab import with_record

# For each edge on the page, this lists the steps that it touches, in its own order.
TOUCHED = """(graph) => {
    const boxes = [...graph.querySelectorAll(".xa-node")].map((node) => {
        const { left, top, width, height } = node.style;
        const number = Number(node.querySelector(".xa-number").textContent);
        return [number, ...[left, top, width, height].map(parseFloat)];
    });
    return [...graph.querySelectorAll(":scope > svg path")].map((path) => {
        const [length, touched] = [path.getTotalLength(), new Set()];
        for (let at = 0; at < length + 10; at += 10) {
            const { x, y } = path.getPointAtLength(at);
            for (const [number, left, top, width, height] of boxes) {
                const near = (at, start, size) => at > start - 2 && at < start + size + 2;
                if (near(x, left, width) && near(y, top, height)) touched.add(number);
            }
        }
        return [...touched];
    });
}"""


def random_plan(seed):
    """Choose what each step needs. The numbers are shuffled, since it may need a later one."""
    random = Random(seed)
    steps = random.sample(range(1, (count := random.randint(3, 12)) + 1), count)
    return {
        s: random.sample(steps[:at], random.randint(0, min(at, 3))) for at, s in enumerate(steps)
    }


def test_an_edge_touches_only_the_two_steps_that_it_joins(lab, model):
    model.script(plan("one", "two"), say("Finished."))
    for name in "one", "two":
        model.script_step(name, say("Done."))
    task = lab.server.task()
    task.wait("completed")
    real = task.view()
    step = next(step for step in real["steps"] if step["node"])

    def record(needs):
        view = deepcopy(real) | {"replies": [], "calls": []}
        view["head"]["task_id"] = "elsewhere"
        view["runs"][0]["plan"] = sorted(needs)
        view["steps"] = [
            step | {"id": number, "number": number, "node": step["node"] | {"needs": needed}}
            for number, needed in needs.items()
        ]
        return with_record({"format": 1, "view": view})

    plans = [{1: [], 2: [], 3: [1], 4: [2], 5: [1, 4]}, *map(random_plan, range(25))]
    cell, *others = map(record, plans)
    cell.outputs += [other.outputs[0] for other in others]
    lab.create(cell, kernel=False)

    graphs = lab.page.get_by_role("group", name="Plan")
    expect(graphs).to_have_count(len(plans))
    for needs, graph in zip(plans, graphs.all(), strict=True):
        edges = [[need, number] for number, needed in needs.items() for need in needed]
        assert sorted(graph.evaluate(TOUCHED)) == sorted(edges), needs
