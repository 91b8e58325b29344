import { apiPath } from "../api";
import { ClusterEvent, List, Resource } from "../kinds";
import { useLive } from "../live";
import { Age, Awaiting, Panel } from "./basics";
import { Rows } from "./tables";

export function Events({ subject: { metadata } }: { subject: Resource<unknown, unknown> }) {
  const query = { fieldSelector: `involvedObject.uid=${metadata.uid}` };
  const live = useLive<List<ClusterEvent>>(apiPath(metadata.namespace, ["events"], query, "v1"), "Event");
  const events = live.value?.items.toSorted((one, other) => other.lastTimestamp.localeCompare(one.lastTimestamp));
  return (
    <Panel title="Events">
      {!events ? (
        <Awaiting live={live} />
      ) : events.length === 0 ? (
        <p class="quiet">Nothing has happened in the last hour.</p>
      ) : (
        <Rows
          label="events"
          columns={["Age", "Reason", "Message"]}
          items={events}
          cells={(one) => [
            <Age time={one.lastTimestamp} />,
            <span class={one.type === "Warning" ? "problem" : ""}>{one.reason}</span>,
            one.message,
          ]}
        />
      )}
    </Panel>
  );
}
