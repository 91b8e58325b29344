import { useEffect, useState } from "preact/hooks";

import { apiPath } from "../api";
import { List, Plan, Replica, Usage, Workload, holds } from "../kinds";
import { useLive } from "../live";
import { Awaiting, Badge, Heading, Notice, Panel, Rows } from "../parts/basics";
import { Chart } from "../parts/chart";
import { Events } from "../parts/events";
import { Logs } from "../parts/logs";
import { RolloutPanel } from "../parts/rollout";
import { linkTo, useMayChange } from "../place";
import { age, cpus, mebibytes, span } from "../words";

/** Above this, its replicas are neither listed nor measured. */
const MOST_REPLICAS = 1000;
const MOST_SAMPLES = 900;

function standingOf({ metadata, spec, status }: Workload): string {
  if (metadata.deletionTimestamp) return "Deleting";
  const outcome = spec.mode === "job" && status.conditions?.find((one) => one.type === "Ready")?.reason;
  if (outcome) return outcome;
  const phase = status.rollout.phase ?? "Complete";
  return (
    holds(status.conditions, "Stalled")?.reason ??
    (phase !== "Complete" ? phase : holds(status.conditions, "Ready") ? "Ready" : "Progressing")
  );
}

/** The server stores no samples, so this begins when the page is opened. */
function useHistory(source: unknown, value: number | undefined): [number, number][] {
  const [points, setPoints] = useState<[number, number][]>([]);
  useEffect(
    () => void (value !== undefined && setPoints([...points.slice(-MOST_SAMPLES), [Date.now(), value]])),
    [source],
  );
  return points;
}

function Counts({ workload: { spec, status } }: { workload: Workload }) {
  const per = spec.per && spec.per !== "cluster" ? ` (per ${spec.per})` : "";
  const figures = [
    ["Ready", `${status.ready} of ${status.desired}`],
    ["Placed", status.placed],
    [`At least${per}`, spec.atLeast ?? "–"],
    [`At most${per}`, spec.atMost ?? "–"],
    ["Floor", spec.floor ?? "–"],
    ["Priority", spec.priority ?? "default"],
  ];
  return (
    <dl class="figures">
      {figures.map(([name, value]) => (
        <div>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

function Charts({ workload }: { workload: Workload }) {
  const { namespace, name } = workload.metadata;
  const isSmall = workload.status.placed <= MOST_REPLICAS;
  const usage = useLive<Usage>(isSmall ? apiPath("", ["usage"], { namespace, workload: name }) : null, 2000).value;
  const measured = usage?.replicas.flatMap((one) => one.used ?? []) ?? [];
  const total = (key: "cpuMillis" | "memoryBytes") =>
    measured.length > 0 ? measured.reduce((sum, one) => sum + one[key], 0) : undefined;
  const ready = useHistory(workload, workload.status.ready);
  const wanted = useHistory(workload, workload.status.desired);
  const cpu = useHistory(usage, total("cpuMillis"));
  const memory = useHistory(usage, total("memoryBytes"));
  return (
    <Panel title="Since you opened this page">
      <Chart
        title="Replicas"
        format={String}
        series={[
          { name: "ready", points: ready },
          { name: "wanted", points: wanted },
        ]}
      />
      {isSmall && (
        <div class="columns tight">
          <Chart title="CPU" format={cpus} series={[{ name: "CPUs", points: cpu }]} />
          <Chart title="Memory" format={mebibytes} series={[{ name: "MiB", points: memory }]} />
        </div>
      )}
    </Panel>
  );
}

function Replicas({ replicas }: { replicas: Replica[] }) {
  const cells = ({ metadata, spec, status }: Replica) => [
    <span class="whole">{metadata.name}</span>,
    <Badge>{status.ready ? "Ready" : status.phase === "Running" ? "Starting" : status.phase}</Badge>,
    <span class="whole">{spec.node ?? "–"}</span>,
    status.containers?.reduce((sum, one) => sum + one.restarts, 0) ?? 0,
    spec.sliceEnds ? span(Date.parse(spec.sliceEnds) - Date.now()) : "–",
    age(metadata.creationTimestamp),
    status.message ?? (spec.node ? "" : "It has no node yet."),
  ];
  const ailingFirst = [...replicas].sort(
    (one, other) => Number(one.status.ready ?? false) - Number(other.status.ready ?? false),
  );
  return (
    <Rows
      columns={["Name", "Status", "Node", "Restarts", "Time left", "Age", "Why"]}
      items={ailingFirst}
      cells={cells}
    />
  );
}

export function Obstacles({ plan }: { plan?: Plan }) {
  const shown = plan?.obstacles?.filter((one) => !["Stopping", "Seizing"].includes(one.reason)) ?? [];
  if (shown.length === 0) return null;
  return (
    <Notice tone="passing">
      {shown.map(({ message, help = [] }) => (
        <div>
          {message}
          {help.map(({ words, commands }, index) => (
            <div>
              {index === 0 ? "What would help" : "Or"}: {words}
              {commands ? ":" : "."}
              {commands && <code class="command">{commands.join(" && ")}</code>}
            </div>
          ))}
        </div>
      ))}
    </Notice>
  );
}

export function WorkloadPage({ namespace, name }: { namespace: string; name: string }) {
  const live = useLive<Workload>(apiPath(namespace, ["workloads", name]));
  const workload = live.value;
  const isSmall = workload && workload.status.desired <= MOST_REPLICAS;
  const query = { fieldSelector: `metadata.ownerReferences.name=${name}` };
  const replicas = useLive<List<Replica>>(isSmall ? apiPath(namespace, ["replicas"], query) : null).value?.items ?? [];
  const isShort = workload && !holds(workload.status.conditions, "Ready");
  const plan = useLive<Plan>(isShort ? apiPath(namespace, ["workloads", name, "plan"]) : null, 2000).value;
  const mayChange = useMayChange();
  if (!workload) return <Awaiting live={live} />;
  const images = workload.spec.template.containers.map((one) => one.image).join(", ");
  return (
    <>
      <Heading
        title={name}
        above={["Workloads", linkTo(["workloads"])]}
        badge={<Badge>{standingOf(workload)}</Badge>}
        lead={`${images} in ${namespace}`}
      >
        {mayChange && (workload.spec.mode ?? "managed") === "managed" && (
          <a class="button primary" href={linkTo(["workloads", namespace, name, "scale"])}>
            Scale
          </a>
        )}
      </Heading>
      <Obstacles plan={plan} />
      <Counts workload={workload} />
      <div class="columns">
        <Charts workload={workload} />
        <RolloutPanel workload={workload} />
      </div>
      <div class="columns">
        {isSmall && <Logs workload={workload} replicas={replicas} />}
        <Events subject={workload} />
      </div>
      <Panel title="Replicas">
        {replicas.length > 0 ? (
          <Replicas replicas={replicas} />
        ) : (
          <p class="quiet">
            {isSmall ? "It has none." : "There are too many to list here. Use drover get replicas, and drover logs."}
          </p>
        )}
      </Panel>
    </>
  );
}
