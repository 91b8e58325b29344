import { apiPath, call } from "../api";
import { Stack } from "../kinds";
import { useAction, useLive } from "../live";
import { Awaiting, Badge, Heading, Notice, Panel } from "../parts/basics";
import { Confirm } from "../parts/confirm";
import { Events } from "../parts/events";
import { OrderForm } from "../parts/order";
import { ObjectTable, Rows, useRows } from "../parts/tables";
import { goTo, linkTo, useMayChange } from "../place";

function Members({ stack: { metadata }, title, columns }: { stack: Stack; title: string; columns: string[] }) {
  return (
    <ObjectTable
      plural={title.toLowerCase()}
      query={{ namespace: metadata.namespace, labelSelector: `drover.dev/stack=${metadata.name}` }}
      columns={["Name", ...columns]}
      empty={null}
      frame={(table) => <Panel title={title}>{table}</Panel>}
    />
  );
}

function Uninstall({ stack: { metadata } }: { stack: Stack }) {
  const uninstall = async () => {
    await call(apiPath(metadata.namespace, ["stacks", metadata.name]), { method: "DELETE" });
    goTo(["stacks"]);
  };
  return (
    <Confirm
      label="Uninstall"
      title={`Uninstall ${metadata.name}?`}
      action="Uninstall, keeping the data"
      isDangerous
      onConfirm={uninstall}
    >
      <p>
        Its replicas stop and its services go. Its data and the passwords to that are kept, and an install under the
        same name takes them up.
      </p>
      <p class="quiet">
        To destroy those too: <code>drover uninstall {metadata.name} --data</code>
      </p>
    </Confirm>
  );
}

function Overview({ stack }: { stack: Stack }) {
  const {
    metadata: { namespace, name },
    spec,
    status,
  } = stack;
  const standing = useRows("stacks", { namespace, fieldSelector: `metadata.name=${name}` }).value?.rows[0]?.cells
    .Status;
  const { isBusy, failure, run } = useAction();
  const toggle = () => call(apiPath(namespace, ["stacks", name, spec.stopped ? "start" : "stop"]), { method: "POST" });
  const upgrades = Object.entries(status.upgrades ?? {}).map(([entry, version]) => `${entry} ${version}`);
  const answers = Object.entries(spec.answers ?? {});
  const lead = `${spec.entry ? `${spec.entry} ${spec.version}` : `From ${spec.source ?? "files"}`}${spec.commit ? ` at ${spec.commit.slice(0, 7)}` : ""} in ${namespace}`;
  return (
    <>
      <Heading
        title={name}
        above={["Stacks", linkTo(["stacks"])]}
        badge={standing && <Badge>{standing}</Badge>}
        lead={lead}
      >
        {useMayChange() && (
          <>
            {upgrades.length > 0 && (
              <a class="button primary" href={linkTo(["stacks", namespace, name, "upgrade"])}>
                Upgrade
              </a>
            )}
            {spec.entry && (
              <a class="button" href={linkTo(["stacks", namespace, name, "reconfigure"])}>
                Reconfigure
              </a>
            )}
            <button aria-disabled={isBusy} onClick={() => run(toggle)}>
              {spec.stopped ? "Start" : "Stop"}
            </button>
            <Uninstall stack={stack} />
          </>
        )}
      </Heading>
      <Notice tone="bad">{failure}</Notice>
      <Notice tone="good">{upgrades.length > 0 && `Its catalog now has ${upgrades.join(", ")}.`}</Notice>
      {status.notes && (
        <Panel title="Notes">
          <p class="lines">{status.notes.join("\n")}</p>
        </Panel>
      )}
      <Members stack={stack} title="Workloads" columns={["Status", "Ready", "Images"]} />
      <Members stack={stack} title="Jobs" columns={["Status", "Done", "Images"]} />
      <div class="columns">
        <Members stack={stack} title="Services" columns={["Ports", "Routes"]} />
        <Members stack={stack} title="Volumes" columns={["Node", "Used by"]} />
        {answers.length > 0 && (
          <Panel title="Answers">
            <Rows label="answers" columns={["Option", "Value"]} items={answers} cells={(answer) => answer} />
          </Panel>
        )}
        <Events subject={stack} />
      </div>
    </>
  );
}

export function StackPage({ namespace, name, action }: { namespace: string; name: string; action?: string }) {
  const live = useLive<Stack>(apiPath(namespace, ["stacks", name]), "Stack");
  const occasion = action === "upgrade" ? "Upgrade" : action === "reconfigure" ? "Reconfigure" : null;
  const mayChange = useMayChange();
  if (!live.value) return <Awaiting live={live} />;
  if (!occasion || !mayChange) return <Overview stack={live.value} />;
  const { entry, version } = live.value.spec;
  return (
    <>
      <Heading
        title={`${occasion} ${name}`}
        above={[name, linkTo(["stacks", namespace, name])]}
        lead={`It runs ${entry} ${version}.`}
      />
      <OrderForm occasion={occasion} namespace={namespace} name={name} stack={live.value} />
    </>
  );
}
