import { apiPath } from "../api";
import { AuditEntry, List } from "../kinds";
import { useLive } from "../live";
import { Age, Awaiting, Empty, Heading, Tabs } from "../parts/basics";
import { Rows } from "../parts/tables";
import { linkTo, useCaller, useNamespace } from "../place";
import { MainTable } from "./lists";

const MOST_ENTRIES = 2000;

function AuditLog() {
  const path = apiPath("", ["audit"], { namespace: useNamespace(), tail: MOST_ENTRIES });
  const live = useLive<Partial<List<AuditEntry>>>(path, "*");
  if (!live.value) return <Awaiting live={live} />;
  const { items = [] } = live.value;
  if (items.length === 0) return <Empty title="Nothing is recorded yet">Each change is, with who made it.</Empty>;
  return (
    <div class="panel">
      <Rows
        label="audit log"
        columns={["Age", "Who", "Did", "To", "Namespace", "Result"]}
        items={items.toReversed()}
        cells={(one) => [
          <Age time={one.time} />,
          one.user || one.token,
          one.verb,
          one.object,
          one.namespace,
          <span class={(one.status ?? 0) >= 400 ? "problem" : ""}>{one.result}</span>,
        ]}
      />
      {items.length === MOST_ENTRIES && (
        <p class="quiet">
          These are the latest {MOST_ENTRIES}. For all: <code>drover audit</code>
        </p>
      )}
    </div>
  );
}

export function AccessPage({ tab }: { tab?: string }) {
  const { role, leads = [] } = useCaller();
  const tabs = {
    ...(role === "admin" && { Users: "users" }),
    Quotas: "quotas",
    ...((role === "admin" || leads.length > 0) && { "Audit log": "audit" }),
  };
  const current = tab ?? Object.values(tabs)[0] ?? "";
  return (
    <>
      <Heading title="Access" />
      <Tabs label="Views of access" tabs={tabs} current={current} linkOf={(one) => linkTo(["access", one])} />
      {current === "audit" ? (
        <AuditLog />
      ) : current === "users" ? (
        <MainTable isGlobal plural="users" columns={["Namespaces", "Leads", "UID", "Issuer", "Age"]}>
          <Empty title="No users yet" command="drover user add NAME --namespace NAMESPACE">
            A user's Jobs are their own, and the queue is fair among users.
          </Empty>
        </MainTable>
      ) : (
        <MainTable plural="quotas" columns={["Used", "Best priority", "Age"]}>
          <Empty title="No quotas yet">
            A Quota limits what a namespace may take, and sets its share of the queue.
          </Empty>
        </MainTable>
      )}
    </>
  );
}
