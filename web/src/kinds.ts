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
    annotations?: Texts;
    ownerReferences?: { kind: string; name: string }[];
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
  leads?: string[];
  user?: string;
}

export interface Template {
  containers: { name: string; image: string }[];
  initContainers?: { name: string }[];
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
  { node?: string; revision: string; run?: { index?: number } },
  {
    phase: string;
    ready?: boolean;
    reason?: string;
    message?: string;
    containers?: { name: string; id?: string; running?: boolean; logStartsAt?: string; previousLogStartsAt?: string }[];
  }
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

export interface NodeUsage {
  name: string;
  requested: Amounts;
  allocatable: Amounts;
  used?: Amounts;
  gpus?: { index: string; replicas: string[]; loadPercent?: number; usedBytes?: number; memoryBytes?: number }[];
}

export interface Usage {
  nodes: NodeUsage[];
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
    commit?: string;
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

export interface TableRow {
  namespace: string;
  name: string;
  created: string;
  cells: Texts;
}

export interface TablePage {
  total: number;
  unfiltered: number;
  rows: TableRow[];
}

export interface Match {
  apiVersion: string;
  kind: string;
  plural: string;
  namespace: string;
  name: string;
  node?: string;
  workload?: string;
}

export interface Troubles {
  items: {
    kind: string;
    plural: string;
    namespace: string;
    name: string;
    problem: string;
    cause: string;
    since?: string;
  }[];
  totals: Record<string, number>;
}

/** A time, and two figures. */
export type Sample = [string, number, number];

export interface History {
  counts: Sample[];
  usage: Sample[];
  marks: [string, string][];
}

export interface Tenure {
  gpus: string[];
  namespace: string;
  workload: string;
  job: boolean;
  user: string;
  from: string;
  until?: string;
}

export interface GpuHistory {
  total: number;
  nodes: { name: string; gpus: { id: string; index: string }[]; tenures: Tenure[] }[];
}

export interface KeptLog {
  id: string;
  node: string;
  replica: string;
  container: string;
  index?: number;
}

export type ClusterNode = Resource<
  { availability?: string; groups?: string[]; withdrawnGpus?: Texts },
  {
    phase?: string;
    message?: string;
    address?: string;
    engineVersion?: string;
    network?: { failure?: string; warnings?: string[]; trafficMessage?: string };
    gpuDevices?: { index: string; uuid?: string; model?: string; state?: string; fault?: string }[];
    gpuFailure?: string;
  }
>;

export type Job = Resource<
  { user?: string; array?: string; timeLimit?: string; schedule?: { cron: string }; template: Template },
  {
    phase?: string;
    message?: string;
    workload?: string;
    failed?: number;
    open?: number[];
    succeededIndexes?: string;
    failedIndexes?: string;
    cancelledIndexes?: string;
    startedAt?: string;
    nextDue?: string;
    lastJob?: string;
  }
>;

export interface QueueItem {
  namespace: string;
  name: string;
  user?: string;
  state: string;
  requests?: Texts;
  place?: number;
  reason?: string;
  message?: string;
  expectedStart?: string;
  started?: string;
  nodes?: string[];
}

export interface Queue extends List<QueueItem> {
  totals: Record<string, number>;
}

export interface Account {
  namespace?: string;
  user?: string;
  gpuHours?: number;
  cpuHours?: number;
  memoryGiBHours?: number;
  share?: number;
  fairShare?: number;
}

export interface Route {
  host?: string;
  path?: string;
  port?: number;
  listen?: number;
  tls?: unknown;
  allow?: string[];
}

export type Service = Resource<
  {
    selector?: Texts;
    exported?: boolean;
    routes?: Route[];
    ports?: { port: number; targetPort?: number | string; protocol?: string; publish?: number }[];
  },
  { address?: string }
>;

export interface RouteCertificate {
  host: string;
  expires?: string;
  expiresSoon?: boolean;
  problem?: string;
}

export type Volume = Resource<
  unknown,
  {
    node?: string;
    backupRequested?: string;
    backups?: Record<string, { taken?: string; tried?: string; failure?: string }>;
  }
>;

export interface Backup {
  snapshot: string;
  taken: string;
  target: string;
  consistency?: string;
}

export type Transfer = Resource<
  unknown,
  {
    type?: string;
    step?: string;
    volumes?: { name: string }[];
    from?: string;
    to?: string;
    copiedBytes?: number;
    message?: string;
  }
>;

export type Sync = Resource<
  { url: string; ref?: string; paths?: string[]; paused?: boolean },
  {
    phase: string;
    message?: string;
    commit?: string;
    head?: string;
    subject?: string;
    appliedAt?: string;
    drift?: string[];
    warnings?: string[];
  }
>;

export interface AuditEntry {
  time: string;
  user?: string;
  token?: string;
  verb: string;
  namespace?: string;
  object?: string;
  result?: string;
  status?: number;
}
