import { ComponentChildren, VNode, isValidElement } from "preact";
import { useRef } from "preact/hooks";

import { Query, apiPath } from "../api";
import { TablePage, TableRow } from "../kinds";
import { pageOf } from "../links";
import { useLive } from "../live";
import { linkWith, useParameter } from "../place";
import { Age, Awaiting, Badge, NodeLink, Outward, Search } from "./basics";

export const PAGE_SIZE = 50;
/** A shorter table is read at a glance. */
export const FEWEST_TO_FILTER = 10;

/** How one table of the page is filtered, sorted and paged. It is in the address, under names that start with `id`. */
export function useView(id: string) {
  const nameOf = (part: string) => (id ? `${id}.${part}` : part);
  const [sort] = useParameter(nameOf("sort"));
  const page = Math.max(1, Math.floor(Number(useParameter(nameOf("page"))[0])) || 1);
  return {
    nameOf,
    words: useParameter(nameOf("q"))[0],
    column: sort.replace(/^-/, ""),
    isDescending: sort.startsWith("-"),
    page,
    offset: (page - 1) * PAGE_SIZE,
  };
}

export type View = ReturnType<typeof useView>;

export function Pager({ view, total, size = PAGE_SIZE }: { view: View; total: number; size?: number }) {
  const last = Math.max(1, Math.ceil(total / size));
  if (last === 1 && view.page === 1) return null;
  const link = (label: string, page: number) =>
    page !== view.page && page >= 1 && page <= last ? (
      <a href={linkWith({ [view.nameOf("page")]: page })}>{label}</a>
    ) : (
      <span class="quiet">{label}</span>
    );
  return (
    <p class="pager">
      {link("First", 1)}
      {link("Previous", Math.min(view.page - 1, last))}
      <span>
        Page {view.page} of {last.toLocaleString("en")}, {total.toLocaleString("en")} in all
      </span>
      {link("Next", view.page + 1)}
      {link("Last", last)}
    </p>
  );
}

interface GridProps {
  view: View;
  label: string;
  columns: string[];
  /** The cells of each row of this page, by a key that the row keeps when others come and go. */
  rows: [string, ComponentChildren[]][];
  total: number;
  hasFilter?: boolean;
  isSortable?: boolean;
}

export function Grid({ view, label, columns, rows, total, hasFilter, isSortable }: GridProps) {
  const heading = (name: string) => {
    const order = view.column !== name ? undefined : view.isDescending ? "descending" : "ascending";
    const next = { [view.nameOf("sort")]: order === "ascending" ? `-${name}` : name, [view.nameOf("page")]: "" };
    const words = name.replace("-L", " l");
    return (
      <th scope="col" aria-sort={order}>
        {isSortable ? <a href={linkWith(next)}>{words}</a> : words}
      </th>
    );
  };
  return (
    <>
      {(hasFilter || view.words) && (
        <Search label={`Filter ${label}`} parameter={view.nameOf("q")} resets={view.nameOf("page")} />
      )}
      <div class="scrolls" tabIndex={0}>
        <table aria-label={label}>
          <thead>
            <tr>{columns.map(heading)}</tr>
          </thead>
          <tbody>
            {rows.map(([key, cells]) => (
              <tr key={key}>
                {cells.map((cell) => (
                  <td>{cell}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {total === 0 && <p class="quiet">Nothing matches. Try fewer words.</p>}
      <Pager view={view} total={total} />
    </>
  );
}

/** What a cell is sorted and filtered by. */
function textOf(cell: ComponentChildren): string {
  if (Array.isArray(cell)) return cell.map(textOf).join("");
  if (!isValidElement(cell)) return typeof cell === "string" || typeof cell === "number" ? String(cell) : "";
  const { time, children } = (cell as VNode<{ time?: string }>).props;
  return time ? String(Date.now() - Date.parse(time)) : textOf(children);
}

const naturally = new Intl.Collator("en", { numeric: true }).compare;

/** The rows that pass the view's filter, in its order. */
export function arranged(view: View, columns: string[], all: ComponentChildren[][]) {
  const words = view.words.toLowerCase().split(/\s+/);
  const rows = all.filter(
    (cells) => !view.words || words.every((word) => cells.map(textOf).join(" ").toLowerCase().includes(word)),
  );
  const column = columns.indexOf(view.column);
  if (column >= 0)
    rows.sort((one, other) => naturally(textOf(one[column]), textOf(other[column])) * (view.isDescending ? -1 : 1));
  return rows;
}

/** The last answer stays until the next has come, or a filter would lose the keyboard at each letter. */
export function useLatest<Value>(live: { value?: Value; error?: unknown }) {
  const last = useRef<Value>();
  return (last.current = live.value ?? (live.error ? undefined : last.current));
}

/** A table of items that the page has all of. */
export function Rows<Item>(props: {
  label: string;
  columns: string[];
  items: Item[];
  cells: (item: Item) => ComponentChildren[];
}) {
  const view = useView(props.label.replaceAll(" ", "-"));
  const rows = arranged(view, props.columns, props.items.map(props.cells));
  return (
    <Grid
      view={view}
      label={props.label}
      columns={props.columns}
      rows={rows.slice(view.offset, view.offset + PAGE_SIZE).map((cells, i) => [String(i), cells])}
      total={rows.length}
      hasFilter={props.items.length > FEWEST_TO_FILTER}
      isSortable={props.items.length > 1}
    />
  );
}

function cellOf(plural: string, { name, namespace, created, cells }: TableRow, column: string): ComponentChildren {
  const text = cells[column] ?? "";
  const link = (kind: string, target: string) =>
    target && <a href={pageOf({ plural: kind, name: target, namespace, workload: cells.Workload })}>{target}</a>;
  switch (column) {
    case "Name":
      return link(plural, name);
    case "Workload":
      return link("workloads", text);
    case "Namespace":
      return namespace;
    case "Age":
      return <Age time={created} />;
    case "Status":
      return <Badge>{text}</Badge>;
    case "Images":
    case "Commit":
      return <code>{text}</code>;
    case "Addresses":
    case "Routes":
      return text.split(",").map((url) => (
        <div>
          <Outward url={url} />
        </div>
      ));
    default:
      return column === "Node" ? <NodeLink name={text} /> : text;
  }
}

/** The kinds whose changes show in a table, where that is more than its own. */
const SOURCES: Record<string, string> = {
  nodes: "Node Replica",
  workloads: "Workload Clock",
  replicas: "Replica Clock",
  jobs: "Job Clock",
  services: "Service Replica",
  volumes: "Volume VolumeTransfer Replica BackupTarget Clock",
  stacks: "Stack Workload Job Service",
  syncs: "Sync Clock",
  users: "User",
  quotas: "Quota Replica",
  backuptargets: "BackupTarget Clock",
  volumetransfers: "VolumeTransfer",
  notifiers: "Notifier Clock",
};

export function useRows(plural: string, query: Query) {
  return useLive<TablePage>(apiPath("", ["rows", plural], query), SOURCES[plural] ?? "*");
}

/** The server's own columns, as `drover get` has them. It filters, sorts and pages, so the table may be of any size. */
export function ObjectTable(props: {
  plural: string;
  columns: string[];
  query?: Query;
  /** What stands in its place if there are no such objects. */
  empty: ComponentChildren;
  /** For the only table of its page. */
  isMain?: boolean;
  frame?: (table: ComponentChildren) => ComponentChildren;
}) {
  const { plural, columns, frame = (table) => table } = props;
  const view = useView(props.isMain ? "" : plural);
  const live = useRows(plural, {
    ...props.query,
    q: view.words,
    sort: columns.includes(view.column) ? view.column : "",
    descending: view.isDescending ? "true" : "",
    offset: view.offset,
    limit: PAGE_SIZE,
  });
  const page = useLatest(live);
  if (!page) return <Awaiting live={live} />;
  if (page.unfiltered === 0) return <>{props.empty}</>;
  const grid = (
    <Grid
      view={view}
      label={plural}
      columns={columns}
      rows={page.rows.map((row) => [`${row.namespace}/${row.name}`, columns.map((one) => cellOf(plural, row, one))])}
      total={page.total}
      hasFilter={props.isMain || page.unfiltered > FEWEST_TO_FILTER}
      isSortable={page.unfiltered > 1}
    />
  );
  return <>{frame(grid)}</>;
}
