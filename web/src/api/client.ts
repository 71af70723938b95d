/** Calls the public API as this browser's session. src/server/page.h explains its two halves. */
import type { Problem, SessionKey, SignInMethod, SignInOffer } from "./types";

const KEY_ITEM = `lakana-session-key ${location.pathname}`;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const READ_PATIENCE_MILLIS = 60_000;
const SIGN_OUT_PATIENCE_MILLIS = 10_000;
const NO_ANSWER: Problem = {
  type: "unavailable",
  message: "the server doesn't answer",
  hint: "check that it still runs, and that this machine reaches it",
};

export class Failure extends Error {
  constructor(readonly problem: Problem) {
    super(problem.message);
  }
}

export function problemOf(error: unknown): Problem {
  return error instanceof Failure ? error.problem : { type: "internal", message: String(error) };
}

/** Whether the same request may succeed in a moment. */
export function isTransient({ type }: Problem): boolean {
  return type === "unavailable" || type === "transient" || type === "storage";
}

/** Returns the old value if the two have the same JSON, so that nothing is rendered again. */
export function unlessSame<T>(before: T | undefined, after: T): T {
  return JSON.stringify(before) === JSON.stringify(after) ? (before as T) : after;
}

/** Why a session ended. */
export interface Ending {
  reason: string;
  isSignOut: boolean;
}

/** This tab keeps the key that it entered with, so it never acts as whoever signs in next. */
let key = localStorage.getItem(KEY_ITEM) ?? "";
let announce: (ending?: Ending) => void = () => {};
let signingOut: Promise<unknown> | undefined;
let method: SignInMethod | undefined;

/** `listener` gets an ending, or nothing if a new session has begun. */
export function onSessionChange(listener: (ending?: Ending) => void): void {
  announce = listener;
}

function changeSession(newKey: string, ending?: Ending): void {
  key = newKey;
  announce(newKey ? undefined : ending);
}

addEventListener("storage", (event) => {
  if ((event.key ?? KEY_ITEM) !== KEY_ITEM || (event.newValue ?? "") === key) return;
  changeSession(event.newValue ?? "", {
    reason: "You signed out in another tab.",
    isSignOut: true,
  });
});

/** As JSON.parse, but a number that a double would change becomes a string of its digits. */
function parseExactly<T>(text: string): T {
  const keep = (token: string) =>
    token[0] === '"' || token.length < 16 || Number.isSafeInteger(+token) ? token : `"${token}"`;
  return JSON.parse(text.replace(STRING_OR_NUMBER, keep));
}

interface Sending extends RequestInit {
  /** The milliseconds after which a request counts as lost. */
  patience?: number;
}

/** A connection may also break in the body, so `read` takes that here. */
async function send<T>(
  url: string,
  { patience, signal, ...init }: Sending,
  read: (response: Response) => Promise<T>,
): Promise<T> {
  const sentKey = key;
  const headers = { "lakana-session-key": sentKey, ...init.headers };
  const controller = new AbortController();
  const abort = () => controller.abort();
  const timer = patience && setTimeout(abort, patience);
  signal?.addEventListener("abort", abort);
  let response: Response;
  let body: { error?: Problem } | null;
  try {
    signal?.throwIfAborted();
    response = await fetch(url, { ...init, headers, signal: controller.signal });
    if (response.ok) return await read(response);
    body = await response.json().catch(() => null);
  } catch (error) {
    throw signal?.aborted ? error : new Failure(NO_ANSWER);
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", abort);
  }
  const message = `the server answered with status ${response.status}`;
  const problem = body?.error ?? { type: "unavailable", message };
  if (response.status === 401 && url !== "session" && key && key === sentKey) {
    const stored = localStorage.getItem(KEY_ITEM) ?? "";
    const reason = `You were signed out: ${problem.message}.`;
    changeSession(stored === key ? "" : stored, { reason, isSignOut: false });
  }
  throw new Failure(problem);
}

export interface Options {
  method?: string;
  query?: Record<string, string | number | boolean | undefined>;
  body?: object;
  signal?: AbortSignal;
  /** By default a read has a minute, and anything else has no limit. 0 means no limit. */
  patience?: number;
  /** Under `lakana ui`, gives the project's folder to an operation that takes one. */
  workingTree?: boolean;
}

/** A path is under the API's root, unless it starts with a slash. */
function request<T>(path: string, options: Options, read: (response: Response) => Promise<T>) {
  const { query = {}, body, signal, workingTree, method = body ? "POST" : "GET" } = options;
  const pairs = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  const search = new URLSearchParams(pairs.map(([key, value]) => [key, String(value)]));
  const sending = {
    method,
    body: body && JSON.stringify(body),
    headers: {
      ...(body && { "content-type": "application/json" }),
      ...(workingTree && { "lakana-working-tree": "true" }),
    },
    signal,
    patience: options.patience ?? (method === "GET" ? READ_PATIENCE_MILLIS : 0),
  };
  const url = path.startsWith("/") ? path.slice(1) : `api/v1/${path}`;
  return send(`${url}?${search}`, sending, read);
}

/** A template tag that keeps each value inside one segment of a path. */
export function path(parts: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

async function readJson<T>(response: Response): Promise<T> {
  return parseExactly(await response.text());
}

export function call<T>(path: string, options: Options = {}): Promise<T> {
  return request(path, options, readJson<T>);
}

/** Every page of a list. */
export async function list<T>(path: string, options: Options = {}): Promise<T[]> {
  const items: T[] = [];
  for (let page: string | null = ""; page !== null; ) {
    const query: Options["query"] = { ...options.query, _page: page, _page_size: 10_000 };
    page = await request(path, { ...options, query }, async (response) => {
      items.push(...(await readJson<T[]>(response)));
      return response.headers.get("lakana-next-page");
    });
  }
  return items;
}

export function fetchFile(path: string, options: Options): Promise<Blob> {
  return request(path, { ...options, patience: 0 }, (response) => response.blob());
}

export function saveFile(name: string, file: Blob): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(file);
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Saves the reply as a file. */
export async function download(name: string, path: string, options: Options): Promise<void> {
  saveFile(name, await fetchFile(path, options));
}

/** It is asked for once, so that the form can be shown without the server. */
export async function signInMethod(): Promise<SignInMethod> {
  const sending = { patience: READ_PATIENCE_MILLIS };
  method ??= (await send("session", sending, readJson<SignInOffer>)).sign_in;
  return method;
}

export async function signIn(credential: string): Promise<void> {
  await signingOut; // Its reply would delete the new cookie.
  const session = await send("session", { method: "POST", body: credential }, readJson<SessionKey>);
  localStorage.setItem(KEY_ITEM, session.key);
  changeSession(session.key);
}

/** The browser forgets its half of the secret at once, even if the server can't be told. */
export function signOut(): void {
  const sending = { method: "DELETE", keepalive: true, patience: SIGN_OUT_PATIENCE_MILLIS };
  signingOut = send("session", sending, readJson).catch(() => undefined);
  localStorage.removeItem(KEY_ITEM);
  changeSession("", { reason: "You signed out.", isSignOut: true });
}
