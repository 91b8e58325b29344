import { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";

import { Live } from "../live";
import { linkTo, linkWith, replaceAddress, useCaller, useParameter } from "../place";
import { Store } from "../store";
import { age, dateAndTime } from "../words";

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

const GOOD = ["Ready", "Running", "Succeeded", "Complete", "Signed", "Built in", "Synced", "Available", "Done"];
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
  "Queued",
  "Held",
  "Drifted",
  "AwaitsPromotion",
  "Opening",
  "Ready,cordoned",
  "Ready,draining",
  "cordoned",
  "draining",
];

const IDLE = ["Stopped", "Cancelled", "Scheduled", "Suspended", "Claimed", "Reserved", "Partitioned"];

export function Badge({ children }: { children: string }) {
  const tone = GOOD.includes(children)
    ? "good"
    : PASSING.includes(children)
      ? "passing"
      : IDLE.includes(children)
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
  const title = { 403: "Not allowed", 404: "Not found" }[live.error.status] ?? "This could not be read";
  return <Empty title={title}>{live.error.message}</Empty>;
}

/** What is typed goes into the address as `parameter`, and takes `resets` out of it. */
export function Search({
  label,
  parameter = "q",
  resets = "page",
}: {
  label: string;
  parameter?: string;
  resets?: string;
}) {
  const [words] = useParameter(parameter);
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      value={words}
      onInput={(event) => replaceAddress(linkWith({ [parameter]: event.currentTarget.value, [resets]: "" }))}
    />
  );
}

/** Whether a text has all the words of the search. */
export function useMatcher(): (text: string) => boolean {
  const words = useParameter("q")[0].toLowerCase().split(/\s+/);
  return (text) => words.every((word) => text.toLowerCase().includes(word));
}

const seconds = new Store(0);
setInterval(() => !document.hidden && seconds.set(seconds.value + 1), 1000);

export function Age({ time }: { time: string }) {
  seconds.use();
  return (
    <time dateTime={time} title={dateAndTime(time)}>
      {age(time)}
    </time>
  );
}

/** It is a link for those who may see nodes. */
export function NodeLink({ name }: { name: string }) {
  const seesNodes = !useCaller().namespace;
  // A volume on its way shows both its nodes.
  return seesNodes && /^[^>]+$/.test(name) ? (
    <a href={linkTo(["nodes", name])}>{name}</a>
  ) : (
    <span class="whole">{name || "–"}</span>
  );
}

export function Figures({ figures }: { figures: Record<string, ComponentChildren> }) {
  return (
    <dl class="figures">
      {Object.entries(figures).map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

/** `tabs` gives each one's part of the address, by its title. */
export function Tabs(props: {
  label: string;
  tabs: Record<string, string | undefined>;
  current: string;
  linkOf: (tab: string) => string;
}) {
  return (
    <nav class="tabs" aria-label={props.label}>
      {Object.entries(props.tabs).map(([title, tab = ""]) => (
        <a href={props.linkOf(tab)} aria-current={tab === props.current ? "page" : undefined}>
          {title}
        </a>
      ))}
    </nav>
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
