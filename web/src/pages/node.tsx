import { apiPath, call } from "../api";
import { ClusterNode, NodeUsage, Usage } from "../kinds";
import { pageOf } from "../links";
import { useAction, useExtra, useLive } from "../live";
import { Awaiting, Badge, Figures, Heading, Notice, Panel } from "../parts/basics";
import { Confirm } from "../parts/confirm";
import { Events } from "../parts/events";
import { ObjectTable, Rows, useRows } from "../parts/tables";
import { linkTo, useCaller } from "../place";
import { counted, cpus, gibibytes } from "../words";

function Gpus({ node: { spec, status }, usage }: { node: ClusterNode; usage?: NodeUsage }) {
  if (!status.gpuDevices) return null;
  return (
    <Panel title="GPUs">
      <Rows
        label="GPUs"
        columns={["GPU", "Model", "Health", "Load", "Memory", "Held by", "Why"]}
        items={status.gpuDevices}
        cells={(gpu) => {
          const withdrawal = spec.withdrawnGpus?.[gpu.uuid ?? gpu.index];
          const {
            loadPercent,
            usedBytes,
            memoryBytes,
            replicas = [],
          } = usage?.gpus?.find((one) => one.index === gpu.index) ?? {};
          return [
            gpu.index,
            gpu.model ?? "–",
            <Badge>{withdrawal === undefined ? (gpu.state ?? "Available") : "Withdrawn"}</Badge>,
            loadPercent === undefined ? "–" : `${loadPercent}%`,
            usedBytes === undefined ? "–" : `${gibibytes(usedBytes)} of ${gibibytes(memoryBytes ?? 0)} GiB`,
            replicas.map((one) => {
              const [namespace, name = ""] = one.split("/");
              return (
                <div>
                  <a href={pageOf({ plural: "replicas", namespace, name })}>{name}</a>
                </div>
              );
            }),
            withdrawal ?? gpu.fault ?? "",
          ];
        }}
      />
    </Panel>
  );
}

function Room({ usage }: { usage?: NodeUsage }) {
  const figure = (key: "cpuMillis" | "memoryBytes", format: (amount: number) => string, unit = "") => {
    if (!usage) return ["…", "…"];
    const [all, used] = [usage.allocatable[key], usage.used?.[key]];
    return [
      `${format(all - usage.requested[key])} of ${format(all)}${unit}`,
      used === undefined ? "–" : format(used) + unit,
    ];
  };
  const [[freeCpus, usedCpus], [freeMemory, usedMemory]] = [
    figure("cpuMillis", cpus),
    figure("memoryBytes", gibibytes, " GiB"),
  ];
  return (
    <Figures
      figures={{
        "CPUs free": freeCpus,
        "Memory free": freeMemory,
        "CPUs in use": usedCpus,
        "Memory in use": usedMemory,
      }}
    />
  );
}

export function NodePage({ name }: { name: string }) {
  const path = apiPath("", ["nodes", name]);
  const live = useLive<ClusterNode>(path, "Node");
  const usage = useExtra<Usage>(live.value ? apiPath("", ["usage"], { node: name }) : null, 3000)?.nodes[0];
  const here = { fieldSelector: `spec.node=${name}` };
  const count = useRows("replicas", { ...here, limit: 1 }).value?.total ?? 0;
  const { isBusy, failure, run } = useAction();
  const isAdmin = useCaller().role === "admin";
  if (!live.value) return <Awaiting live={live} />;
  const { spec, status } = live.value;
  const availability = spec?.availability ?? "active";
  const make = (wanted: string) => call(path, { method: "PATCH", body: { spec: { availability: wanted } } });
  const troubles = [status.message, status.network?.failure, status.network?.trafficMessage, status.gpuFailure];
  const facts = [status.address, status.engineVersion && `engine ${status.engineVersion}`, ...(spec?.groups ?? [])];
  return (
    <>
      <Heading
        title={name}
        above={["Nodes", linkTo(["nodes"])]}
        badge={[
          <Badge>{status.phase ?? "NotReady"}</Badge>,
          " ",
          availability !== "active" && <Badge>{availability}</Badge>,
        ]}
        lead={facts.filter(Boolean).join(" · ")}
      >
        {isAdmin && availability !== "fenced" && (
          <button
            aria-disabled={isBusy}
            onClick={() => run(() => make(availability === "active" ? "cordoned" : "active"))}
          >
            {availability === "active" ? "Cordon" : "Uncordon"}
          </button>
        )}
        {isAdmin && ["active", "cordoned"].includes(availability) && (
          <Confirm
            label="Drain"
            title={`Drain ${name}?`}
            action="Drain it"
            isDangerous
            onConfirm={() => make("draining")}
          >
            <p>
              It has {counted(count, "replica")}. They are replaced on other nodes, and it gets no new ones until you
              uncordon it. One whose data is here stays until you move its volume.
            </p>
          </Confirm>
        )}
      </Heading>
      <Notice tone="bad">{[failure, ...troubles].filter(Boolean).join("\n")}</Notice>
      <Notice tone="passing">{status.network?.warnings?.join("\n")}</Notice>
      <Room usage={usage} />
      <Gpus node={{ ...live.value, spec: spec ?? {} }} usage={usage} />
      <Panel title="What runs here">
        <ObjectTable
          plural="replicas"
          query={here}
          columns={["Name", "Namespace", "Workload", "Status", "Ready", "Restarts", "Age", "Message"]}
          empty={<p class="quiet">Nothing.</p>}
        />
      </Panel>
      <div class="columns">
        <Panel title="Volumes">
          <ObjectTable
            plural="volumes"
            query={{ fieldSelector: `status.node=${name}` }}
            columns={["Name", "Namespace", "Used by", "Backup"]}
            empty={<p class="quiet">No data is kept here.</p>}
          />
        </Panel>
        <Events subject={live.value} />
      </div>
    </>
  );
}
