import { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";

import { Live } from "../live";
import { useParameter } from "../place";

interface Parent {
  children?: ComponentChildren;
}

export function Heading(
  props: Parent & { title: string; above?: [string, string]; badge?: ComponentChildren; lead?: string },
) {
  useEffect(() => void (document.title = `${props.title} · Drover`), [props.title]);
  return (
    <header class="heading">
      <div>
        {props.above && (
          <a class="above" href={props.above[1]}>
            ← {props.above[0]}
          </a>
        )}
        <h1>
          {props.title} {props.badge}
        </h1>
        {props.lead && <p class="quiet">{props.lead}</p>}
      </div>
      <div class="actions">{props.children}</div>
    </header>
  );
}

export function Panel({ title, tools, children }: Parent & { title: string; tools?: ComponentChildren }) {
  return (
    <section class="panel" aria-label={title}>
      <header>
        <h2>{title}</h2>
        <div class="actions">{tools}</div>
      </header>
      {children}
    </section>
  );
}

const GOOD = ["Ready", "Running", "Succeeded", "Complete", "Signed", "Built in"];
const PASSING = [
  "Progressing",
  "Verifying",
  "Waiting",
  "Pending",
  "Starting",
  "Pulling",
  "Stopping",
  "Deleting",
  "Paused",
  "RollingBack",
  "Unsigned",
  "cordoned",
  "draining",
];

export function Badge({ children }: { children: string }) {
  const tone = GOOD.includes(children)
    ? "good"
    : PASSING.includes(children)
      ? "passing"
      : children === "Stopped"
        ? ""
        : "bad";
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Notice({ tone, children }: Parent & { tone: "bad" | "passing" | "good" }) {
  return children ? (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      {children}
    </div>
  ) : null;
}

export function Empty({ title, command, children }: Parent & { title: string; command?: string }) {
  return (
    <div class="empty">
      <h2>{title}</h2>
      <p class="quiet">{children}</p>
      {command && <code>{command}</code>}
    </div>
  );
}

/** For a page whose object has not come. */
export function Awaiting({ live }: { live: Live<unknown> }) {
  if (!live.error)
    return (
      <p class="quiet" role="status">
        Loading…
      </p>
    );
  return <Empty title={live.error.status === 404 ? "Not found" : "Not allowed"}>{live.error.message}</Empty>;
}

export function Search({ label }: { label: string }) {
  const [words, setWords] = useParameter("q");
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      value={words}
      onInput={(event) => setWords(event.currentTarget.value)}
    />
  );
}

/** Whether a text has all the words of the search. */
export function useMatcher(): (text: string) => boolean {
  const words = useParameter("q")[0].toLowerCase().split(/\s+/);
  return (text) => words.every((word) => text.toLowerCase().includes(word));
}

const MOST_ROWS = 200;

export function Rows<Item>(props: { columns: string[]; items: Item[]; cells: (item: Item) => ComponentChildren[] }) {
  return (
    <div class="scrolls" tabIndex={0}>
      <table>
        <thead>
          <tr>
            {props.columns.map((name) => (
              <th scope="col">{name}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {props.items.slice(0, MOST_ROWS).map((item) => (
            <tr>
              {props.cells(item).map((cell) => (
                <td>{cell}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {props.items.length > MOST_ROWS && (
        <p class="quiet">
          The first {MOST_ROWS} of {props.items.length} are shown.
        </p>
      )}
    </div>
  );
}

/** Only an http or https address becomes a link. */
export function Outward({ url }: { url: string }) {
  return /^https?:\/\/[^*\s]+$/.test(url) ? (
    <a href={url} target="_blank" rel="noreferrer">
      {url}
    </a>
  ) : (
    <span>{url}</span>
  );
}

/** A share of a track, from 0 to 1. */
export function Fill({ share, tone }: { share: number; tone: string }) {
  return <span class={`fill ${tone}`} style={{ width: `${Math.min(100, share * 100 || 0)}%` }} />;
}
