import { apiPath, call } from "../api";
import { Job, List, Plan, Replica } from "../kinds";
import { pageOf } from "../links";
import { useAction, useExtra, useLive } from "../live";
import { Logs } from "../logs/panel";
import { Age, Awaiting, Badge, Figures, Heading, Notice, Panel } from "../parts/basics";
import { Confirm } from "../parts/confirm";
import { Events } from "../parts/events";
import { Rows, useRows } from "../parts/tables";
import { linkTo, useMayChange } from "../place";
import { asRanges, clockTime } from "../words";
import { Obstacles, ReplicasPanel } from "./workload";

function Indexes({ job: { metadata, spec, status } }: { job: Job }) {
  const query = { fieldSelector: `metadata.ownerReferences.name=${status.workload},status.phase=Running` };
  const path = spec.array && status.workload ? apiPath(metadata.namespace, ["replicas"], query) : null;
  const running = new Set(useExtra<List<Replica>>(path, "Job Replica")?.items.map((one) => one.spec.run?.index ?? 0));
  if (!spec.array) return null;
  const rows = [
    ["All", spec.array],
    ["Running", asRanges([...running])],
    ["Next", asRanges((status.open ?? []).filter((index) => !running.has(index)))],
    ["Succeeded", status.succeededIndexes],
    ["Failed", status.failedIndexes],
    ["Cancelled", status.cancelledIndexes],
  ];
  return (
    <Panel title="Indexes">
      <Rows
        label="indexes"
        columns={["State", "Indexes"]}
        items={rows.filter(([, indexes]) => indexes)}
        cells={([state, indexes]) => [state, <code class="anywhere">{indexes}</code>]}
      />
    </Panel>
  );
}

export function JobPage({ namespace, name }: { namespace: string; name: string }) {
  const live = useLive<Job>(apiPath(namespace, ["jobs", name]), "Job");
  const { phase = "Waiting", workload } = live.value?.status ?? {};
  const planPath = phase === "Queued" && workload ? apiPath(namespace, ["workloads", workload, "plan"]) : null;
  const plan = useExtra<Plan>(planPath, "Job Node");
  const cells = useRows("jobs", { namespace, fieldSelector: `metadata.name=${name}` }).value?.rows[0]?.cells;
  const { isBusy, failure, run } = useAction();
  const mayChange = useMayChange();
  if (!live.value) return <Awaiting live={live} />;
  const { metadata, spec, status } = live.value;
  const post = (action: string, indexes = "") =>
    call(apiPath(namespace, ["jobs", name, action], { indexes }), { method: "POST" });
  const hasEnded = ["Succeeded", "Failed", "Cancelled"].includes(phase);
  return (
    <>
      <Heading
        title={name}
        above={["Jobs", linkTo(["jobs"])]}
        badge={<Badge>{phase}</Badge>}
        lead={`${spec.template.containers.map((one) => one.image).join(", ")} in ${namespace}${spec.user ? `, of ${spec.user}` : ""}`}
      >
        {mayChange && !hasEnded && !spec.schedule && (
          <Confirm
            label="Cancel"
            title={`Cancel ${name}?`}
            action="Cancel it"
            isDangerous
            field={spec.array ? { label: "Indexes", hint: "Such as 3,7-9. Leave it empty for all." } : undefined}
            onConfirm={(indexes) => post("cancel", indexes)}
          >
            <p>What runs is stopped, and what waits leaves the queue. Its output is kept.</p>
          </Confirm>
        )}
        {mayChange && (status.failedIndexes || ["Failed", "Cancelled"].includes(phase)) && (
          <button aria-disabled={isBusy} onClick={() => run(() => post("retry"))}>
            Retry
          </button>
        )}
      </Heading>
      <Notice tone="bad">{failure}</Notice>
      {plan?.obstacles ? (
        <Obstacles plan={plan} />
      ) : (
        <Notice tone={phase === "Failed" ? "bad" : "passing"}>{status.message}</Notice>
      )}
      <Figures
        figures={{
          Place: cells?.Place || "–",
          Done: cells?.Done || "–",
          Failures: status.failed ?? 0,
          "Has run for": status.startedAt && !hasEnded ? <Age time={status.startedAt} /> : cells?.Duration || "–",
          "Time limit": spec.timeLimit ?? "–",
          Submitted: [<Age time={metadata.creationTimestamp} />, " ago"],
        }}
      />
      {spec.schedule && (
        <Panel title="Schedule">
          <p>
            <code>{spec.schedule.cron}</code>
            {status.nextDue && `, next at ${clockTime(Date.parse(status.nextDue))}`}
            {status.lastJob && [
              ". Its last run is ",
              <a href={pageOf({ plural: "jobs", namespace, name: status.lastJob })}>{status.lastJob}</a>,
            ]}
          </p>
        </Panel>
      )}
      <Indexes job={live.value} />
      {workload && <Logs namespace={namespace} workload={workload} template={spec.template} isOfJob />}
      {workload && <ReplicasPanel namespace={namespace} workload={workload} />}
      <Events subject={live.value} />
    </>
  );
}
