import { apiPath } from "../api";
import { Application, Condition, List, Reference, Resource } from "../kinds";
import { useLive } from "../live";
import { Awaiting, Badge, Empty, Heading, Notice, Panel } from "../parts/basics";
import { Rows } from "../parts/tables";
import { linkTo, useNamespace } from "../place";

const CORE = "core.oam.dev/v1alpha2";

function standingOf(conditions?: Condition[]): string {
  const ready = conditions?.find((one) => one.type === "Ready");
  return ready?.status === "True" ? "Ready" : (ready?.reason ?? "Waiting");
}

function Line({
  part,
  standing,
  message,
  link,
}: {
  part: Reference;
  standing?: string;
  message?: string;
  link?: string;
}) {
  return (
    <div class="line">
      {standing && <Badge>{standing}</Badge>} {link ? <a href={link}>{part.name}</a> : part.name}{" "}
      <span class="quiet">{part.kind}</span>
      {message && <p class="quiet">{message}</p>}
    </div>
  );
}

/** Only a built-in scope is known to have a readiness. */
function Scope({ scope, namespace }: { scope: Reference; namespace: string }) {
  const path =
    scope.apiVersion === CORE ? apiPath(namespace, [`${scope.kind.toLowerCase()}s`, scope.name], {}, CORE) : null;
  const { value, error } = useLive<Resource<unknown, { conditions?: Condition[] }>>(path, scope.kind);
  return <Line part={scope} standing={error ? "Missing" : value && standingOf(value.status.conditions)} />;
}

function ApplicationPanel({
  application: { metadata, status },
  showsNamespace,
}: {
  application: Application;
  showsNamespace: boolean;
}) {
  const standing = standingOf(status.conditions);
  const ready = (isReady: boolean) => (isReady ? "Ready" : "Waiting");
  const pageOf = ({ apiVersion, kind, name }: Reference) =>
    kind === "ContainerizedWorkload"
      ? linkTo(["workloads", metadata.namespace, name])
      : apiVersion.includes(".crossplane.io/")
        ? linkTo(["stacks", metadata.namespace, name])
        : undefined;
  return (
    <Panel
      title={showsNamespace ? `${metadata.namespace}/${metadata.name}` : metadata.name}
      tools={<Badge>{standing}</Badge>}
    >
      <Notice tone={standing === "Waiting" ? "passing" : "bad"}>
        {status.conditions?.find((one) => one.type === "Ready")?.message}
      </Notice>
      {status.workloads && (
        <Rows
          label={`components of ${metadata.name}`}
          columns={["Component", "Traits, in their order", "Scopes"]}
          items={status.workloads}
          cells={(one) => [
            <Line
              part={one.workloadRef}
              standing={ready(one.ready)}
              message={one.message}
              link={pageOf(one.workloadRef)}
            />,
            one.traits?.map((trait) => (
              <Line part={trait.traitRef} standing={ready(trait.ready)} message={trait.message} />
            )) ?? "–",
            one.scopes?.map(({ scopeRef }) => <Scope scope={scopeRef} namespace={metadata.namespace} />) ?? "–",
          ]}
        />
      )}
    </Panel>
  );
}

export function ApplicationsPage() {
  const namespace = useNamespace();
  const live = useLive<List<Application>>(
    apiPath(namespace, ["applicationconfigurations"], {}, CORE),
    "ApplicationConfiguration",
  );
  if (!live.value) return <Awaiting live={live} />;
  return (
    <>
      <Heading title="Applications" lead="Of the Open Application Model" />
      {live.value.items.length === 0 && (
        <Empty title="No applications yet" command="drover apply -f application.yaml">
          An ApplicationConfiguration makes workloads with their traits, in scopes.
        </Empty>
      )}
      {live.value.items.map((one) => (
        <ApplicationPanel key={one.metadata.uid} application={one} showsNamespace={!namespace} />
      ))}
    </>
  );
}
