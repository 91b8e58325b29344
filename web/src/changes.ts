import { apiPath, isConnected } from "./api";
import { lineCutter, openSocket } from "./socket";

/** The server sends a line every 5 s at least. */
const PATIENCE_MS = 12_000;
const RETRY_MS = 1000;
const CLOCK_MS = 30_000;

/** Each is told the names of the kinds that have changed. `*` stands for any, and `Clock` for the passing of time. */
export const changeListeners = new Set<(kinds: string[]) => void>();

function announce(kinds: string[]): void {
  changeListeners.forEach((listener) => listener(kinds));
}

/** Keeps one watch open for the whole page. Gives a function that ends it. */
export function watchChanges(): () => void {
  let attempt = new AbortController();
  let timer = 0;
  const reconnectIn = (milliseconds: number) => {
    clearTimeout(timer);
    timer = setTimeout(() => (isConnected.set(false), connect()), milliseconds);
  };
  const connect = () => {
    attempt.abort();
    attempt = new AbortController();
    reconnectIn(PATIENCE_MS);
    openSocket(apiPath("", ["changes"]), attempt.signal, {
      // Something may have changed while there was no watch.
      opened: () => (isConnected.set(true), announce(["*"])),
      received: lineCutter((lines) => {
        reconnectIn(PATIENCE_MS);
        announce(lines.join(" ").split(" ").filter(Boolean));
      }),
      ended: () => reconnectIn(RETRY_MS),
    });
  };
  connect();
  const clock = setInterval(() => announce(["Clock"]), CLOCK_MS);
  return () => {
    attempt.abort();
    clearTimeout(timer);
    clearInterval(clock);
  };
}
