import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";

import { apiPath, call } from "../api";
import { Amounts, Fleet, FleetNode, Usage } from "../kinds";
import { useFailureNotice, useLive, useRepeated } from "../live";
import { Awaiting, Badge, Empty, Fill, Heading, NodeLink, Search, useMatcher } from "../parts/basics";
import { TroublePanel } from "../parts/trouble";
import { linkTo, useNamespace, useParameter } from "../place";
import { colourOf, counted, cpus, gibibytes } from "../words";

// With the gap after it. The style sheet has the same.
const [NARROWEST_CARD, CARD_HEIGHT] = [262, 188];
const MOST_LARGE_SQUARES = 16;
const MOST_SQUARES = 42;
const MOST_IN_LEGEND = 16;

/** Which cards are on the screen or near it. Only those are drawn, so a large fleet costs no more than a small one. */
function useWindowOn(count: number) {
  const frame = useRef<HTMLDivElement>(null);
  const [view, setView] = useState({ columns: 1, firstRow: 0, rows: 0 });
  useLayoutEffect(() => {
    const measure = () => {
      const { top = 0, width = 0 } = frame.current?.getBoundingClientRect() ?? {};
      const next = {
        columns: Math.max(1, Math.floor(width / NARROWEST_CARD)),
        firstRow: Math.max(0, Math.floor(-top / CARD_HEIGHT) - 1),
        rows: Math.ceil(innerHeight / CARD_HEIGHT) + 3,
      };
      setView((old) => (JSON.stringify(old) === JSON.stringify(next) ? old : next));
    };
    measure();
    const stop = new AbortController();
    for (const name of ["scroll", "resize"]) addEventListener(name, measure, { passive: true, signal: stop.signal });
    return () => stop.abort();
  }, [count]);
  return { frame, ...view };
}

function Meter(props: {
  name: string;
  reserved: number;
  used?: number;
  all: number;
  format: (amount: number) => string;
  unit?: string;
}) {
  const { name, reserved, used, all, format, unit = "" } = props;
  const words = `${used === undefined ? "" : `${format(used)} used, `}${format(reserved)} reserved of ${format(all)}${unit}`;
  return (
    <div class="meter" role="img" aria-label={`${name}: ${words}`} title={words}>
      <span>{name}</span>
      <div class="track">
        <Fill share={reserved / all} tone="light" />
        {used !== undefined && <Fill share={used / all} tone="strong" />}
      </div>
      <span>
        {format(reserved)}/{format(all)}
        {unit}
      </span>
    </div>
  );
}

function Card({ node, names, used }: { node: FleetNode; names: string[]; used?: Amounts }) {
  const { requested, allocatable } = node;
  const total = node.replicas.reduce((sum, [, count]) => sum + count, 0);
  const groups = node.replicas.slice(0, MOST_SQUARES).map(([workload, count, ready]) => {
    const words = `${names[workload]}: ${ready} of ${count} ready`;
    const [namespace = "", name] = (names[workload] ?? "").split("/");
    const shared = { href: linkTo(name ? ["workloads", namespace, name] : []), title: words, "aria-label": words };
    if (total > MOST_SQUARES)
      return <a {...shared} class="part" style={{ color: colourOf(workload), flexGrow: count }} />;
    return Array.from({ length: count }, (_, i) => (
      <a
        {...shared}
        class={i < ready ? "square" : "square hollow"}
        tabIndex={i === 0 ? 0 : -1}
        aria-hidden={i > 0}
        style={{ color: colourOf(workload) }}
      />
    ));
  });
  return (
    <article class="node" aria-label={node.name}>
      <header>
        <h2 title={node.name}>
          <NodeLink name={node.name} />
        </h2>
        {node.standing && node.standing !== "Ready" ? (
          <Badge>{node.standing}</Badge>
        ) : (
          <span class="quiet">{counted(total, "replica")}</span>
        )}
      </header>
      <div class={`replicas ${total > MOST_SQUARES ? "many" : total > MOST_LARGE_SQUARES ? "dense" : ""}`}>
        {groups}
      </div>
      {requested && allocatable && (
        <>
          <Meter
            name="CPU"
            reserved={requested.cpuMillis}
            used={used?.cpuMillis}
            all={allocatable.cpuMillis}
            format={cpus}
          />
          <Meter
            name="Memory"
            reserved={requested.memoryBytes}
            used={used?.memoryBytes}
            all={allocatable.memoryBytes}
            format={gibibytes}
            unit=" GiB"
          />
          {Boolean(allocatable.gpus) && (
            <Meter name="GPUs" reserved={requested.gpus ?? 0} all={allocatable.gpus ?? 0} format={String} />
          )}
        </>
      )}
    </article>
  );
}

function Cards({ nodes, names }: { nodes: FleetNode[]; names: string[] }) {
  const { frame, columns, firstRow, rows } = useWindowOn(nodes.length);
  const shown = nodes.slice(firstRow * columns, (firstRow + rows) * columns);
  const measurable = useRef<string[]>([]);
  measurable.current = shown.filter((node) => node.allocatable && node.standing === "Ready").map((node) => node.name);
  const usage = useRepeated(measurable.current.length > 0 ? "usage" : null, 3000, (signal) =>
    call<Usage>(apiPath("", ["usage"], { node: measurable.current.slice(0, 100) }), { signal }),
  );
  useFailureNotice("usage", usage.error);
  return (
    <div ref={frame} class="frame" style={{ height: Math.ceil(nodes.length / columns) * CARD_HEIGHT }}>
      <div
        class="nodes"
        style={{
          gridTemplateColumns: `repeat(${columns}, minmax(0, 1fr))`,
          transform: `translateY(${firstRow * CARD_HEIGHT}px)`,
        }}
      >
        {shown.map((node) => (
          <Card
            key={node.name}
            node={node}
            names={names}
            used={usage.value?.nodes.find((one) => one.name === node.name)?.used}
          />
        ))}
      </div>
    </div>
  );
}

export function FleetPage() {
  const namespace = useNamespace();
  const live = useLive<Fleet>(apiPath("", ["fleet"], { namespace }), "Replica Node Workload");
  const [words] = useParameter("q");
  const matches = useMatcher();
  const { nodes = [], workloads = [] } = live.value ?? {};
  const totals = useMemo(() => {
    const counts = workloads.map(() => 0);
    for (const node of nodes)
      for (const [workload, count] of node.replicas) counts[workload] = (counts[workload] ?? 0) + count;
    return counts;
  }, [nodes]);
  const found = useMemo(() => {
    const isMeant = workloads.map(matches);
    return nodes.filter(
      (node) => matches(`${node.name} ${node.standing ?? ""}`) || node.replicas.some(([workload]) => isMeant[workload]),
    );
  }, [nodes, words]);
  const ailing = nodes.filter((node) => node.standing && node.standing !== "Ready").length;
  const largest = [...totals.keys()]
    .sort((one, other) => (totals[other] ?? 0) - (totals[one] ?? 0))
    .slice(0, MOST_IN_LEGEND);
  const lead = `${counted(
    totals.reduce((sum, count) => sum + count, 0),
    "replica",
  )} of ${counted(workloads.length, "workload")} on ${counted(nodes.length, "node")}`;
  return (
    <>
      <Heading title="Fleet" lead={live.value && lead + (ailing > 0 ? `, of which ${ailing} take no new work` : "")}>
        <Search label="Find a node or a workload" />
      </Heading>
      <TroublePanel />
      {!live.value && <Awaiting live={live} />}
      <ul class="legend">
        {largest.map((workload) => {
          const [space = "", name = ""] = (workloads[workload] ?? "").split("/");
          return (
            <li key={workloads[workload]}>
              <a href={linkTo(["workloads", space, name])}>
                <span class="square" style={{ color: colourOf(workload) }} />
                {space === (namespace || "default") && name ? name : workloads[workload]}
                <span class="quiet">{totals[workload]?.toLocaleString("en")}</span>
              </a>
            </li>
          );
        })}
      </ul>
      {live.value && nodes.length === 0 && namespace && (
        <Empty title="Nothing runs here yet">Install a service from the catalog, or apply a file.</Empty>
      )}
      {live.value && nodes.length === 0 && !namespace && (
        <Empty title="No nodes yet" command="drover node add USER@HOST">
          Add a Linux host that you can reach by ssh.
        </Empty>
      )}
      {nodes.length > 0 && found.length === 0 && (
        <Empty title="No node matches">Search by the name of a node, or of a workload on it.</Empty>
      )}
      <Cards nodes={found} names={workloads} />
    </>
  );
}
