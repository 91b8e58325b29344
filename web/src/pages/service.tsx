import { apiPath } from "../api";
import { List, Route, RouteCertificate, Service } from "../kinds";
import { useExtra, useLive } from "../live";
import { Awaiting, Figures, Heading, Outward, Panel } from "../parts/basics";
import { Events } from "../parts/events";
import { ObjectTable, Rows } from "../parts/tables";
import { linkTo } from "../place";
import { dateAndTime } from "../words";

function Certificate({ of }: { of?: RouteCertificate }) {
  if (!of) return <>…</>;
  const words = of.expires ? `Good until ${dateAndTime(of.expires)}` : of.problem;
  return <span class={of.problem || of.expiresSoon ? "problem" : ""}>{words}</span>;
}

function Routes({ service: { metadata, spec } }: { service: Service }) {
  const path = apiPath(metadata.namespace, ["services", metadata.name, "certificates"]);
  const certificates = useExtra<List<RouteCertificate>>(path, "Service Secret Event Clock")?.items;
  const cells = ({ host, path = "/", listen, tls, allow, port }: Route) => [
    listen ? `TCP port ${listen}` : <Outward url={`http${tls ? "s" : ""}://${host ?? "*"}${path}`} />,
    port ?? spec.ports?.[0]?.port,
    tls ? <Certificate of={certificates?.find((one) => one.host === (host ?? ""))} /> : "None",
    allow?.join(", ") ?? "Everyone",
  ];
  return (
    <Panel title="Routes">
      {spec.routes ? (
        <Rows
          label="routes"
          columns={["Address", "To port", "Certificate", "Open to"]}
          items={spec.routes}
          cells={cells}
        />
      ) : (
        <p class="quiet">It has none, so the proxy sends nothing here.</p>
      )}
    </Panel>
  );
}

export function ServicePage({ namespace, name }: { namespace: string; name: string }) {
  const live = useLive<Service>(apiPath(namespace, ["services", name]), "Service");
  if (!live.value) return <Awaiting live={live} />;
  const { spec, status } = live.value;
  const labelSelector = Object.entries(spec.selector ?? {})
    .map((pair) => pair.join("="))
    .join();
  const nothing = <p class="problem">No replica has the labels {labelSelector}.</p>;
  return (
    <>
      <Heading title={name} above={["Services", linkTo(["services"])]} lead={`In ${namespace}`} />
      <Figures
        figures={{
          Address: status.address ?? "–",
          Name: spec.exported ? `${name}.${namespace}` : name,
          "Reached from": spec.exported ? "Any namespace" : "Its namespace",
        }}
      />
      <Routes service={live.value} />
      <div class="columns">
        <Panel title="Ports">
          {spec.ports ? (
            <Rows
              label="ports"
              columns={["Port", "Protocol", "The replicas' port", "On every node"]}
              items={spec.ports}
              cells={(one) => [one.port, one.protocol ?? "TCP", one.targetPort ?? one.port, one.publish ?? "–"]}
            />
          ) : (
            <p class="quiet">Every port leads to the same one of a replica.</p>
          )}
        </Panel>
        <Events subject={live.value} />
      </div>
      {labelSelector && (
        <Panel title="Where it leads">
          <ObjectTable
            plural="replicas"
            query={{ namespace, labelSelector }}
            columns={["Name", "Workload", "Status", "Ready", "Node", "Address"]}
            empty={nothing}
          />
        </Panel>
      )}
    </>
  );
}
