import { Query, apiPath, call } from "../api";
import { Backup, List, Transfer, Volume } from "../kinds";
import { useAction, useExtra, useLive } from "../live";
import { Age, Awaiting, Figures, Heading, NodeLink, Notice, Panel } from "../parts/basics";
import { Confirm } from "../parts/confirm";
import { Events } from "../parts/events";
import { Rows, useRows } from "../parts/tables";
import { linkTo, useMayChange } from "../place";
import { mebibytes, dateAndTime } from "../words";

function post({ metadata }: Volume, action: string, query?: Query): Promise<unknown> {
  return call(apiPath(metadata.namespace, ["volumes", metadata.name, action], query), { method: "POST" });
}

function Backups({ volume }: { volume: Volume }) {
  const { metadata, status } = volume;
  // Each repository is opened for this, so it is read again only when there is a new backup.
  const newest = Object.values(status.backups ?? {}).map((one) => one.taken);
  const path = `${apiPath(metadata.namespace, ["volumes", metadata.name, "backups"])}#${newest}`;
  const { value, error } = useLive<Partial<List<Backup>> & { failures?: string[] }>(path, "");
  const mayChange = useMayChange();
  const restore = ({ snapshot, target, taken }: Backup) => (
    <Confirm
      label="Restore"
      title={`Restore ${metadata.name}?`}
      action="Restore it"
      isDangerous
      field={{ label: "As a new volume", hint: "Give a name to leave the present data as it is." }}
      onConfirm={(as) => post(volume, "restore", { snapshot, target, as })}
    >
      <p>
        Its data becomes that of {dateAndTime(taken)}, and what was written since is lost. Whatever uses it is stopped
        meanwhile.
      </p>
    </Confirm>
  );
  const failures = Object.entries(status.backups ?? {}).flatMap(([name, one]) =>
    one.failure ? `${name}: ${one.failure}` : [],
  );
  return (
    <Panel title="Backups">
      <Notice tone="bad">{[...failures, ...(value?.failures ?? [])].join("\n")}</Notice>
      {value?.items?.length ? (
        <Rows
          label="backups"
          columns={["Age", "Taken", "Target", "Consistency", ...(mayChange ? ["Action"] : [])]}
          items={value.items.toSorted((one, other) => other.taken.localeCompare(one.taken))}
          cells={(one) => [
            <Age time={one.taken} />,
            dateAndTime(one.taken),
            one.target,
            one.consistency ?? "live",
            ...(mayChange ? [<span key={one.snapshot}>{restore(one)}</span>] : []),
          ]}
        />
      ) : (
        <p class="quiet">{error ? `None can be listed: ${error.message}.` : value ? "It has none yet." : "Loading…"}</p>
      )}
    </Panel>
  );
}

function Transfers({ volume: { metadata } }: { volume: Volume }) {
  const all = useExtra<List<Transfer>>(apiPath(metadata.namespace, ["volumetransfers"]), "VolumeTransfer")?.items;
  const own = all?.filter(({ status }) => status.volumes?.some((one) => one.name === metadata.name)) ?? [];
  if (own.length === 0) return null;
  return (
    <Panel title="Moves and restores">
      <Rows
        label="transfers"
        columns={["Age", "Type", "From", "To", "Step", "Copied", "Message"]}
        items={own}
        cells={({ metadata: { creationTimestamp }, status }) => [
          <Age time={creationTimestamp} />,
          status.type ?? "Move",
          status.from ?? "–",
          status.to ?? "–",
          status.step ?? "Waiting",
          `${mebibytes(status.copiedBytes ?? 0)} MiB`,
          status.message,
        ]}
      />
    </Panel>
  );
}

export function VolumePage({ namespace, name }: { namespace: string; name: string }) {
  const live = useLive<Volume>(apiPath(namespace, ["volumes", name]), "Volume");
  const cells = useRows("volumes", { namespace, fieldSelector: `metadata.name=${name}` }).value?.rows[0]?.cells;
  const { isBusy, failure, run } = useAction();
  const mayChange = useMayChange();
  if (!live.value) return <Awaiting live={live} />;
  const volume = { ...live.value, status: live.value.status ?? {} };
  const { node, backupRequested = "", backups = {} } = volume.status;
  const isBackingUp = backupRequested && Object.values(backups).every(({ tried = "" }) => tried < backupRequested);
  return (
    <>
      <Heading title={name} above={["Volumes", linkTo(["volumes"])]} lead={`In ${namespace}`}>
        {mayChange && node && (
          <>
            <button aria-disabled={isBusy} onClick={() => run(() => post(volume, "backup"))}>
              Back up now
            </button>
            <Confirm
              label="Move"
              title={`Move ${name} off ${node}?`}
              action="Move it"
              field={{ label: "To the node", hint: "Leave it empty, and Drover chooses one with room." }}
              onConfirm={(to) => post(volume, "move", { node: to })}
            >
              <p>It is copied while it is in use. What uses it is stopped for the last changes, and starts there.</p>
            </Confirm>
          </>
        )}
      </Heading>
      <Notice tone="bad">{failure}</Notice>
      <Notice tone="passing">{isBackingUp && "A backup is under way."}</Notice>
      <Figures
        figures={{
          Node: node ? <NodeLink name={node} /> : "None yet",
          "Used by": cells?.["Used by"] || "Nothing",
          "Last backup": cells?.Backup || "–",
          Standby: cells?.Standby || "–",
        }}
      />
      <Transfers volume={volume} />
      <Backups volume={volume} />
      <Events subject={volume} />
    </>
  );
}
