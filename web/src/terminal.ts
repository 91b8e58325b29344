// A shell in a replica. The address ends in #/NAMESPACE/REPLICA/CONTAINER.

import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";

import { apiPath, token } from "./api";
import { openSocket } from "./socket";

const CHANNELS = { input: 0, exit: 3, size: 4 };
const HEADER_SIZE = 8;
const LARGEST_INPUT = 32_768;
const SHELL = ["sh", "-c", "export TERM=xterm-256color; command -v bash >/dev/null && exec bash; exec sh"];

const [, namespace = "", replica = "", container] = location.hash.split("/").map(decodeURIComponent);
const element = (selector: string) => document.querySelector(selector) as HTMLElement;
const terminal = new Terminal({ fontFamily: 'ui-monospace, "Liberation Mono", monospace', screenReaderMode: true });
const fitter = new FitAddon();
let socket: WebSocket | undefined;

function send(channel: number, text: string): void {
  const bytes = new TextEncoder().encode(text);
  for (let at = 0; at < bytes.length && socket?.readyState === WebSocket.OPEN; at += LARGEST_INPUT) {
    const payload = bytes.subarray(at, at + LARGEST_INPUT);
    const frame = new Uint8Array(HEADER_SIZE + payload.length);
    frame[0] = channel;
    new DataView(frame.buffer).setUint32(4, payload.length);
    frame.set(payload, HEADER_SIZE);
    socket.send(frame);
  }
}

function sendSize(): void {
  send(CHANNELS.size, `${terminal.rows}x${terminal.cols}`);
}

/** Gives a function that takes bytes, and hands on the frames that they complete. */
function frameCutter(take: (channel: number, payload: Uint8Array) => void): (bytes: Uint8Array) => void {
  let unread = new Uint8Array();
  return (bytes) => {
    const joined = new Uint8Array(unread.length + bytes.length);
    joined.set(unread);
    joined.set(bytes, unread.length);
    for (unread = joined; unread.length >= HEADER_SIZE; ) {
      const end = HEADER_SIZE + new DataView(unread.buffer, unread.byteOffset).getUint32(4);
      if (unread.length < end) return;
      take(unread[0] ?? 0, unread.subarray(HEADER_SIZE, end));
      unread = unread.subarray(end);
    }
  };
}

function say(words: string, canConnect: boolean): void {
  element("[role=status]").textContent = words;
  element("button").hidden = !canConnect;
  (canConnect ? element("button") : terminal).focus();
}

function connect(): void {
  if (token.value === null) return say("Sign in to the console first.", true);
  let outcome = "The connection is lost.";
  say("Connecting…", false);
  const query = { container, command: SHELL, stdin: "true", tty: "true" };
  socket = openSocket(apiPath(namespace, ["replicas", replica, "exec"], query), new AbortController().signal, {
    opened: () => (say("Connected. Ctrl-D ends it.", false), sendSize()),
    received: frameCutter((channel, payload) => {
      if (channel === CHANNELS.exit) outcome = `The shell has ended with code ${new TextDecoder().decode(payload)}.`;
      else terminal.write(payload);
    }),
    ended: (refusal) => say(refusal?.message ?? outcome, true),
  });
}

document.title = `${replica} · Drover`;
element("h1").textContent = `${replica} in ${namespace}`;
element("button").onclick = connect;
terminal.loadAddon(fitter);
terminal.open(element("main"));
terminal.onData((text) => send(CHANNELS.input, text));
terminal.onResize(sendSize);
new ResizeObserver(() => fitter.fit()).observe(element("main"));
// Another site can send a browser here, and a shell must not start for that alone.
if (document.referrer.startsWith(`${location.origin}/`)) connect();
else say("Not connected.", true);
