import { apiPath } from "../api";
import { ClusterEvent, List, Resource } from "../kinds";
import { useLive } from "../live";
import { age } from "../words";
import { Panel, Rows } from "./basics";

export function Events({ subject: { metadata } }: { subject: Resource<unknown, unknown> }) {
  const query = { fieldSelector: `involvedObject.uid=${metadata.uid}` };
  const events =
    useLive<List<ClusterEvent>>(apiPath(metadata.namespace, ["events"], query, "v1"), 2000).value?.items ?? [];
  return (
    <Panel title="Events">
      {events.length === 0 ? (
        <p class="quiet">Nothing has happened lately.</p>
      ) : (
        <Rows
          columns={["Age", "Reason", "Message"]}
          items={events.slice(-12).reverse()}
          cells={(one) => [
            age(one.lastTimestamp),
            <span class={one.type === "Warning" ? "problem" : ""}>{one.reason}</span>,
            one.message,
          ]}
        />
      )}
    </Panel>
  );
}
