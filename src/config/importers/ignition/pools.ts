import type { Selector as OurSelector } from "#model/pool.ts";
import type { Mapping } from "../../documents/document.ts";
import { checkShape } from "../../documents/problems.ts";
import { poolSchema } from "../../documents/read-pool.ts";
import { compact, ourDocument } from "../../documents/write.ts";
import type { Field } from "../field.ts";
import { readLabels, readMetadata } from "./config.ts";

const OPPOSITES = { In: "NotIn", NotIn: "In", Exists: "DoesNotExist", DoesNotExist: "Exists" } as const;

type Selector = Required<OurSelector>;
type Requirement = Selector["matchExpressions"][number];

export interface ImportedPool {
  name: string;
  labels: Record<string, string>;
  modules: Selector;
  machines: Selector;
  settings: Mapping;
  from: Field;
}

export function readPool(document: Field): ImportedPool {
  const spec = document.get("spec");
  const pool = {
    ...readMetadata(document),
    modules: readSelector(spec.get("machineConfigSelector")),
    machines: readSelector(spec.get("nodeSelector")),
    settings: {
      maxUnavailable: budgetOf(spec.get("maxUnavailable")),
      paused: spec.get("paused").flag(),
    },
    from: document,
  };
  spec.get("pinnedImageSets").unsupportedIfSet("Lightfoot does not pull images ahead of their use");
  // OpenShift's controller writes it, as it does the status.
  spec.ignore("configuration");
  document.ignore("apiVersion", "kind", "status");
  spec.finish();
  document.finish();
  return pool;
}

function budgetOf(field: Field): unknown {
  const maxUnavailable = field.value ?? undefined;
  const [problem] =
    checkShape(poolSchema(), { moduleSelector: {}, machineSelector: {}, maxUnavailable }).problems ?? [];
  return problem ? field.refuse(problem.message, problem.hint) : maxUnavailable;
}

function readSelector(field: Field): Selector {
  const matchLabels = readLabels(field.get("matchLabels"));
  const matchExpressions = field.each("matchExpressions", readRequirement);
  field.finish();
  if (Object.keys(matchLabels).length + field.get("matchExpressions").items().length === 0)
    field.refuse("is empty, which selects nothing in OpenShift", "Give it matchLabels or matchExpressions.");
  return { matchLabels, matchExpressions };
}

function readRequirement(field: Field): Requirement | undefined {
  const [key, operator] = [field.get("key").required(), field.get("operator").required()];
  const values = field.get("values").texts();
  field.finish();
  if (key === undefined || operator === undefined) return undefined;
  if (!Object.hasOwn(OPPOSITES, operator))
    return field.get("operator").refuse(`must be one of ${Object.keys(OPPOSITES).join(", ")}`);
  return { key, operator: operator as Requirement["operator"], ...(values.length > 0 && { values }) };
}

function requirementsOf({ matchLabels, matchExpressions }: Selector): Requirement[] {
  const labels = Object.entries(matchLabels).map(([key, value]): Requirement => ({
    key,
    operator: "In",
    values: [value],
  }));
  return [...labels, ...matchExpressions];
}

/** In OpenShift a node leaves the worker pool for any other that selects it. Here, a machine in two pools is Blocked. */
export function separateWorkers(pools: ImportedPool[]): void {
  const workers = pools.find(({ name }) => name === "worker");
  for (const { name, machines, from } of pools.filter((pool) => pool !== workers)) {
    const [only, second] = requirementsOf(machines);
    if (workers && only && !second) {
      workers.machines.matchExpressions.push({ ...only, operator: OPPOSITES[only.operator] });
      from.warn(`pool worker is made to leave out the machines of pool ${name}, as it does in OpenShift`);
    } else if (workers || name !== "master")
      from.warn(
        `a machine that is in both pool ${name} and pool worker will be Blocked`,
        "OpenShift would prefer this pool. Make the other's machineSelector leave its machines out.",
      );
  }
}

export function poolDocument({ name, labels, modules, machines, settings }: ImportedPool): Mapping {
  const written = ({ matchLabels, matchExpressions }: Selector): Mapping =>
    compact({ matchLabels: Object.keys(matchLabels).length > 0 ? matchLabels : undefined, matchExpressions });
  return ourDocument("Pool", name, labels, {
    moduleSelector: written(modules),
    machineSelector: written(machines),
    ...settings,
  });
}
