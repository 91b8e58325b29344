import { Query, apiPath, call } from "../api";
import { List, Revision, Workload } from "../kinds";
import { useAction, useExtra } from "../live";
import { useMayChange } from "../place";
import { Age, Fill, Notice, Panel } from "./basics";
import { Rows } from "./tables";

function commitOf({ metadata }: Revision): string {
  const commit = metadata.annotations?.["drover.dev/commit"];
  return commit ? `, commit ${commit.slice(0, 7)}` : "";
}

export function RolloutPanel({ workload: { metadata, spec, status } }: { workload: Workload }) {
  const { rollout } = status;
  const query = { fieldSelector: `metadata.ownerReferences.name=${metadata.name}` };
  const revisions =
    useExtra<List<Revision>>(apiPath(metadata.namespace, ["revisions"], query), "Revision")?.items ?? [];
  const { isBusy, failure, run } = useAction();
  const phase = rollout.phase ?? "Complete";
  const strategy = spec.rollout?.strategy ?? "rolling";
  const isHeld = spec.rollout?.paused || phase === "Failed";
  const actions = [
    phase !== "Complete" && !rollout.rollback && ["canary", "blueGreen"].includes(strategy) && "Promote",
    isHeld ? "Resume" : phase !== "Complete" && "Pause",
    (phase === "Complete" ? rollout.previous : rollout.stable) && "Undo",
  ].filter((one) => typeof one === "string");
  // The server refuses these if the rollout no longer stands as this page shows it.
  const seen: Record<string, Query> = {
    Undo: { revision: status.revision },
    Promote: { revision: status.revision, step: rollout.step ?? 0 },
    Resume: { revision: status.revision },
  };
  const buttons = actions.map((action) => (
    <button
      key={action}
      class={action === "Promote" ? "primary" : ""}
      aria-disabled={isBusy}
      onClick={() =>
        run(() =>
          call(apiPath(metadata.namespace, ["workloads", metadata.name, action.toLowerCase()], seen[action]), {
            method: "POST",
          }),
        )
      }
    >
      {action}
    </button>
  ));
  const steps = spec.rollout?.steps?.length ?? 0;
  const step =
    phase !== "Complete" && (rollout.step ?? 0) < steps ? `, step ${(rollout.step ?? 0) + 1} of ${steps}` : "";
  return (
    <Panel title="Rollout" tools={useMayChange() && buttons}>
      <Notice tone="bad">{failure}</Notice>
      <Notice tone="bad">
        {rollout.failure && `The last rollout failed: ${rollout.failure.message}\n${rollout.failure.log ?? ""}`.trim()}
      </Notice>
      <p>
        <strong>{rollout.rollback && phase !== "Complete" ? "Rolling back" : phase}</strong>
        <span class="quiet">
          {" "}
          · {strategy}
          {step} · {status.updated} of {status.desired} updated
        </span>
      </p>
      <div class="track">
        <Fill share={status.desired ? status.updated / status.desired : 1} tone="strong" />
      </div>
      <Rows
        label="revisions"
        columns={["Revision", "Images", "Age"]}
        items={revisions.sort((one, other) => other.spec.number - one.spec.number)}
        cells={(one) => [
          `${one.spec.number}${one.metadata.name === status.revision ? " (current)" : ""}${commitOf(one)}`,
          <code>{one.spec.template.containers.map((container) => container.image).join(", ")}</code>,
          <Age time={one.metadata.creationTimestamp} />,
        ]}
      />
    </Panel>
  );
}
