import { groupBy } from "#model/group-by.ts";
import { selects } from "#model/pool.ts";
import { isMapping, type Mapping } from "../../documents/document.ts";
import { Field, type ImportFindings } from "../field.ts";
import type { ImportRequest } from "../request.ts";
import { readButane, readMachineConfig, readPlainIgnition } from "./config.ts";
import { merge, selectionsByRole, type ConfigSelection } from "./merge.ts";
import { modulesOf, notInLabel } from "./modules.ts";
import type { Config } from "./piece.ts";
import { poolDocument, readPool, separateWorkers, type ImportedPool } from "./pools.ts";
import { addReads, warnOfBoot } from "./readers.ts";
import { Resources } from "./resources.ts";

export function isConfig(value: unknown): boolean {
  if (!isMapping(value)) return false;
  if ("kind" in value) return value.kind === "MachineConfig" || value.kind === "MachineConfigPool";
  return "variant" in value || "ignition" in value;
}

/** MachineConfigs, their pools, and Ignition and Butane configs, merged where one machine would get several. */
export function importConfigs(request: ImportRequest, findings: ImportFindings): Mapping[] {
  const { configs, pools } = readAll(request, findings);
  if (findings.errors.length > 0) return [];
  const survivors = merge(selectionsOf(configs, pools));
  const lostIn = new Set([...survivors.values()].flatMap((survivor) => survivor.lostIn));
  for (const { name, modules } of pools)
    if (lostIn.has(name)) modules.matchExpressions.push({ key: notInLabel(name), operator: "DoesNotExist" });
  separateWorkers(pools);

  const survivorsOf = ({ pieces }: Config) => pieces.flatMap((piece) => survivors.get(piece) ?? []);
  const modules = configs.flatMap((config) => modulesOf(config, survivorsOf(config)));
  const paths = new Set(
    [...survivors.values()]
      .filter(({ piece }) => piece.list !== "directories")
      .map(({ piece }) => piece.entry.path),
  );
  const services = modules.flatMap(({ spec }) => (spec as { services?: Mapping[] }).services ?? []);
  const read = new Set(addReads(services, paths));
  for (const config of configs)
    warnOfBoot(
      config,
      survivorsOf(config).map(({ piece }) => piece),
      read,
    );
  return [...modules, ...pools.map(poolDocument)];
}

function readAll(
  { documents, files, name }: ImportRequest,
  findings: ImportFindings,
): { configs: Config[]; pools: ImportedPool[] } {
  const resources = new Resources(files);
  const [configs, pools]: [Config[], ImportedPool[]] = [[], []];
  for (const foreign of documents) {
    const value = foreign.draft.value as Mapping;
    const isButane = !("kind" in value) && "variant" in value;
    const document = Field.of(foreign.draft, findings, { snakeCase: isButane });
    if (value.kind === "MachineConfigPool") pools.push(readPool(document));
    else if (isButane) configs.push(readButane(document, foreign, resources));
    else if (value.kind === undefined) configs.push(readPlainIgnition(document, foreign, resources));
    else if (documents.length > 1 && isRendered(document))
      document.warn(
        "a rendered MachineConfig is left out, since it only repeats the others",
        "To import it, give it alone.",
      );
    else configs.push(readMachineConfig(document, resources));
  }
  if (name !== undefined && configs.length === 1) configs[0]!.name = name;
  else if (name !== undefined && configs.length > 1)
    findings.errors.push({ message: "--name names one module, but several configs are given" });
  for (const named of [configs, pools])
    for (const [first, second] of groupBy<Config | ImportedPool, string>(named, (each) => each.name).values())
      if (first?.name)
        second?.from.refuse(`has the same name as an earlier one, ${first.name}`, "Rename one of the two.");
  return { configs, pools };
}

function isRendered(document: Field): boolean {
  return /^rendered-.+-[0-9a-f]{32}$/.test(String(document.get("metadata").get("name").value));
}

function selectionsOf(configs: Config[], pools: ImportedPool[]): ConfigSelection[] {
  const byPool = pools.map(({ name, modules }) => ({
    name,
    configs: configs.filter(({ labels }) => selects(modules, labels)),
  }));
  const selected = new Set(byPool.flatMap((selection) => selection.configs));
  const others = configs.filter((config) => !selected.has(config));
  if (pools.length > 0) for (const { name, from } of others) from.warn(`none of the pools selects ${name}`);
  return [...byPool, ...selectionsByRole(others)];
}
