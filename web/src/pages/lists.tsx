import { ComponentChildren } from "preact";

import { Empty, Heading, Panel } from "../parts/basics";
import { ObjectTable } from "../parts/tables";
import { linkTo, useCaller, useNamespace } from "../place";

/** The objects of one kind in the chosen namespace, as the main table of a page. */
export function MainTable(props: {
  plural: string;
  columns: string[];
  isGlobal?: boolean;
  children: ComponentChildren;
}) {
  const namespace = useNamespace();
  return (
    <ObjectTable
      isMain
      plural={props.plural}
      query={{ namespace }}
      columns={["Name", ...(namespace || props.isGlobal ? [] : ["Namespace"]), ...props.columns]}
      empty={props.children}
      frame={(table) => <div class="panel">{table}</div>}
    />
  );
}

export function NodesPage() {
  return (
    <>
      <Heading title="Nodes" />
      <MainTable isGlobal plural="nodes" columns={["Status", "Replicas", "CPU", "Memory", "GPUs", "Address", "Age"]}>
        <Empty title="No nodes yet" command="drover node add USER@HOST">
          Add a Linux host that you can reach by ssh.
        </Empty>
      </MainTable>
    </>
  );
}

export function WorkloadsPage() {
  return (
    <>
      <Heading title="Workloads" />
      <MainTable plural="workloads" columns={["Status", "Ready", "Images", "Time-Left", "Age"]}>
        <Empty title="No workloads yet" command="drover apply -f compose.yaml">
          Install a service from the <a href={linkTo(["catalog"])}>catalog</a>, or bring the files that you have.
        </Empty>
      </MainTable>
    </>
  );
}

export function StacksPage() {
  return (
    <>
      <Heading title="Stacks" />
      <MainTable plural="stacks" columns={["Status", "Ready", "Format", "Version", "Upgrades", "Addresses"]}>
        <Empty title="No stacks yet">
          A stack is what was installed from the <a href={linkTo(["catalog"])}>catalog</a>, or applied from one file.
        </Empty>
      </MainTable>
    </>
  );
}

export function ServicesPage() {
  return (
    <>
      <Heading title="Services" />
      <MainTable plural="services" columns={["Address", "Ports", "Ready", "Routes", "Age"]}>
        <Empty title="No services yet">
          A Service gives a workload's replicas one name and address. A Compose file or a catalog entry with ports makes
          one.
        </Empty>
      </MainTable>
    </>
  );
}

export function VolumesPage() {
  const noTarget = <p class="quiet">There is no BackupTarget, so nothing is backed up.</p>;
  return (
    <>
      <Heading title="Volumes" />
      <MainTable plural="volumes" columns={["Node", "Used by", "Backup", "Standby", "Age"]}>
        <Empty title="No volumes yet">A Volume keeps a workload's data, and holds its replica on that node.</Empty>
      </MainTable>
      {useCaller().role === "admin" && (
        <Panel title="Where backups go">
          <ObjectTable
            plural="backuptargets"
            columns={["Name", "Repository", "Status", "State saved", "Verified", "Message"]}
            empty={noTarget}
          />
        </Panel>
      )}
    </>
  );
}

export function SyncsPage() {
  return (
    <>
      <Heading title="Syncs" />
      <MainTable plural="syncs" columns={["Status", "Commit", "Applied", "Ref", "URL"]}>
        <Empty title="No syncs yet" command="drover sync add NAME URL">
          A Sync deploys each commit of a git repository.
        </Empty>
      </MainTable>
    </>
  );
}
