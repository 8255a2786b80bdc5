import { deepEqual, equal, ok, rejects } from "node:assert/strict";
import { test } from "node:test";
import { allowAsShown, editOf, sendEditsFirst } from "../src/card/asking/edits";
import { Unanswered, type Link, type Listener } from "../src/link/link";
import { Session } from "../src/link/session";
import type { Call, Command, View } from "../src/protocol/types";
import { partial, view } from "./support";

/** Makes a session whose link is in the test's hands. */
function connect(record?: View, overrides: Partial<Link> = {}) {
  const [listeners, sent]: [Listener[], Command[]] = [[], []];
  const link: Link = {
    throughKernel: false,
    open: (listener) => void listeners.push(listener),
    close: () => undefined,
    send: (command) => Promise.resolve(void sent.push(command)),
    ...overrides,
  };
  const session = new Session(link, record);
  session.open();
  session.close(); // This stops its clock, which would keep Node from exiting.
  ok(listeners[0]);
  return { session, server: listeners[0], sent };
}

test("a notebook's record offers no controls until the server has sent its own view", () => {
  const { session, server } = connect(view({}, { version: 99 }));
  equal(session.controllable.value, false);
  server.view(view({}, { version: 1 }), true);
  deepEqual([session.controllable.value, session.current.value?.version], [true, 1]);
});

test("a view that is older than the server's last is ignored", () => {
  const { session, server } = connect();
  for (const version of [5, 4]) server.view(view({}, { version }), false);
  equal(session.current.value?.version, 5);
});

test("a task that the server no longer has offers no controls", () => {
  const { session, server } = connect();
  server.view(view(), true);
  server.connection("unknown");
  equal(session.controllable.value, false);
});

test("a card that is linked through the kernel offers no controls while its cell waits", () => {
  const { session, server } = connect(undefined, { throughKernel: true });
  server.view(view({}, { blocking: true }), true);
  equal(session.controllable.value, false);
  server.view(view({}, { blocking: false }), true);
  equal(session.controllable.value, true);
});

test("a refused command leaves the server's reason on the card", async () => {
  const { session } = connect(undefined, { send: () => Promise.reject(new Error("Too late.")) });
  equal(await session.send({ type: "pause" }), false);
  equal(session.problem.value, "Too late.");
});

test("receipts answer commands in order, and a lost connection fails the rest", async () => {
  const unanswered = new Unanswered();
  const [first, second] = [unanswered.add(), unanswered.add()];
  unanswered.answer({ type: "ack" });
  unanswered.abandon("Lost.");
  await Promise.all([first, rejects(second, /Lost/)]);
});

function waiting(id: string, fields: Partial<Call> = {}): Call {
  const call = { id, tool: "python", editable: "code", arguments: { code: "old" } };
  return partial<Call>({ ...call, access: "asks", guarded: [], ...fields });
}

test("an editor whose text was not changed allows the call as it was proposed", async () => {
  const [{ session, sent }, call] = [connect(), waiting("same")];
  editOf(session, call).value = "old";
  await allowAsShown(session, call);
  deepEqual(sent, [{ type: "decide", ids: ["same"], allow: true, edited: undefined }]);
});

test("before a tool is allowed, open edits are sent for just the calls that would run", async () => {
  const { session, server, sent } = connect();
  const calls = [
    waiting("runs"),
    waiting("other", { tool: "shell" }),
    waiting("guarded", { guarded: [".env"] }),
    waiting("always", { access: "always" }),
  ];
  server.view(view({ calls }, { approvals: calls.map(({ id }) => id) }), true);
  for (const call of calls) editOf(session, call).value = "new";
  await sendEditsFirst(session, "python");
  deepEqual(sent, [{ type: "decide", ids: ["runs"], allow: true, edited: "new" }]);
});
