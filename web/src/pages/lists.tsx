import { ComponentChildren } from "preact";

import { Query, apiPath } from "../api";
import { Table } from "../kinds";
import { useLive } from "../live";
import { Awaiting, Badge, Empty, Heading, Outward, Rows, Search, useMatcher } from "../parts/basics";
import { linkTo, useNamespace } from "../place";

/** The server's own columns, as `drover get` has them. */
export function useTable(namespace: string, plural: string, query?: Query) {
  return useLive<Table>(apiPath(namespace, [plural], query), 1500, true);
}

export function cellOf(table: Table, row: Table["rows"][number], column: string): string {
  return row.cells[table.columnDefinitions.findIndex((one) => one.name === column)] ?? "";
}

/** With `page`, each name is a link to that. */
export function TableRows({ table, page, columns }: { table: Table; page?: string; columns: string[] }) {
  const show = (row: Table["rows"][number], column: string): ComponentChildren => {
    const { name, namespace } = row.object.metadata;
    const text = cellOf(table, row, column);
    if (column === "Name" && page) return <a href={linkTo([page, namespace, name])}>{name}</a>;
    if (column === "Namespace") return namespace;
    if (column === "Status") return <Badge>{text}</Badge>;
    if (column === "Images") return <code>{text}</code>;
    return ["Addresses", "Routes"].includes(column)
      ? text.split(",").map((url) => (
          <div>
            <Outward url={url} />
          </div>
        ))
      : text;
  };
  return (
    <Rows
      columns={columns.map((name) => name.replace("-L", " l"))}
      items={table.rows}
      cells={(row) => columns.map((column) => show(row, column))}
    />
  );
}

function ListPage({ title, columns, empty }: { title: string; columns: string[]; empty: ComponentChildren }) {
  const namespace = useNamespace();
  const page = title.toLowerCase();
  const live = useTable(namespace, page);
  const matches = useMatcher();
  if (!live.value) return <Awaiting live={live} />;
  const rows = live.value.rows.filter((row) => matches(`${row.object.metadata.namespace} ${row.cells.join(" ")}`));
  return (
    <>
      <Heading title={title}>{live.value.rows.length > 0 && <Search label={`Search ${page}`} />}</Heading>
      {live.value.rows.length === 0 ? (
        empty
      ) : rows.length === 0 ? (
        <Empty title="Nothing matches">Try fewer words.</Empty>
      ) : (
        <div class="panel">
          <TableRows
            table={{ ...live.value, rows }}
            page={page}
            columns={["Name", ...(namespace ? [] : ["Namespace"]), ...columns]}
          />
        </div>
      )}
    </>
  );
}

export function WorkloadsPage() {
  const empty = (
    <Empty title="No workloads yet" command="drover apply -f compose.yaml">
      Install a service from the <a href={linkTo(["catalog"])}>catalog</a>, or bring the files that you have.
    </Empty>
  );
  return <ListPage title="Workloads" columns={["Status", "Ready", "Images", "Time-Left", "Age"]} empty={empty} />;
}

export function StacksPage() {
  const empty = (
    <Empty title="No stacks yet">
      A stack is what was installed from the <a href={linkTo(["catalog"])}>catalog</a>, or applied from one file.
    </Empty>
  );
  return (
    <ListPage
      title="Stacks"
      columns={["Status", "Ready", "Format", "Version", "Upgrades", "Addresses"]}
      empty={empty}
    />
  );
}
