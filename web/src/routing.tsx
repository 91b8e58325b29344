import { FunctionComponent } from "preact";

import { AccessPage } from "./pages/access";
import { ApplicationsPage } from "./pages/applications";
import { CatalogPage, EntryPage } from "./pages/catalog";
import { FleetPage } from "./pages/fleet";
import { JobPage } from "./pages/job";
import { NodesPage, ServicesPage, StacksPage, SyncsPage, VolumesPage, WorkloadsPage } from "./pages/lists";
import { NodePage } from "./pages/node";
import { ObjectPage } from "./pages/object";
import { JobsPage } from "./pages/queue";
import { ScalePage } from "./pages/scale";
import { ServicePage } from "./pages/service";
import { StackPage } from "./pages/stack";
import { SyncPage } from "./pages/sync";
import { VolumePage } from "./pages/volume";
import { WorkloadPage } from "./pages/workload";
import { Empty } from "./parts/basics";

type List = FunctionComponent<{ tab?: string }>;
type Detail = FunctionComponent<{ namespace: string; name: string; action?: string }>;

/** By section: its own page, and that of one of its objects. */
const PAGES = new Map<string, [List, Detail?]>([
  ["fleet", [FleetPage]],
  ["workloads", [WorkloadsPage, WorkloadPage]],
  ["jobs", [JobsPage, JobPage]],
  ["services", [ServicesPage, ServicePage]],
  ["volumes", [VolumesPage, VolumePage]],
  ["nodes", [NodesPage]],
  ["stacks", [StacksPage, StackPage]],
  ["syncs", [SyncsPage, SyncPage]],
  ["catalog", [CatalogPage]],
  ["applications", [ApplicationsPage]],
  ["access", [AccessPage]],
]);

export function Page({ segments: [section = "fleet", first, second, third] }: { segments: string[] }) {
  if (section === "nodes" && first) return <NodePage name={first} />;
  if (first && second) {
    if (section === "catalog") return <EntryPage catalog={first} name={second} />;
    if (section === "workloads" && third === "scale") return <ScalePage namespace={first} name={second} />;
    if (section === "objects" && third)
      return <ObjectPage plural={first} namespace={second === "-" ? "" : second} name={third} />;
  }
  const [Section, One] = PAGES.get(section) ?? [];
  if (One && first && second) return <One namespace={first} name={second} action={third} />;
  return Section ? <Section tab={first} /> : <Empty title="There is no such page">Choose one from the menu.</Empty>;
}
