import { Store } from "./store";

// The token is no cookie, so no other site's request can carry it.
const TOKEN = "drover-token";

export const token = new Store(localStorage.getItem(TOKEN));
export const isConnected = new Store(true);

export class Refusal extends Error {
  constructor(
    message: string,
    readonly status = 0,
  ) {
    super(message);
  }
}

/** From a Status of the API. */
export function refusalIn(status: {
  code?: number;
  message: string;
  details?: { causes?: { message: string }[] };
}): Refusal {
  return new Refusal(status.details?.causes?.map((cause) => cause.message).join("\n") ?? status.message, status.code);
}

export type Query = Record<string, string | number | string[] | undefined>;

/** Each segment is escaped, so a name stays a name. */
export function pathOf(start: string, segments: string[], query: Query = {}): string {
  const pairs = Object.entries(query).flatMap(([key, value]) =>
    [value ?? ""].flat().flatMap((one) => (one === "" ? [] : [[key, String(one)]])),
  );
  const tail = pairs.length > 0 ? `?${new URLSearchParams(pairs)}` : "";
  return [start, ...segments.map(encodeURIComponent)].join("/") + tail;
}

/** With no namespace, it is about all of them. */
export function apiPath(namespace: string, segments: string[], query?: Query, version = "drover.dev/v1"): string {
  const start = version === "v1" ? "/api/v1" : `/apis/${version}`;
  return pathOf(start, namespace ? ["namespaces", namespace, ...segments] : segments, query);
}

export function keepToken(text: string | null): void {
  if (text === null) localStorage.removeItem(TOKEN);
  else localStorage.setItem(TOKEN, text);
  token.set(text);
}

// A sign-out in one tab holds for all.
addEventListener("storage", () => token.set(localStorage.getItem(TOKEN)));

/** True from a sign-out until the server has confirmed that the token is revoked. */
export const isSignOutUnconfirmed = new Store(false);

/** The browser forgets its token at once, whatever becomes of the request that revokes it. */
export function signOut(): void {
  const revoking = open(apiPath("", ["signout"]), { method: "POST" });
  keepToken(null);
  isSignOutUnconfirmed.set(true);
  revoking.then(
    () => isSignOutUnconfirmed.set(false),
    (error: Refusal) => isSignOutUnconfirmed.set(error.status !== 401),
  );
}

export interface Request {
  method?: string;
  body?: unknown;
  signal?: AbortSignal;
}

export async function open(path: string, { method = "GET", body, signal }: Request = {}): Promise<Response> {
  const headers = new Headers({ accept: "application/json" });
  if (token.value) headers.set("authorization", `Bearer ${token.value}`);
  if (body) headers.set("content-type", method === "PATCH" ? "application/merge-patch+json" : "application/json");
  let reply: Response;
  try {
    reply = await fetch(path, { method, headers, signal, body: body ? JSON.stringify(body) : null, cache: "no-store" });
  } catch (error) {
    if ((error as Error).name === "AbortError") throw error;
    isConnected.set(false);
    throw new Refusal(`The server did not answer${method === "GET" ? "" : ", so this may or may not have been done"}.`);
  }
  isConnected.set(reply.status !== 503 || !reply.headers.has("retry-after"));
  if (reply.ok) return reply;
  if (reply.status === 401 && !/^\/(console|oidc)/.test(path)) keepToken(null);
  const status = await reply.json().catch(() => ({ message: `The server answered ${reply.status}.` }));
  throw refusalIn({ ...status, code: reply.status });
}

export async function call<Reply>(path: string, request?: Request): Promise<Reply> {
  return (await (await open(path, request)).json()) as Reply;
}
