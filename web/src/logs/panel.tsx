import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

import { apiPath, open, pathOf } from "../api";
import { Template } from "../kinds";
import { useAction } from "../live";
import { Notice, Panel, Search } from "../parts/basics";
import { useMayChange, useParameter } from "../place";
import { counted } from "../words";
import { Line, Source, useLines } from "./following";
import { MOST_FOLLOWED, useSources } from "./sources";

/** All that the nodes have of them, and not only what the page holds. */
async function download(name: string, sources: Source[]): Promise<void> {
  const parts: BlobPart[] = [];
  for (const { replica, namespace, segments, query } of sources) {
    if (sources.length > 1) parts.push(`==> ${replica} <==\n`);
    parts.push(await (await open(apiPath(namespace, segments, { ...query, timestamps: "true" }))).blob());
  }
  const link = document.createElement("a");
  [link.href, link.download] = [URL.createObjectURL(new Blob(parts, { type: "text/plain" })), `${name}.log`];
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Whether the reader has scrolled up in the box, or has selected some of its text. */
function useIsBeingRead(box: { current: HTMLElement | null }) {
  const [isBeingRead, setIsBeingRead] = useState(false);
  const check = () => {
    const { scrollHeight = 0, scrollTop = 0, clientHeight = 0 } = box.current ?? {};
    const selection = getSelection();
    const hasSelection = selection?.isCollapsed === false && box.current?.contains(selection.anchorNode) === true;
    setIsBeingRead(hasSelection || scrollHeight - scrollTop - clientHeight > 20);
  };
  useEffect(() => {
    document.addEventListener("selectionchange", check);
    return () => document.removeEventListener("selectionchange", check);
  }, []);
  return [isBeingRead, check] as const;
}

export function Logs(props: { namespace: string; workload: string; template: Template; isOfJob?: boolean }) {
  const { namespace, workload, template, isOfJob = false } = props;
  const { choice, sources, isPartial, running, container, pickers } = useSources(
    namespace,
    workload,
    template,
    isOfJob,
  );
  const { lines, failures } = useLines(choice, sources);
  const [sought] = useParameter("find");
  const [isPaused, setIsPaused] = useState(false);
  const box = useRef<HTMLPreElement>(null);
  const [isBeingRead, checkReader] = useIsBeingRead(box);
  const { isBusy, failure, run } = useAction();

  // Nothing in the box changes while it is held, so nothing can move under the reader's eyes.
  const shown = useRef<{ choice: string; lines: Line[] }>({ choice, lines });
  const isHeld = (isPaused || isBeingRead) && shown.current.choice === choice && shown.current.lines.length > 0;
  if (!isHeld) shown.current = { choice, lines };
  const namesReplicas = new Set(shown.current.lines.map((line) => line.replica)).size > 1;
  const matching = shown.current.lines
    .map((line) => (namesReplicas ? `${line.replica}  ${line.text}` : line.text))
    .filter((text) => text.toLowerCase().includes(sought.toLowerCase()));
  const text = matching.join("\n");
  useLayoutEffect(() => void (!isHeld && box.current?.scrollTo(0, box.current.scrollHeight)), [text, isHeld]);
  const lastShown = shown.current.lines.at(-1)?.time ?? "";
  const unseen = isHeld ? lines.filter((line) => line.time > lastShown).length : 0;

  const toggle = () => {
    setIsPaused(!isPaused && !isBeingRead);
    if (!isPaused && !isBeingRead) return;
    getSelection()?.removeAllRanges();
    box.current?.scrollTo(0, box.current.scrollHeight);
  };
  const terminal = useMayChange() && running && (
    <a
      class="button"
      target="_blank"
      href={pathOf("terminal.html#", [namespace, running.metadata.name, container])}
      title={`A shell in ${running.metadata.name}, in a new tab`}
    >
      Terminal
    </a>
  );
  const nothing = sources.length > 0 ? "It has printed nothing yet." : "There is no container with a log.";
  return (
    <Panel title={isOfJob ? "Output" : "Logs"} tools={[...pickers, terminal]}>
      <div class="actions toolbar">
        <Search label="Search these lines" parameter="find" />
        <span class="quiet">
          {sought && `${counted(matching.length, "line")} found. `}
          {unseen > 0 && `${counted(unseen, "new line")}.`}
        </span>
        <button class="view" onClick={toggle}>
          {isPaused || isBeingRead ? "Follow" : "Pause"}
        </button>
        <button class="view" aria-disabled={isBusy} onClick={() => run(() => download(workload, sources))}>
          Download
        </button>
      </div>
      <Notice tone="bad">{[failure, ...failures].filter(Boolean).join("\n")}</Notice>
      <pre class="log" ref={box} tabIndex={0} onScroll={checkReader}>
        {shown.current.lines.length > 0 ? text : nothing}
      </pre>
      {isPartial && <p class="quiet">These are the first {MOST_FOLLOWED} replicas. Choose another by its name.</p>}
    </Panel>
  );
}
