import { useEffect, useState } from "preact/hooks";

import { Refusal, call } from "./api";
import { changeListeners } from "./changes";
import { Store } from "./store";

/** A server that has gone silent counts as lost after this long. */
const PATIENCE_MS = 20_000;
const RETRY_MS = 2000;

export interface Live<Value> {
  value?: Value;
  error?: Refusal;
}

/**
 * When to read again: after a change to one of these kinds, which are parted by spaces. For a measurement, which no
 * watch tells of, it is a pause in milliseconds.
 */
export type Occasion = string | number;

/** Why requests have failed whose parts of the page have nowhere to say so, by their keys. */
export const failedReads = new Store<Record<string, string>>({});

/** Keeps a reply current while the page is in view. What was last read stays while the server fails. */
export function useRepeated<Value>(
  key: string | null,
  occasion: Occasion,
  read: (signal: AbortSignal) => Promise<Value>,
): Live<Value> {
  const [state, setState] = useState<Live<Value> & { key?: string }>({});
  useEffect(() => {
    if (key === null) return;
    const stop = new AbortController();
    let [isStale, isBusy, hasRead] = [true, false, false];
    const turn = async () => {
      if (!isStale || isBusy || stop.signal.aborted || (document.hidden && hasRead)) return;
      [isStale, isBusy, hasRead] = [typeof occasion === "number", true, true];
      const started = performance.now();
      let pause = typeof occasion === "number" ? occasion : 0;
      try {
        const value = await read(AbortSignal.any([stop.signal, AbortSignal.timeout(PATIENCE_MS)]));
        if (!stop.signal.aborted) setState({ key, value });
      } catch (error) {
        if (stop.signal.aborted) return;
        const refusal = error instanceof Refusal ? error : new Refusal((error as Error).message);
        const mayPass = refusal.status === 0 || refusal.status >= 500;
        if (mayPass) [isStale, pause] = [true, RETRY_MS];
        setState((old) => ({ key, error: refusal, value: mayPass && old.key === key ? old.value : undefined }));
      }
      // A costly reply is asked for less often, so a busy cluster spends little of its time on its consoles.
      setTimeout(() => ((isBusy = false), void turn()), Math.max(pause, 2 * (performance.now() - started)));
    };
    const wanted = String(occasion).split(" ");
    const listener = (kinds: string[]) => {
      isStale ||= kinds.some((kind) => kind === "*" || wanted.includes(kind) || wanted.includes("*"));
      void turn();
    };
    changeListeners.add(listener);
    document.addEventListener("visibilitychange", turn, { signal: stop.signal });
    void turn();
    return () => {
      stop.abort();
      changeListeners.delete(listener);
    };
  }, [key]);
  const current = state.key === key ? state : {};
  useFailureNotice(key, current.value === undefined ? undefined : current.error);
  return current;
}

/** A lost connection has a sign of its own. */
export function useFailureNotice(key: string | null, error?: Refusal): void {
  const message = error?.status ? error.message : "";
  useEffect(() => {
    if (key === null || !message) return;
    failedReads.set({ ...failedReads.value, [key]: message });
    return () => failedReads.set(Object.fromEntries(Object.entries(failedReads.value).filter(([one]) => one !== key)));
  }, [key, message]);
}

/** Without a value, the caller must show the error. */
export function useLive<Value>(path: string | null, occasion: Occasion): Live<Value> {
  return useRepeated(path, occasion, (signal) => call<Value>(path ?? "", { signal }));
}

/** For what a page can do without. A failure is told at the top of the page. */
export function useExtra<Value>(path: string | null, occasion: Occasion): Value | undefined {
  const { value, error } = useLive<Value>(path, occasion);
  useFailureNotice(path, value === undefined ? error : undefined);
  return value;
}

/** For something that a person sets off: whether it is under way, and why it failed. */
export function useAction(): { isBusy: boolean; failure: string; run: (work: () => Promise<unknown>) => void } {
  const [state, setState] = useState({ isBusy: false, failure: "" });
  const run = (work: () => Promise<unknown>) => {
    if (state.isBusy) return;
    setState({ isBusy: true, failure: "" });
    work().then(
      () => setState({ isBusy: false, failure: "" }),
      (error: Error) => setState({ isBusy: false, failure: error.message }),
    );
  };
  return { ...state, run };
}
