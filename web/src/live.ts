import { useEffect, useState } from "preact/hooks";

import { Refusal, call } from "./api";

/** A server that has gone silent counts as lost after this long. */
const PATIENCE_MS = 10_000;

export interface Live<Value> {
  value?: Value;
  error?: Refusal;
}

/** Asks again and again while the page is in view. What was last read stays while the server cannot be reached. */
export function useRepeated<Value>(
  key: string | null,
  read: (signal: AbortSignal, last?: Value) => Promise<Value>,
  pauseMs = 1000,
): Live<Value> {
  const [state, setState] = useState<Live<Value> & { key?: string }>({});
  useEffect(() => {
    if (key === null) return;
    let attempt = new AbortController();
    let isOver = false;
    let timer = 0;
    let value: Value | undefined;
    const turn = async () => {
      attempt = new AbortController();
      const watchdog = setTimeout(() => attempt.abort(new DOMException("", "TimeoutError")), PATIENCE_MS);
      try {
        if (!document.hidden || value === undefined) value = await read(attempt.signal, value);
        if (!isOver) setState((old) => (old.key === key && old.value === value && !old.error ? old : { key, value }));
      } catch (error) {
        const isRefused = error instanceof Refusal && error.status > 0 && error.status !== 503;
        if (!isOver && isRefused) setState({ key, error });
      }
      clearTimeout(watchdog);
      if (!isOver) timer = setTimeout(turn, pauseMs);
    };
    void turn();
    return () => {
      isOver = true;
      attempt.abort();
      clearTimeout(timer);
    };
  }, [key]);
  return state.key === key ? state : {};
}

export function useLive<Value>(path: string | null, pauseMs?: number, asTable = false): Live<Value> {
  return useRepeated(path, (signal) => call<Value>(path ?? "", { signal, asTable }), pauseMs);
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
