import { apiPath } from "../api";
import { KeptLog, List, Replica, Template } from "../kinds";
import { useExtra, useLive } from "../live";
import { useParameter } from "../place";
import { Source } from "./following";

const MOST_OFFERED = 100;
export const MOST_FOLLOWED = 20;

function labelOf(name: string, index?: number): string {
  return index === undefined ? name : `${name} (index ${index})`;
}

function sourceOfKept(namespace: string, { id, node, replica }: KeptLog): Source {
  return { id, replica, namespace, segments: ["keptlogs", id], query: { node }, isOpen: false };
}

function sourceOfReplica({ metadata, status }: Replica, container: string, wantsPrevious: boolean): Source[] {
  const run = status.containers?.find((one) => one.name === container);
  if (!run?.id || (wantsPrevious && !run.logStartsAt)) return [];
  const bounds = wantsPrevious ? { sinceTime: run.previousLogStartsAt, untilTime: run.logStartsAt } : {};
  return [
    {
      id: [metadata.uid, run.logStartsAt, run.running].join(" "),
      replica: metadata.name,
      namespace: metadata.namespace,
      segments: ["replicas", metadata.name, "log"],
      query: { container, uid: metadata.uid, ...bounds },
      isOpen: !wantsPrevious && run.running === true,
    },
  ];
}

function Picker({ label, options }: { label: string; options: [string, string][] }) {
  const [chosen, choose] = useParameter(label.toLowerCase());
  if (options.length < 2) return null;
  return (
    <select
      aria-label={label}
      value={options.some(([value]) => value === chosen) ? chosen : options[0]?.[0]}
      onChange={(event) => choose(event.currentTarget.value)}
    >
      {options.map(([value, words]) => (
        <option key={value} value={value}>
          {words}
        </option>
      ))}
    </select>
  );
}

/** Which logs of a workload the address asks for, and the controls that choose others. */
export function useSources(namespace: string, workload: string, template: Template, includesGone: boolean) {
  const [wanted] = useParameter("replica");
  const [run] = useParameter("run");
  const [wantedContainer] = useParameter("container");
  const containers = [...template.containers, ...(template.initContainers ?? [])].map((one) => one.name);
  const container = containers.includes(wantedContainer) ? wantedContainer : (containers[0] ?? "");

  const query = { fieldSelector: `metadata.ownerReferences.name=${workload}`, limit: MOST_OFFERED };
  const listed = useExtra<List<Replica>>(apiPath(namespace, ["replicas"], query), "Replica")?.items;
  const isUnlisted = wanted && listed && !listed.some((one) => one.metadata.name === wanted);
  const further = useLive<Replica>(isUnlisted ? apiPath(namespace, ["replicas", wanted]) : null, "Replica").value;
  const replicas = [...(listed ?? []), ...(further ? [further] : [])].filter((one) => one.spec.node);
  // Every node is asked, so this is read again only when this workload's replicas are others.
  const keptPath = `${apiPath(namespace, ["keptlogs"], { workload })}#${replicas.map((one) => one.metadata.uid)}`;
  const kept = (useExtra<Partial<List<KeptLog>>>(listed ? keptPath : null, "")?.items ?? []).filter(
    (one) => one.container === container && !replicas.some(({ metadata }) => metadata.name === one.replica),
  );

  const isMeant = (name: string) => !wanted || name === wanted;
  const present = replicas.filter((one) => isMeant(one.metadata.name));
  const sources = [
    ...present.flatMap((one) => sourceOfReplica(one, container, run === "previous")),
    ...kept
      .filter((one) => (wanted || includesGone) && isMeant(one.replica))
      .map((one) => sourceOfKept(namespace, one)),
  ];
  const names = new Map([
    ["", "All replicas"],
    ...(wanted ? [[wanted, `${wanted}, gone`] as const] : []),
    ...kept.map((one) => [one.replica, `${labelOf(one.replica, one.index)}, gone`] as const),
    ...replicas.map(
      ({ metadata: { name }, spec }) => [name, labelOf(name, spec.run && (spec.run.index ?? 0))] as const,
    ),
  ]);
  const hasCrashed = run || present.some(({ status }) => status.containers?.some((one) => one.logStartsAt));
  const runs: [string, string][] = [
    ["", "All runs"],
    ["previous", "The run before the last restart"],
  ];
  return {
    choice: [wanted, container, run, run && sources[0]?.query.untilTime].join(),
    sources: sources.slice(0, MOST_FOLLOWED),
    isPartial: sources.length > MOST_FOLLOWED,
    /** The replica that a terminal would go into. */
    running: present.find(({ status }) => status.containers?.some((one) => one.name === container && one.running)),
    container,
    pickers: [
      <Picker label="Replica" options={[...names]} />,
      <Picker label="Container" options={containers.map((name) => [name, name])} />,
      <Picker label="Run" options={hasCrashed ? runs : []} />,
    ],
  };
}
