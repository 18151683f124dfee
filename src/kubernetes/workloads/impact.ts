import type { Bytes } from "#model/bytes.ts";
import { fingerprinter, type Fingerprinter } from "#model/fingerprint.ts";
import { groupBy } from "#model/group-by.ts";
import { interestOf, type Followed, type Interest } from "./interest.ts";
import { judge, type Judgement } from "./judge.ts";
import type { WorkloadKind } from "./manifest.ts";
import type { SourceKeys, Sources, WorkloadRecord } from "./record.ts";
import { parseRecord, sealFor, sourceOf, spellReferences, splitReference } from "./record.ts";
import type { Catalogue, Marks } from "./reloader.ts";
import { ANNOTATIONS, isRolledKind, nameOf, type SourceId, splitId, type Workload } from "./workload.ts";

/** These fingerprints are only compared, and never leave the process. */
const FINGERPRINTS = fingerprinter("00");

const UNKNOWN_PAST =
  "it also rolls if a key that now counts has changed since its Pods started. To tell that takes the right to read the Secret lightfoot-key.";

export interface DataObject {
  namespace: string;
  id: SourceId;
  data: ReadonlyMap<string, Bytes>;
  marks: Marks;
}

export interface Objects {
  workloads: Workload[];
  data: DataObject[];
  /** The controller's keys, by namespace. With one, a workload's record tells which values its Pods have. */
  fingerprinters?: ReadonlyMap<string, Fingerprinter>;
}

export interface ImpactOptions {
  honoursReloader: boolean;
  /** `before` is a cluster's, so what it lacks does not exist. A folder of manifests may just leave it out. */
  isComplete: boolean;
}

/** `stale`: a key that it uses changes, and nothing will roll it. */
export type Effect = "roll" | "pending" | "blocked" | "stale" | "none";

export interface WorkloadImpact {
  kind: WorkloadKind;
  namespace: string;
  name: string;
  isOptedIn: boolean;
  effect: Effect;
  reason?: "Paused" | "OnDelete" | "MissingKey" | "InvalidAnnotation" | "NotOptedIn" | "NeverRolled";
  changed: string[];
  missing: string[];
  /** Limited to the objects given, if any are. */
  uses: { object: SourceId; keys: string[]; isWhole: boolean }[];
}

export interface Impact {
  workloads: WorkloadImpact[];
  warnings: string[];
}

type KeyedOptions = ImpactOptions & { fingerprints: Fingerprinter };

interface KnownObjects {
  sources: Sources;
  catalogue: Catalogue | undefined;
}

/** What the controller would do if each object of `given` replaced the one of its name. With none, what is used. */
export function impactOf(before: Objects, given: Objects | undefined, options: ImpactOptions): Impact {
  const workloads = new Map(
    [...before.workloads, ...(given?.workloads ?? [])].map((each) => [nameOf(each), each]),
  );
  const sorted = [...workloads].toSorted(([a], [b]) => (a < b ? -1 : 1)).map(([, workload]) => workload);
  const byNamespace = groupBy(sorted, ({ metadata }) => metadata.namespace);
  const namespaces = new Set([
    ...byNamespace.keys(),
    ...(given?.data ?? []).map(({ namespace }) => namespace),
  ]);
  const parts = [...namespaces].toSorted().map((namespace) => {
    const within = ({ workloads: all, data }: Objects): Objects => ({
      workloads: all.filter(({ metadata }) => metadata.namespace === namespace),
      data: data.filter((object) => object.namespace === namespace),
    });
    const fingerprints = before.fingerprinters?.get(namespace) ?? FINGERPRINTS;
    return impactWithin(byNamespace.get(namespace) ?? [], within(before), given && within(given), {
      ...options,
      fingerprints,
    });
  });
  return {
    workloads: parts.flatMap((part) => part.workloads),
    warnings: parts.flatMap((part) => part.warnings),
  };
}

function impactWithin(
  workloads: Workload[],
  before: Objects,
  given: Objects | undefined,
  options: KeyedOptions,
): Impact {
  const givenData = given?.data ?? [];
  const known = new Set(before.data.map(({ id }) => id));
  const unknown = options.isComplete ? [] : givenData.filter(({ id }) => !known.has(id));
  const was = indexObjects(
    [...before.data, ...unknown.map((object) => predecessorOf(object, before.workloads))],
    options,
  );
  const will = indexObjects([...before.data, ...givenData], options);
  const earlier = new Map(before.workloads.map((workload) => [nameOf(workload), workload]));
  const givenIds = new Set(givenData.map(({ id }) => id));
  const impact: Impact = { workloads: [], warnings: [] };
  for (const workload of workloads) {
    const interest = interestOf(workload, will.catalogue);
    const uses = [...interest.followed].filter(([id]) => !given || givenIds.has(id));
    if (given && uses.length === 0) continue;
    const old = earlier.get(nameOf(workload)) ?? (options.isComplete ? undefined : workload);
    const stored =
      old && parseRecord(old.annotations[ANNOTATIONS.record], sealFor(old, options.fingerprints));
    const { references, snapshots } = old ? recordedIn(was, old) : { references: new Map<string, string>() };
    const judgement = judge(workload, interest, will.sources, references, {
      ...snapshots,
      ...stored?.snapshots,
    });
    if (!options.isComplete)
      judgement.missing = judgement.missing.filter((each) => will.sources.has(splitReference(each)[0]));
    const problems = [interest.error ?? [], interest.warnings, judgement.warnings].flat();
    if (given && judgement.changed.length === 0 && judgement.missing.length > 0)
      problems.push(`its new Pods would lack ${spellReferences(judgement.missing)}.`);
    if (options.isComplete && old && !stored && changesNamedKeys(old, workload)) problems.push(UNKNOWN_PAST);
    impact.warnings.push(...problems.map((problem) => `${nameOf(workload)}: ${problem}`));
    impact.workloads.push(impactOn(workload, interest, judgement, uses));
  }
  const used = new Set([
    ...workloads.flatMap(({ uses }) => [...uses.keys()]),
    ...impact.workloads.flatMap(({ uses }) => uses.map(({ object }) => object)),
  ]);
  impact.warnings.push(...doubtsAbout(givenData, unknown, used));
  return impact;
}

function recordedIn({ catalogue, sources }: KnownObjects, workload: Workload): WorkloadRecord {
  const { unrolled, snapshots } = judge(workload, interestOf(workload, catalogue), sources, new Map());
  return { references: unrolled, snapshots: snapshots.unrolled };
}

function changesNamedKeys({ annotations: before }: Workload, { annotations: after }: Workload): boolean {
  const { keys, record } = ANNOTATIONS;
  return record in before && keys in before && before[keys] !== after[keys];
}

function impactOn(
  workload: Workload,
  interest: Interest,
  judgement: Judgement,
  uses: [SourceId, Followed][],
): WorkloadImpact {
  return {
    kind: workload.kind,
    namespace: workload.metadata.namespace,
    name: workload.metadata.name,
    isOptedIn: interest.isOptedIn && isRolledKind(workload.kind),
    ...effectOn(workload, interest, judgement),
    changed: judgement.changed,
    missing: judgement.missing,
    uses: uses.map(([object, { keys, isWhole }]) => ({ object, keys, isWhole })),
  };
}

function doubtsAbout(given: DataObject[], unknown: DataObject[], used: Set<SourceId>): string[] {
  return given.flatMap((object) => {
    const { id, namespace } = object;
    if (!used.has(id)) return [`No workload in the namespace ${namespace} uses ${id}.`];
    return unknown.includes(object)
      ? [`The manifests have no ${id} in ${namespace}, so each of its keys counts as changed.`]
      : [];
  });
}

/** Stands in for an object that the manifests leave out. It had other values, and every key that its users require. */
function predecessorOf(object: DataObject, workloads: Workload[]): DataObject {
  const required = workloads.flatMap(({ uses }) => [...(uses.get(object.id)?.requiredKeys ?? [])]);
  const keys = [...object.data.keys(), ...required];
  return { ...object, data: new Map(keys.map((key) => [key, `${object.data.get(key) ?? ""}?` as Bytes])) };
}

function indexObjects(data: DataObject[], { honoursReloader, fingerprints }: KeyedOptions): KnownObjects {
  const objects = new Map(data.map((object) => [object.id, object]));
  const sources = new Map<SourceId, SourceKeys>();
  for (const [id, object] of objects)
    sources.set(id, sourceOf(object.namespace, id, object.data, fingerprints));
  const catalogue: Catalogue = {
    marks: (id) => objects.get(id)?.marks,
    names: (kind) => [...objects.keys()].map(splitId).flatMap(([own, name]) => (own === kind ? name : [])),
  };
  return { sources, catalogue: honoursReloader ? catalogue : undefined };
}

function effectOn(
  workload: Workload,
  interest: Interest,
  { changed, missing }: Judgement,
): Pick<WorkloadImpact, "effect" | "reason"> {
  if (changed.length === 0) return { effect: "none" };
  if (!isRolledKind(workload.kind)) return { effect: "stale", reason: "NeverRolled" };
  if (!interest.isOptedIn) return { effect: "stale", reason: "NotOptedIn" };
  if (interest.error) return { effect: "blocked", reason: "InvalidAnnotation" };
  if (missing.length > 0) return { effect: "blocked", reason: "MissingKey" };
  return workload.hold ? { effect: "pending", reason: workload.hold } : { effect: "roll" };
}
