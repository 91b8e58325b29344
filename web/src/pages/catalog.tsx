import { useState } from "preact/hooks";

import { apiPath } from "../api";
import { Entry, Offers } from "../kinds";
import { useLive } from "../live";
import { Awaiting, Badge, Empty, Heading, Notice, Outward, Search, useMatcher } from "../parts/basics";
import { OrderForm } from "../parts/order";
import { linkTo, useMayChange, useNamespace } from "../place";

function Trust({ entry }: { entry: Entry }) {
  return <Badge>{entry.catalog === "starter" ? "Built in" : entry.signedBy ? "Signed" : "Unsigned"}</Badge>;
}

/** One that lies elsewhere is not loaded. */
function Logo({ entry }: { entry: Entry }) {
  if (entry.logo?.startsWith("data:image/")) return <img class="logo" src={entry.logo} alt="" />;
  return (
    <span class="logo" aria-hidden>
      {[...(entry.title || entry.name)][0]?.toUpperCase()}
    </span>
  );
}

export function CatalogPage() {
  const namespace = useNamespace() || "default";
  const live = useLive<Offers>(apiPath("", ["offers"], { namespace }), "Catalog CatalogEntry");
  const matches = useMatcher();
  if (!live.value) return <Awaiting live={live} />;
  const found = live.value.entries.filter((one) =>
    matches([one.catalog, one.name, one.title, one.description, ...(one.tags ?? [])].join(" ")),
  );
  const troubles = live.value.catalogs.flatMap(({ metadata, status }) =>
    [status.failure, ...(status.problems ?? []).map((one) => one.message)]
      .filter(Boolean)
      .map((words) => `${metadata.name}: ${words}`),
  );
  return (
    <>
      <Heading title="Catalog" lead={`Services to install in the namespace ${namespace}`}>
        <Search label="Search the catalog" />
      </Heading>
      <Notice tone="passing">{troubles.join("\n")}</Notice>
      {found.length === 0 && (
        <Empty title="Nothing matches" command="drover catalog add NAME URL">
          Try fewer words, or add a catalog that has it.
        </Empty>
      )}
      <div class="entries">
        {found.map((entry) => (
          <a class="entry" key={`${entry.catalog}/${entry.name}`} href={linkTo(["catalog", entry.catalog, entry.name])}>
            <Logo entry={entry} />
            <h2>{entry.title || entry.name}</h2>
            <p>{entry.description}</p>
            <footer>
              <span class="quiet">
                {entry.catalog}/{entry.name} {entry.version}
              </span>
              <Trust entry={entry} />
            </footer>
          </a>
        ))}
      </div>
    </>
  );
}

export function EntryPage({ catalog, name }: { catalog: string; name: string }) {
  const namespace = useNamespace() || "default";
  const id = `${catalog}/${name}`;
  const live = useLive<Entry>(apiPath("", ["offers"], { namespace, entry: id }), "Catalog CatalogEntry");
  const [stack, setStack] = useState(name);
  const mayChange = useMayChange();
  const entry = live.value;
  if (!entry) return <Awaiting live={live} />;
  const needs = entry.dependencies?.filter((one) => !one.optional).map((one) => one.name) ?? [];
  return (
    <>
      <Heading
        title={entry.title || name}
        above={["Catalog", linkTo(["catalog"])]}
        badge={<Trust entry={entry} />}
        lead={entry.description}
      />
      <p class="quiet">
        {id} {entry.version}
        {entry.signedBy && ` · signed by the key ${entry.signedBy}`}
        {needs.length > 0 && ` · comes with ${needs.join(", ")}`}
        {entry.homepage && [" · ", <Outward url={entry.homepage} />]}
      </p>
      {mayChange ? (
        <OrderForm occasion="Install" namespace={namespace} name={stack} entry={id}>
          <div class="field">
            <label for="stack">Name</label>
            <input id="stack" required value={stack} onInput={(event) => setStack(event.currentTarget.value)} />
            <p class="quiet">Of the stack, in the namespace {namespace}</p>
          </div>
        </OrderForm>
      ) : (
        <Empty title="You may look, but not install">Ask an admin for a project token.</Empty>
      )}
    </>
  );
}
