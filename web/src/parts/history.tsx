import { apiPath } from "../api";
import { History, Sample, Usage, Workload } from "../kinds";
import { useExtra } from "../live";
import { clockTime, cpus, mebibytes } from "../words";
import { Panel } from "./basics";
import { Chart, Period } from "./chart";

/** Above this, a workload is not measured while its page is open. */
const MOST_MEASURED = 1000;
const [SHORTEST_MS, DAY_MS] = [60_000, 86_400_000];
const MOST_MARKS_NAMED = 6;

/** The last day of a workload, as far as the server remembers it, and its present. */
export function HistoryPanel({ workload: { metadata, status } }: { workload: Workload }) {
  const { namespace, name } = metadata;
  const history = useExtra<History>(apiPath(namespace, ["workloads", name, "history"]), "Workload Clock");
  const isMeasured = status.placed > 0 && status.placed <= MOST_MEASURED;
  const usage = useExtra<Usage>(isMeasured ? apiPath("", ["usage"], { namespace, workload: name }) : null, 3000);
  const measured = usage?.replicas.flatMap((one) => one.used ?? []) ?? [];
  const total = (key: "cpuMillis" | "memoryBytes") => measured.reduce((sum, one) => sum + one[key], 0);

  const end = Date.now();
  const now = new Date(end).toISOString();
  const counts: Sample[] = [...(history?.counts ?? []), [now, status.ready, status.desired]];
  const used: Sample[] = [...(history?.usage ?? [])];
  if (measured.length > 0) used.push([now, total("cpuMillis") / 1000, total("memoryBytes")]);
  const earliest = Math.min(end - SHORTEST_MS, ...[...counts, ...used].map(([time]) => Date.parse(time)));
  const start = Math.max(earliest, end - DAY_MS);
  const marks = (history?.marks ?? []).map(([time, what]): [number, string] => [Date.parse(time), what]);
  const period: Period = { start, end, marks: marks.filter(([time]) => time >= start) };
  const series = (samples: Sample[], column: 1 | 2, title: string) => ({
    name: title,
    points: samples.map((sample): [number, number] => [Date.parse(sample[0]), sample[column]]),
  });
  return (
    <Panel title="The last day">
      <Chart
        title="Replicas"
        format={String}
        period={period}
        series={[series(counts, 1, "ready"), series(counts, 2, "wanted")]}
      />
      <div class="columns tight">
        <Chart title="CPU" format={(cores) => cpus(cores * 1000)} period={period} series={[series(used, 1, "CPUs")]} />
        <Chart title="Memory" format={mebibytes} period={period} series={[series(used, 2, "MiB")]} />
      </div>
      {period.marks.length > 0 && (
        <p class="marks">
          {period.marks.slice(-MOST_MARKS_NAMED).map(([time, occasion]) => (
            <span class={`mark ${occasion}`}>
              {occasion} at {clockTime(time)}
            </span>
          ))}
        </p>
      )}
    </Panel>
  );
}
