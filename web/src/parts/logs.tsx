import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

import { apiPath, open } from "../api";
import { Replica, Workload } from "../kinds";
import { useParameter } from "../place";
import { Panel } from "./basics";

const MOST_CHARACTERS = 200_000;
const RETRY_MS = 2000;

/** Follows it again whenever it ends, as it does when the container restarts. */
function useLog(path: string | null): string {
  const [text, setText] = useState("");
  useEffect(() => {
    setText("");
    if (path === null) return;
    const stop = new AbortController();
    let timer = 0;
    const follow = async () => {
      let seen = "";
      try {
        const reader = (await open(path, { signal: stop.signal })).body
          ?.pipeThrough(new TextDecoderStream())
          .getReader();
        for (let piece = await reader?.read(); piece?.value; piece = await reader?.read())
          setText((seen = (seen + piece.value).slice(-MOST_CHARACTERS)));
      } catch (error) {
        if (!stop.signal.aborted) setText((old) => old || (error as Error).message);
      }
      if (!stop.signal.aborted) timer = setTimeout(follow, RETRY_MS);
    };
    void follow();
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [path]);
  return text;
}

function useChoice(name: string, names: string[]) {
  const [wanted, choose] = useParameter(name.toLowerCase());
  const chosen = names.includes(wanted) ? wanted : names[0];
  const picker = names.length > 1 && (
    <select aria-label={name} value={chosen} onChange={(event) => choose(event.currentTarget.value)}>
      {names.map((one) => (
        <option key={one}>{one}</option>
      ))}
    </select>
  );
  return [chosen, picker] as const;
}

export function Logs({ workload, replicas }: { workload: Workload; replicas: Replica[] }) {
  const [replica, replicaPicker] = useChoice(
    "Replica",
    replicas.filter((one) => one.spec.node).map((one) => one.metadata.name),
  );
  const [container, containerPicker] = useChoice(
    "Container",
    workload.spec.template.containers.map((one) => one.name),
  );
  const query = { container, follow: "true", tailLines: 500 };
  const text = useLog(replica ? apiPath(workload.metadata.namespace, ["replicas", replica, "log"], query) : null);
  const box = useRef<HTMLPreElement>(null);
  const isAtEnd = useRef(true);
  useLayoutEffect(() => void (isAtEnd.current && box.current?.scrollTo(0, box.current.scrollHeight)), [text]);
  const onScroll = ({ currentTarget: it }: { currentTarget: HTMLElement }) =>
    (isAtEnd.current = it.scrollHeight - it.scrollTop - it.clientHeight < 20);
  return (
    <Panel title="Logs" tools={[replicaPicker, containerPicker]}>
      <pre class="log" ref={box} tabIndex={0} onScroll={onScroll}>
        {text || (replica ? "It has printed nothing yet." : "No replica has a node.")}
      </pre>
    </Panel>
  );
}
