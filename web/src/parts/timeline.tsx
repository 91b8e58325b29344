import { apiPath } from "../api";
import { GpuHistory, Tenure } from "../kinds";
import { pageOf } from "../links";
import { useLive } from "../live";
import { clockTime, colourOf } from "../words";
import { Awaiting, Empty } from "./basics";
import { Pager, useView } from "./tables";

/** As the server pages them. */
const NODES_IN_PAGE = 20;
const [SHORTEST_MS, DAY_MS] = [60_000, 86_400_000];

function holderOf(tenure: Tenure): string {
  return tenure.user || tenure.namespace;
}

/** Those that share a GPU at the same time get a lane each. */
function inLanes(tenures: Tenure[]): Tenure[][] {
  const lanes: Tenure[][] = [];
  for (const tenure of tenures.toSorted((one, other) => one.from.localeCompare(other.from))) {
    const free = lanes.find((lane) => (lane.at(-1)?.until ?? "~") <= tenure.from);
    if (free) free.push(tenure);
    else lanes.push([tenure]);
  }
  return lanes.length > 0 ? lanes : [[]];
}

export function GpuTimeline() {
  const view = useView("");
  const path = apiPath("", ["gpuhistory"], { offset: (view.page - 1) * NODES_IN_PAGE });
  const live = useLive<GpuHistory>(path, "Replica Node Clock");
  if (!live.value) return <Awaiting live={live} />;
  const { nodes, total } = live.value;
  if (total === 0) return <Empty title="No node has a GPU">An agent finds NVIDIA's by itself.</Empty>;
  const all = nodes.flatMap((node) => node.tenures);
  const holders = [...new Set(all.map(holderOf))].sort();
  const end = Date.now();
  const start = Math.max(
    end - DAY_MS,
    all.reduce((first, one) => Math.min(first, Date.parse(one.from)), end - SHORTEST_MS),
  );
  const place = (time?: string) =>
    time ? Math.min(1, Math.max(0, (Date.parse(time) - start) / (end - start))) * 100 : 100;
  const bar = (tenure: Tenure) => {
    const { namespace, workload, user, from, until } = tenure;
    const job = tenure.job ? workload.replace(/^job-/, "") : "";
    const times = `from ${clockTime(Date.parse(from))} ${until ? `to ${clockTime(Date.parse(until))}` : "until now"}`;
    const words = `${job || workload} of ${user || namespace}, ${times}`;
    return (
      <a
        class="tenure"
        href={pageOf({ plural: job ? "jobs" : "workloads", namespace, name: job || workload })}
        title={words}
        aria-label={words}
        style={{
          right: `${100 - place(until)}%`,
          width: `${place(until) - place(from)}%`,
          "--colour": colourOf(holders.indexOf(holderOf(tenure))),
        }}
      >
        <span>{job || workload}</span>
      </a>
    );
  };
  return (
    <div class="panel">
      <ul class="legend">
        {holders.map((holder, i) => (
          <li>
            <span class="square" style={{ color: colourOf(i) }} /> {holder}
          </li>
        ))}
      </ul>
      <div class="timeline">
        {nodes.flatMap((node) =>
          node.gpus.map((gpu) => (
            <>
              <a href={pageOf({ plural: "nodes", name: node.name })}>
                {node.name} · {gpu.index}
              </a>
              <div>
                {inLanes(node.tenures.filter((one) => one.gpus.includes(gpu.id))).map((lane) => (
                  <div class="lane">{lane.map(bar)}</div>
                ))}
              </div>
            </>
          )),
        )}
        <span />
        <p class="axis quiet">
          <span>{clockTime(start)}</span>
          <span>now</span>
        </p>
      </div>
      <Pager view={view} total={total} size={NODES_IN_PAGE} />
    </div>
  );
}
