import { ComponentChildren } from "preact";

import { apiPath } from "../api";
import { Account, List, Queue, QueueItem } from "../kinds";
import { pageOf } from "../links";
import { useLive } from "../live";
import { Age, Awaiting, Badge, Empty, Fill, Heading, Tabs } from "../parts/basics";
import { GpuTimeline } from "../parts/timeline";
import { FEWEST_TO_FILTER, Grid, PAGE_SIZE, Rows, arranged, useLatest, useView } from "../parts/tables";
import { linkTo, useCaller, useNamespace, useParameter } from "../place";
import { clockTime, dateAndTime } from "../words";
import { MainTable } from "./lists";

const NO_JOBS = (
  <Empty title="No Jobs here" command="drover run --gpus 1 IMAGE COMMAND">
    A Job waits in the queue until there is room, and runs to its end.
  </Empty>
);

function queueCells(job: QueueItem): ComponentChildren[] {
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

const QUEUE_COLUMNS = ["Place", "Name", "Namespace", "User", "State", "Asks for", "Start", "Why, or where"];
/** Places and starts are worked out from the head of the queue, so only this many can be sorted and filtered. */
const MOST_TO_ARRANGE = 1000;

function QueueTable({ isMine }: { isMine: boolean }) {
  const view = useView("");
  const isArranged = Boolean(view.column || view.words);
  const part = isArranged ? { limit: MOST_TO_ARRANGE } : { offset: view.offset, limit: PAGE_SIZE };
  const query = { namespace: useNamespace(), me: isMine ? "true" : "", ...part };
  const live = useLive<Queue>(apiPath("", ["queue"], query), "Job Replica Clock");
  const queue = useLatest(live);
  if (!queue) return <Awaiting live={live} />;
  const totals = Object.entries(queue.totals);
  const total = totals.reduce((sum, [, count]) => sum + count, 0);
  if (total === 0) return NO_JOBS;
  const jobs = new Map(queue.items.map((job) => [queueCells(job), `${job.state}/${job.namespace}/${job.name}`]));
  const rows = arranged(view, QUEUE_COLUMNS, [...jobs.keys()]);
  const from = isArranged ? view.offset : 0;
  return (
    <div class="panel">
      <p class="quiet">{totals.map(([state, count]) => `${count.toLocaleString("en")} ${state}`).join(" · ")}</p>
      <Grid
        view={view}
        label="queue"
        columns={QUEUE_COLUMNS}
        rows={rows.slice(from, from + PAGE_SIZE).map((cells) => [jobs.get(cells) ?? "", cells])}
        total={isArranged ? rows.length : total}
        hasFilter={total > FEWEST_TO_FILTER}
        isSortable={total > 1}
      />
      {isArranged && total > MOST_TO_ARRANGE && (
        <p class="quiet">
          These are from the first {MOST_TO_ARRANGE.toLocaleString("en")} Jobs.{" "}
          <a href={linkTo(["jobs", "all"])}>All Jobs</a> sorts and filters any number.
        </p>
      )}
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
        <QueueTable key={tab} isMine={tab === "mine"} />
      )}
    </>
  );
}
