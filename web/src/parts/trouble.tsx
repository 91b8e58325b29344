import { apiPath } from "../api";
import { Troubles } from "../kinds";
import { pageOf } from "../links";
import { useLive } from "../live";
import { linkTo, useNamespace } from "../place";
import { Age, Awaiting, Badge, Notice, Panel } from "./basics";

const SOURCES = "Server Node Workload Sync Stack Service Secret BackupTarget Volume Notifier Job Clock";
const WITH_LIST = ["nodes", "workloads", "syncs", "stacks", "services", "volumes", "jobs"];

export function TroublePanel() {
  const namespace = useNamespace();
  const live = useLive<Troubles>(apiPath("", ["trouble"], { namespace }), SOURCES);
  if (!live.value) return <Awaiting live={live} />;
  const { items, totals } = live.value;
  if (items.length === 0) return <Notice tone="good">All is well. Nothing needs a person.</Notice>;
  const unlisted = Object.entries(totals)
    .map(([plural, total]) => [plural, total - items.filter((one) => one.plural === plural).length] as const)
    .filter(([, count]) => count > 0);
  return (
    <Panel title="Needs a person">
      <ul class="troubles">
        {items.map((one) => (
          <li key={`${one.plural}/${one.namespace}/${one.name}`}>
            <Badge>{one.problem}</Badge>
            <div>
              <a href={pageOf(one)}>{one.name}</a>{" "}
              <span class="quiet">
                {one.kind}
                {one.namespace && !namespace && ` in ${one.namespace}`}
                {one.since && [", for ", <Age time={one.since} />]}
              </span>
              <p>{one.cause}</p>
            </div>
          </li>
        ))}
      </ul>
      {unlisted.map(([plural, count]) => (
        <p>
          And {count.toLocaleString("en")} more{" "}
          {WITH_LIST.includes(plural) ? (
            <a
              href={plural === "jobs" ? linkTo(["jobs", "all"], { q: "failed" }) : linkTo([plural], { sort: "Status" })}
            >
              {plural}
            </a>
          ) : (
            plural
          )}
          .
        </p>
      ))}
    </Panel>
  );
}
