import { apiPath } from "../api";
import { Plan, Workload, holds } from "../kinds";
import { pageOf } from "../links";
import { useExtra, useLive } from "../live";
import { Logs } from "../logs/panel";
import { Awaiting, Badge, Figures, Heading, Notice, Panel } from "../parts/basics";
import { Events } from "../parts/events";
import { HistoryPanel } from "../parts/history";
import { RolloutPanel } from "../parts/rollout";
import { ObjectTable } from "../parts/tables";
import { linkTo, useMayChange } from "../place";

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

function Counts({ workload: { spec, status } }: { workload: Workload }) {
  const per = spec.per && spec.per !== "cluster" ? ` (per ${spec.per})` : "";
  return (
    <Figures
      figures={{
        Ready: `${status.ready} of ${status.desired}`,
        Placed: status.placed,
        [`At least${per}`]: spec.atLeast ?? "–",
        [`At most${per}`]: spec.atMost ?? "–",
        Floor: spec.floor ?? "–",
        Priority: spec.priority ?? "default",
      }}
    />
  );
}

export function ReplicasPanel({ namespace, workload }: { namespace: string; workload: string }) {
  return (
    <Panel title="Replicas">
      <ObjectTable
        plural="replicas"
        query={{ namespace, fieldSelector: `metadata.ownerReferences.name=${workload}` }}
        columns={["Name", "Status", "Ready", "Node", "Restarts", "Time-Left", "Age", "Message"]}
        empty={<p class="quiet">It has none.</p>}
      />
    </Panel>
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
  const live = useLive<Workload>(apiPath(namespace, ["workloads", name]), "Workload");
  const workload = live.value;
  const isShort = workload && !holds(workload.status.conditions, "Ready");
  const plan = useExtra<Plan>(isShort ? apiPath(namespace, ["workloads", name, "plan"]) : null, "Workload Node Quota");
  const mayChange = useMayChange();
  if (!workload) return <Awaiting live={live} />;
  const job = workload.metadata.ownerReferences?.find((one) => one.kind === "Job")?.name;
  const images = workload.spec.template.containers.map((one) => one.image).join(", ");
  return (
    <>
      <Heading
        title={name}
        above={
          job
            ? [`The Job ${job}`, pageOf({ plural: "jobs", namespace, name: job })]
            : ["Workloads", linkTo(["workloads"])]
        }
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
        <HistoryPanel workload={workload} />
        <RolloutPanel workload={workload} />
      </div>
      <Logs namespace={namespace} workload={name} template={workload.spec.template} />
      <ReplicasPanel namespace={namespace} workload={name} />
      <Events subject={workload} />
    </>
  );
}
