/** Makes requests and opens sockets to the Jupyter server that served this page. */

import type { IMimeBundle } from "@jupyterlab/nbformat";
import { PAGE_CONFIG_ID } from "../patches";

interface PageConfig {
  baseUrl?: string;
  wsUrl?: string;
  token?: string;
  appendToken?: boolean | string;
}

export class Refused extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 10_000;

/** The server closes a browser's sockets with this code when the user logs out. */
const LOGGED_OUT = 4401;
/** This mark is kept on the document, since each widget has its own copy of this module. */
const LOGGED_OUT_MARK = "data-xagent-logged-out";

/** When one socket opens, the others retry at once, so a card is not back before its page is. */
const CONNECTED = "xagent-connected";

let config: PageConfig | undefined;

function page(): PageConfig {
  const text = () => document.getElementById(PAGE_CONFIG_ID)?.textContent ?? "{}";
  return (config ??= JSON.parse(text()) as PageConfig);
}

function address(path: string, base = page().baseUrl ?? "/"): URL {
  return new URL(`${base.replace(/\/$/, "")}/api/chat/${path}`, location.href);
}

export async function request(path: string, init: RequestInit = {}): Promise<Response> {
  const { token } = page();
  const headers = new Headers(token ? { Authorization: `token ${token}` } : {});
  // JupyterHub wants this on a GET too.
  const xsrf = /(?:^|; )_xsrf=([^;]*)/.exec(document.cookie)?.[1];
  if (xsrf) headers.set("X-XSRFToken", xsrf);
  const response = await fetch(address(path), { ...init, headers, cache: "no-store" }).catch(() => {
    throw new Error("The Jupyter server cannot be reached.");
  });
  if (response.ok) return response;
  const body = (await response.json().catch(() => ({}))) as { message?: string };
  throw new Refused(response.status, body.message ?? `The server answered ${response.status}.`);
}

export async function get<T>(path: string): Promise<T> {
  return (await (await request(path)).json()) as T;
}

export async function post<T>(path: string, body: object): Promise<T> {
  return (await (await request(path, { method: "POST", body: JSON.stringify(body) })).json()) as T;
}

/** Fetches the MIME bundle for the cell whose turns start at `first_turn`. */
export function getRecord(cell: { task_id: string; first_turn: number }): Promise<IMimeBundle> {
  return get(`task/${cell.task_id}/record?first_turn=${cell.first_turn}`);
}

function connect(path: string): WebSocket {
  const { wsUrl, token, appendToken } = page();
  const url = address(path, wsUrl || undefined);
  url.protocol = url.protocol.replace("http", "ws");
  // A token in a URL ends up in logs, so it goes only where the cookie does not.
  const needsToken = url.host !== location.host || String(appendToken) === "true";
  if (token && needsToken) url.searchParams.set("token", token);
  const socket = new WebSocket(url);
  socket.addEventListener("open", () => document.dispatchEvent(new Event(CONNECTED)));
  // Some proxies do not pass on the server's close frame, so the server sends a message first.
  socket.addEventListener("message", (event: MessageEvent<string>) => {
    if (!event.data.startsWith('{"type":"closing"')) return;
    event.stopImmediatePropagation();
    socket.close();
    const { code } = JSON.parse(event.data) as { code: number };
    if (code === LOGGED_OUT) document.documentElement.setAttribute(LOGGED_OUT_MARK, "");
  });
  return socket;
}

/** Sockets stay closed after a logout, since the page's token would log the user in again. */
export function loggedOut(): boolean {
  return document.documentElement.hasAttribute(LOGGED_OUT_MARK);
}

export function whyOffline(): string {
  return loggedOut()
    ? "You have logged out. Reload the page to go on."
    : "The connection to the server is lost. Reconnecting…";
}

/**
 * Opens one socket after another, ever more slowly while they fail, until the user logs out.
 *
 * `use` resolves once its socket has closed, to whether it was of any use.
 */
export async function stayConnected(
  path: string,
  use: (socket: WebSocket) => Promise<boolean>,
  life?: AbortSignal,
): Promise<void> {
  for (let delay = FIRST_RETRY_MS; !life?.aborted; delay = Math.min(delay * 2, LAST_RETRY_MS)) {
    if (loggedOut()) return;
    if (await use(connect(path))) delay = FIRST_RETRY_MS;
    await beforeRetry(delay);
  }
}

export function closing(socket: WebSocket): Promise<unknown> {
  return new Promise((resolve) => socket.addEventListener("close", resolve));
}

export function sleep(milliseconds: number): Promise<unknown> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** The shortest wait is never cut, or two failing sockets could make each other retry nonstop. */
async function beforeRetry(milliseconds: number): Promise<void> {
  const over = new AbortController();
  const connected = new Promise((resolve) => {
    document.addEventListener(CONNECTED, resolve, { signal: over.signal });
  });
  await Promise.all([sleep(FIRST_RETRY_MS), Promise.race([sleep(milliseconds), connected])]);
  over.abort();
}
