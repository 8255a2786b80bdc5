"""What an update costs the page: at 500 steps against 10, and among 50 cards against one."""

import shutil
import tempfile
from statistics import median

import nbformat
from browser.lab import ARGUMENTS, RECORD, Lab
from playwright.sync_api import expect, sync_playwright
from support.scripted import ScriptedModel, python, say
from support.server import Server

RUNS = 3
NOTE_SOCKETS = """() => { window.sockets = []; window.WebSocket = class extends WebSocket {
    constructor(...given) { super(...given); sockets.push(this); }
} }"""
# Copies of a real step are handed to the card's socket, so that only the page's work is timed.
MEASURE = """async ([{ head, runs, steps: [step], replies: [reply], calls: [call] }, size]) => {
    const socket = sockets.findLast(({ url }) => url.includes(head.task_id));
    const card = document.querySelector(".jp-Notebook .xa-card");
    const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    const rows = (ids) => ({
        steps: ids.map((id) => ({ ...step, id, at: 100 * id })),
        replies: ids.map((id) => ({ ...reply, id: 100 + id, step: id, at: 100 * id })),
        calls: ids.map((id) => ({ ...call, id: `c${id}`, reply: 100 + id, at: 100 * id })),
    });
    async function update(rows) {
        const none = { steps: [], replies: [], calls: [], remarks: [], pictures: [] };
        const view = { head, runs, processes: [], ...none, ...rows };
        const data = JSON.stringify({ type: "view", view });
        await frame();
        const start = performance.now();
        socket.onmessage({ data });
        for (let turn = 0; turn < 5; turn++) await null; // The card is drawn in a microtask.
        card.offsetHeight;
        return performance.now() - start;
    }
    const fill = await update(rows(Array.from({ length: size - 1 }, (_, at) => at + 2)));
    card.scrollIntoView({ block: "end" });
    const [text, steps] = [[], []];
    for (let n = 1; n <= 20; n++) {
        const streamed = { ...reply, id: 9999, step: null, at: 1e6, text: "word ".repeat(n) };
        text.push(await update({ replies: [{ ...streamed, streaming: true }] }));
        if (!card.textContent.includes(streamed.text.trim())) throw Error("It was not drawn.");
    }
    for (let n = 1; n <= 10; n++) {
        steps.push(await update(rows([size + n])));
        if (!card.querySelector(`[data-step="${size + n}"]`)) throw Error("It was not drawn.");
    }
    return [text, steps, [fill]];
}"""


def measure(lab, views, steps):
    outputs = [
        nbformat.v4.new_output("display_data", {RECORD: {"format": 1, "view": view}})
        for view in views
    ]
    lab.create(*(nbformat.v4.new_code_cell(outputs=[output]) for output in outputs), kernel=False)
    expect(lab.page.locator(".xa-composer")).to_have_count(len(views), timeout=60_000)
    figures = lab.page.evaluate(MEASURE, [views[0], steps])
    lab.close()
    return [*map(median, figures)]


def main():
    model = ScriptedModel()
    model.respond = lambda request: say("Done.") if request.results else python("print(1)")
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(folder, model.environment, ARGUMENTS, app="jupyterlab") as server,
        sync_playwright() as playwright,
    ):
        kernel, views = server.kernel(), []
        for _ in range(50):
            task = server.task(approve="auto", kernel_id=kernel.id)
            task.wait("completed")
            views.append(task.view())
        lab = Lab(playwright.chromium.launch(executable_path=shutil.which("chromium")), server)
        lab.page.evaluate(NOTE_SOCKETS)
        cases = {"10 steps": (1, 10), "500 steps": (1, 500), "50 cards": (50, 10)}
        runs = [[measure(lab, views[:n], size) for n, size in cases.values()] for _ in range(RUNS)]
    medians = [[*map(median, zip(*case, strict=True))] for case in zip(*runs, strict=True)]
    for name, (text, step, fill) in zip(cases, medians, strict=True):
        print(
            f"  {name:9}  streamed text {text:.2f} ms ({text / medians[0][0]:.1f}x),"
            f" a new step {step:.2f} ms ({step / medians[0][1]:.1f}x), all at once {fill:.0f} ms"
        )
