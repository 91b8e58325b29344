import { useState } from "preact/hooks";

import { apiPath, call } from "../api";
import { Plan, Workload } from "../kinds";
import { useAction, useLive } from "../live";
import { Awaiting, Heading, Notice, Panel } from "../parts/basics";
import { Rows } from "../parts/tables";
import { goTo, linkTo, useMayChange, useParameter } from "../place";
import { counted } from "../words";
import { Obstacles } from "./workload";

function PlanPanels({ plan, name }: { plan: Plan; name: string }) {
  const { seizures = [], stops = [] } = plan;
  const starts = Object.entries(plan.starts ?? {});
  return (
    <div class="columns">
      <Panel title={stops.length > 0 ? "Which would stop" : "Where they would land"}>
        {starts.length > 0 && (
          <Rows label="starts" columns={["Node", "New replicas"]} items={starts} cells={(start) => start} />
        )}
        {stops.length > 0 && (
          <Rows label="stops" columns={["Replica", "Node"]} items={stops} cells={(one) => [one.name, one.node]} />
        )}
        {starts.length + stops.length === 0 && <p class="quiet">No replica would start or stop.</p>}
      </Panel>
      <Panel title="Who would be seized">
        {seizures.length === 0 ? (
          <p class="quiet">Nobody.</p>
        ) : (
          <Rows
            label="victims"
            columns={["Workload", "Replica", "Node", "To make room for"]}
            items={seizures}
            cells={(one) => [
              <a href={linkTo(["workloads", one.namespace, one.workload])}>{one.workload}</a>,
              one.name,
              one.node,
              one.by?.split("/")[1] ?? name,
            ]}
          />
        )}
        {plan.partial && <p class="quiet">More may follow than a plan can foresee.</p>}
      </Panel>
    </div>
  );
}

export function ScalePage({ namespace, name }: { namespace: string; name: string }) {
  const live = useLive<Workload>(apiPath(namespace, ["workloads", name]), "Workload");
  const [typed, setTyped] = useParameter("to");
  const [isEmptied, setIsEmptied] = useState(false);

  const { replicas, per = "cluster" } = live.value?.spec ?? {};
  const count = Number(typed || (typeof replicas === "number" ? replicas : live.value?.status.desired));
  const planPath = apiPath(namespace, ["workloads", name, "plan"], { replicas: count });
  const { value: plan, error } = useLive<Plan>(live.value ? planPath : null, "Workload Replica Node Quota Autoscaler");
  const { isBusy, failure, run } = useAction();
  const mayChange = useMayChange();
  if (!live.value) return <Awaiting live={live} />;
  const scale = async () => {
    if (!plan) return;
    await call(apiPath(namespace, ["workloads", name], { ifPlan: plan.digest }), {
      method: "PATCH",
      body: { spec: { replicas: count } },
    });
    goTo(["workloads", namespace, name]);
  };
  const seized = plan?.seizures?.length ?? 0;
  return (
    <>
      <Heading
        title={`Scale ${name}`}
        above={[name, linkTo(["workloads", namespace, name])]}
        lead={`It has ${counted(live.value.status.desired, "replica")} now. Nothing changes until you confirm.`}
      />
      <form class="panel inline" onSubmit={(event) => (event.preventDefault(), mayChange && run(scale))}>
        <label for="count">Replicas{per !== "cluster" && per !== "oneNode" && ` on each ${per}`}</label>
        <input
          id="count"
          type="number"
          min={0}
          max={100000}
          required
          aria-invalid={error !== undefined}
          aria-describedby="count-about"
          value={isEmptied ? "" : typed || count}
          onInput={({ currentTarget: { value } }) => {
            setIsEmptied(!value);
            if (value) setTyped(value);
          }}
        />
        {mayChange && (
          <button class={seized > 0 ? "danger" : "primary"} aria-disabled={isBusy || !plan}>
            Scale to {count}
            {seized > 0 && `, seizing ${seized}`}
          </button>
        )}
        <span id="count-about" class={error ? "problem" : "quiet"} role="status">
          {error ? error.message : plan && `${plan.placed} of ${plan.desired} would have a node.`}
        </span>
      </form>
      <Notice tone="bad">{failure}</Notice>
      <Notice tone="passing">
        {plan && plan.bounded !== count && `Its bounds hold the count at ${plan.bounded}.`}
      </Notice>
      <Notice tone="passing">
        {plan &&
          per === "cluster" &&
          plan.desired > plan.bounded &&
          `Its batches have ${plan.desired - plan.bounded} more, which this leaves.`}
      </Notice>
      <Obstacles plan={plan} />
      {plan && <PlanPanels plan={plan} name={name} />}
    </>
  );
}
