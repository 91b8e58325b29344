import { linkTo } from "./place";

export interface Named {
  plural: string;
  name: string;
  namespace?: string;
  apiVersion?: string;
  /** For a replica. */
  workload?: string;
}

const WITH_OWN_PAGE = ["workloads", "stacks", "jobs", "services", "volumes", "syncs"];

/** The page that shows an object best. */
export function pageOf({ plural, name, namespace = "", apiVersion = "drover.dev/v1", workload }: Named): string {
  if (apiVersion === "drover.dev/v1") {
    if (plural === "nodes") return linkTo(["nodes", name]);
    if (WITH_OWN_PAGE.includes(plural)) return linkTo([plural, namespace, name]);
    if (plural === "replicas" && workload) return linkTo(["workloads", namespace, workload], { replica: name });
  }
  return linkTo(["objects", plural, namespace || "-", name], { version: apiVersion });
}
