// The parts of the API's replies that the console reads. The server leaves out a field that has its default.

export type Texts = Record<string, string>;

export interface Resource<Spec, Status> {
  metadata: {
    name: string;
    namespace: string;
    uid: string;
    generation: number;
    creationTimestamp: string;
    deletionTimestamp?: string;
    labels?: Texts;
  };
  spec: Spec;
  status: Status;
}

export interface List<Item> {
  items: Item[];
}

export interface Condition {
  type: string;
  status: "True" | "False";
  reason?: string;
  message?: string;
}

export interface Self {
  role: "admin" | "project" | "viewer";
  /** The default among `namespaces`. Both are empty for a caller who sees all. */
  namespace: string;
  namespaces: string[];
  user?: string;
}

export interface Template {
  containers: { name: string; image: string }[];
}

export interface Rollout {
  phase?: string;
  stable?: string;
  previous?: string;
  rollback?: boolean;
  step?: number;
  failure?: { message: string; log?: string };
}

export type Workload = Resource<
  {
    replicas?: number | "auto";
    per?: string;
    mode?: string;
    atLeast?: number;
    atMost?: number;
    floor?: number;
    priority?: number;
    rollout?: { strategy?: string; paused?: boolean; steps?: unknown[] };
    template: Template;
  },
  {
    revision?: string;
    desired: number;
    placed: number;
    ready: number;
    updated: number;
    rollout: Rollout;
    conditions?: Condition[];
  }
>;

export type Replica = Resource<
  { node?: string; revision: string; sliceEnds?: string },
  { phase: string; ready?: boolean; reason?: string; message?: string; containers?: { restarts: number }[] }
>;

export type Revision = Resource<{ number: number; template: Template }, never>;

export interface ClusterEvent {
  metadata: { uid: string };
  type: "Normal" | "Warning";
  reason: string;
  message: string;
  lastTimestamp: string;
}

export interface Plan {
  desired: number;
  bounded: number;
  placed: number;
  starts?: Record<string, number>;
  stops?: { name: string; node?: string }[];
  seizures?: { namespace: string; workload: string; name: string; node: string; by?: string }[];
  obstacles?: { reason: string; message: string; help?: { words: string; commands?: string[] }[] }[];
  partial?: boolean;
  digest: string;
}

export interface Amounts {
  cpuMillis: number;
  memoryBytes: number;
  gpus?: number;
}

export interface Usage {
  nodes: { name: string; used?: Amounts }[];
  replicas: { used?: Amounts }[];
}

export interface FleetNode {
  name: string;
  standing?: string;
  requested?: Amounts;
  allocatable?: Amounts;
  /** For each workload there: its index, its replicas, and how many of those are ready. */
  replicas: [number, number, number][];
}

export interface Fleet {
  resourceVersion: string;
  workloads: string[];
  nodes: FleetNode[];
}

export interface Question {
  name: string;
  type: string;
  description?: string;
  default?: string;
  value?: string;
  choices?: string[];
  existing?: string[];
  required?: boolean;
  once?: boolean;
  problem?: string;
}

export interface Entry {
  catalog: string;
  name: string;
  version: string;
  title?: string;
  description?: string;
  logo?: string;
  homepage?: string;
  tags?: string[];
  signedBy?: string;
  dependencies?: { name: string; optional?: boolean }[];
}

export interface Offers {
  catalogs: Resource<unknown, { failure?: string; problems?: { message: string }[] }>[];
  entries: Entry[];
}

export type Stack = Resource<
  {
    format: string;
    source?: string;
    stopped?: boolean;
    entry?: string;
    version?: string;
    answers?: Texts;
    with?: string[];
  },
  { upgrades?: Texts; notes?: string[] }
>;

export interface Outcome {
  digest: string;
  warnings: string[];
  changes: { object: string; field: string; from: unknown; to: unknown }[];
  results: { kind: string; name: string; outcome: string }[];
  pruned: { kind: string; name: string }[];
}

export interface Table {
  columnDefinitions: { name: string }[];
  rows: { cells: string[]; object: { metadata: { name: string; namespace: string } } }[];
}

export interface Reference {
  apiVersion: string;
  kind: string;
  name: string;
}

export type Application = Resource<
  unknown,
  {
    conditions?: Condition[];
    workloads?: {
      workloadRef: Reference;
      ready: boolean;
      message?: string;
      traits?: { traitRef: Reference; ready: boolean; message?: string }[];
      scopes?: { scopeRef: Reference }[];
    }[];
  }
>;

export function holds(conditions: Condition[] | undefined, type: string): Condition | undefined {
  return conditions?.find((one) => one.type === type && one.status === "True");
}
