import { Refusal, keepToken, refusalIn, token } from "./api";

interface Listener {
  /** The server has taken the request. */
  opened?: () => void;
  received: (bytes: Uint8Array) => void;
  /** With the server's refusal, if that was the cause. It is not called after `signal` has aborted. */
  ended: (refusal?: Refusal) => void;
}

/** A stream of the API, as a WebSocket. Those do not count toward the six connections that a browser allows a host. */
export function openSocket(path: string, signal: AbortSignal, listener: Listener): WebSocket {
  const socket = new WebSocket(`wss://${location.host}${path}`, ["drover.v1", `bearer.${token.value}`]);
  socket.binaryType = "arraybuffer";
  let refusal: Refusal | undefined;
  socket.onmessage = ({ data }: MessageEvent<string | ArrayBuffer>) => {
    if (typeof data !== "string") return listener.received(new Uint8Array(data));
    const status = JSON.parse(data) as Parameters<typeof refusalIn>[0];
    if (!status.code) return listener.opened?.();
    refusal = refusalIn(status);
    if (refusal.status === 401) keepToken(null);
  };
  const abandon = () => {
    socket.onmessage = socket.onclose = null;
    // Closing one that is still opening is logged as an error.
    if (socket.readyState === WebSocket.CONNECTING) socket.onopen = () => socket.close();
    else socket.close();
  };
  signal.addEventListener("abort", abandon);
  socket.onclose = () => {
    signal.removeEventListener("abort", abandon);
    listener.ended(refusal);
  };
  return socket;
}

const LONGEST_LINE = 100_000;

/** Gives a function that takes bytes, and hands on the lines that they complete. Given nothing, it hands on the rest. */
export function lineCutter(take: (lines: string[]) => void): (bytes?: Uint8Array) => void {
  const decoder = new TextDecoder();
  let rest = "";
  return (bytes) => {
    const lines = (rest + decoder.decode(bytes, { stream: bytes !== undefined })).split("\n");
    rest = lines.pop() ?? "";
    if (rest.length > (bytes ? LONGEST_LINE : 0)) [lines[lines.length], rest] = [rest, ""];
    if (lines.length > 0) take(lines);
  };
}
