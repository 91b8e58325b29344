import { apiPath } from "../api";
import { Account, List, Queue, QueueItem } from "../kinds";
import { pageOf } from "../links";
import { useLive } from "../live";
import { Age, Awaiting, Badge, Empty, Fill, Heading, Tabs } from "../parts/basics";
import { GpuTimeline } from "../parts/timeline";
import { Grid, PAGE_SIZE, Rows, useView } from "../parts/tables";
import { linkTo, useCaller, useNamespace, useParameter } from "../place";
import { clockTime, dateAndTime } from "../words";
import { MainTable } from "./lists";

const NO_JOBS = (
  <Empty title="No Jobs here" command="drover run --gpus 1 IMAGE COMMAND">
    A Job waits in the queue until there is room, and runs to its end.
  </Empty>
);

function queueCells(job: QueueItem) {
  const asks = Object.entries(job.requests ?? {}).map(([resource, amount]) => `${amount} ${resource}`);
  return [
    job.place ?? "–",
    <a href={pageOf({ plural: "jobs", ...job })}>{job.name}</a>,
    job.namespace,
    job.user || "–",
    <Badge>{job.state.replace(/^./, (letter) => letter.toUpperCase())}</Badge>,
    asks.join(", ") || "–",
    job.started
      ? [<Age time={job.started} />, " ago"]
      : job.expectedStart
        ? `by ${clockTime(Date.parse(job.expectedStart))}`
        : "unknown",
    [job.reason, job.message].filter(Boolean).join(": ") || (job.nodes ?? []).join(", "),
  ];
}

/** In the queue's own order, which is what it is read for. */
function QueueTable({ isMine }: { isMine: boolean }) {
  const view = useView("");
  const query = { namespace: useNamespace(), me: isMine ? "true" : "", offset: view.offset, limit: PAGE_SIZE };
  const live = useLive<Queue>(apiPath("", ["queue"], query), "Job Replica Clock");
  if (!live.value) return <Awaiting live={live} />;
  const totals = Object.entries(live.value.totals);
  const total = totals.reduce((sum, [, count]) => sum + count, 0);
  if (total === 0) return NO_JOBS;
  return (
    <div class="panel">
      <p class="quiet">{totals.map(([state, count]) => `${count.toLocaleString("en")} ${state}`).join(" · ")}</p>
      <Grid
        view={view}
        label="queue"
        columns={["Place", "Name", "Namespace", "User", "State", "Asks for", "Start", "Why, or where"]}
        rows={live.value.items.map((job) => [`${job.state}/${job.namespace}/${job.name}`, queueCells(job)])}
        total={total}
      />
    </div>
  );
}

function Share({ share, tone }: { share: number; tone: string }) {
  return (
    <div class="share">
      <span>{Math.round(share * 100)}%</span>
      <div class="track">
        <Fill share={share} tone={tone} />
      </div>
    </div>
  );
}

function UsageTable() {
  const [wanted, choose] = useParameter("by");
  const by = wanted === "user" ? "user" : "namespace";
  const path = apiPath("", ["accounting"], { namespace: useNamespace(), by: by === "user" ? by : "" });
  const live = useLive<List<Account> & { since: string }>(path, "Quota Job Clock");
  if (!live.value) return <Awaiting live={live} />;
  const hours = (amount = 0) => amount.toFixed(1);
  return (
    <div class="panel">
      <div class="actions">
        <p class="quiet">Since {dateAndTime(live.value.since)}. Who has used less than their share goes first.</p>
        <select aria-label="Group by" value={by} onChange={(event) => choose(event.currentTarget.value)}>
          <option value="namespace">By namespace</option>
          <option value="user">By user</option>
        </select>
      </div>
      {live.value.items.length === 0 ? (
        <p class="quiet">Nothing has run in that time.</p>
      ) : (
        <Rows
          label="usage"
          columns={[
            by === "user" ? "User" : "Namespace",
            "GPU hours",
            "CPU hours",
            "GiB hours",
            "Has used",
            "Its share",
          ]}
          items={live.value.items}
          cells={(one) => [
            one[by] || "–",
            hours(one.gpuHours),
            hours(one.cpuHours),
            hours(one.memoryGiBHours),
            <Share share={one.share ?? 0} tone="strong" />,
            <Share share={one.fairShare ?? 0} tone="light" />,
          ]}
        />
      )}
    </div>
  );
}

export function JobsPage({ tab = "" }: { tab?: string }) {
  const { user, namespace } = useCaller();
  const tabs = {
    Queue: "",
    ...(user && { Mine: "mine" }),
    "All Jobs": "all",
    ...(!namespace && { GPUs: "gpus" }),
    Usage: "usage",
  };
  return (
    <>
      <Heading title="Jobs" />
      <Tabs label="Views of Jobs" tabs={tabs} current={tab} linkOf={(one) => linkTo(["jobs", one].filter(Boolean))} />
      {tab === "all" ? (
        <MainTable plural="jobs" columns={["Status", "User", "Done", "Failures", "Duration", "Next", "Age", "Message"]}>
          {NO_JOBS}
        </MainTable>
      ) : tab === "gpus" ? (
        <GpuTimeline />
      ) : tab === "usage" ? (
        <UsageTable />
      ) : (
        <QueueTable isMine={tab === "mine"} />
      )}
    </>
  );
}
