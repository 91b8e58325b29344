import { apiPath } from "../api";
import { Resource } from "../kinds";
import { pageOf } from "../links";
import { useLive } from "../live";
import { Awaiting, Heading, NodeLink, Panel } from "../parts/basics";
import { Events } from "../parts/events";
import { Rows } from "../parts/tables";
import { useParameter } from "../place";

type Anything = Resource<{ node?: string } | undefined, unknown> & { kind: string; data?: object };

/** Each single value, by its path. */
function fieldsOf(value: unknown, path: string): [string, string][] {
  if (typeof value !== "object" || value === null) return [[path, String(value)]];
  return Object.entries(value).flatMap(([key, part]) =>
    fieldsOf(part, Array.isArray(value) ? `${path}[${key}]` : path ? `${path}.${key}` : key),
  );
}

/** For a kind that has no page of its own. */
export function ObjectPage({ plural, namespace, name }: { plural: string; namespace: string; name: string }) {
  const [version] = useParameter("version");
  // The address may be anybody's, and must not lead the token to another route.
  const known = /^([a-z0-9][a-z0-9.-]*\/)?v[a-z0-9]+$/.test(version) ? version : undefined;
  const live = useLive<Anything>(apiPath(namespace, [plural, name], {}, known), "*");
  if (!live.value) return <Awaiting live={live} />;
  const { kind, metadata, ...rest } = live.value;
  // A Secret's values are not for a screen that others may see.
  const data =
    kind === "Secret" ? Object.fromEntries(Object.keys(rest.data ?? {}).map((key) => [key, "hidden"])) : rest.data;
  const owner = metadata.ownerReferences?.find((one) => one.kind === "Workload")?.name;
  return (
    <>
      <Heading
        title={name}
        above={owner ? [owner, pageOf({ plural: "workloads", namespace, name: owner })] : undefined}
        lead={namespace ? `${kind} in ${namespace}` : kind}
      />
      <Panel title="Fields">
        <Rows
          label="fields"
          columns={["Field", "Value"]}
          items={fieldsOf({ labels: metadata.labels ?? {}, ...rest, data: data ?? {} }, "")}
          cells={([path, value]) => [
            <code>{path}</code>,
            path === "spec.node" ? <NodeLink name={value} /> : <span class="lines anywhere">{value}</span>,
          ]}
        />
      </Panel>
      <Events subject={live.value} />
    </>
  );
}
