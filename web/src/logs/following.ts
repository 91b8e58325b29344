import { useEffect, useMemo, useState } from "preact/hooks";

import { Query, apiPath } from "../api";
import { lineCutter, openSocket } from "../socket";

/** The log of one container. */
export interface Source {
  /** It changes when the container starts or stops, which has its log opened again. */
  id: string;
  replica: string;
  namespace: string;
  segments: string[];
  query: Query;
  /** Whether more can come. */
  isOpen: boolean;
}

export interface Line {
  time: string;
  replica: string;
  text: string;
}

export const MOST_LINES = 5000;
const FIRST_LINES = 500;
const RETRY_MS = 2000;
const DRAWING_PAUSE_MS = 100;
// eslint-disable-next-line no-control-regex -- the colours of a terminal begin with an escape
const COLOURS = /\u001b\[[0-9;?]*[A-Za-z]|\r$/g;

/** `reached` has the time of each replica's last line, so that none comes twice when its log is opened again. */
function follow(
  source: Source,
  reached: Map<string, string>,
  signal: AbortSignal,
  take: (lines: Line[]) => void,
  fail: (why: string) => void,
): void {
  const { replica } = source;
  const connect = () => {
    if (signal.aborted) return;
    const known = reached.get(replica) ?? "";
    const cut = lineCutter((texts) => {
      const lines = texts.map((whole) => {
        const last = reached.get(replica) ?? "";
        const [, time = last, text = whole] = /^(\d{4}-\S+Z) (.*)$/s.exec(whole) ?? [];
        if (time > last) reached.set(replica, time);
        return { time, replica, text: text.replace(COLOURS, "") };
      });
      take(lines.filter((line) => !known || line.time > known));
    });
    const from = known ? { sinceTime: known } : {};
    const query = { ...source.query, ...from, tailLines: known ? MOST_LINES : FIRST_LINES, timestamps: "true" };
    let hasOpened = false;
    openSocket(apiPath(source.namespace, source.segments, { ...query, follow: source.isOpen ? "true" : "" }), signal, {
      opened: () => ((hasOpened = true), fail("")),
      received: cut,
      ended: (refusal) => {
        cut();
        if (refusal) fail(refusal.message);
        if (source.isOpen || !hasOpened) setTimeout(connect, RETRY_MS);
      },
    });
  };
  connect();
}

/** The lines of all the sources in order of time. They are kept as sources come and go, until `choice` changes. */
export function useLines(choice: string, sources: Source[]): { lines: Line[]; failures: string[] } {
  const log = useMemo(
    () => ({
      lines: [] as Line[],
      fresh: [] as Line[],
      failures: new Map<string, string>(),
      followers: new Map<string, AbortController>(),
      reached: new Map<string, string>(),
      timer: 0,
    }),
    [choice],
  );
  const [, draw] = useState({});
  const drawSoon = () => {
    log.timer ||= setTimeout(() => {
      const byTime = (one: Line, other: Line) => Number(one.time > other.time) - Number(one.time < other.time);
      if (log.fresh.length > 0) log.lines = log.lines.concat(log.fresh).sort(byTime).slice(-MOST_LINES);
      [log.fresh, log.timer] = [[], 0];
      draw({});
    }, DRAWING_PAUSE_MS);
  };
  useEffect(() => () => log.followers.forEach((stop) => stop.abort()), [log]);
  useEffect(() => {
    for (const [id, stop] of log.followers) {
      if (sources.some((source) => source.id === id)) continue;
      stop.abort();
      log.followers.delete(id);
      log.failures.delete(id);
    }
    for (const source of sources.filter(({ id }) => !log.followers.has(id))) {
      const stop = new AbortController();
      log.followers.set(source.id, stop);
      follow(
        source,
        log.reached,
        stop.signal,
        (lines) => ((log.fresh = log.fresh.concat(lines).slice(-MOST_LINES)), drawSoon()),
        (why) => (log.failures.set(source.id, why), drawSoon()),
      );
    }
    drawSoon();
  }, [log, sources.map(({ id }) => id).join()]);
  return { lines: log.lines, failures: [...new Set(log.failures.values())].filter(Boolean) };
}
