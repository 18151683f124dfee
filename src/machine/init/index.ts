import type { Mapping } from "#config/documents/document.ts";
import { didYouMean } from "#config/documents/nearest.ts";
import { compact, ourDocument, readBack } from "#config/documents/write.ts";
import { InputError, type Diagnostic } from "#model/diagnostic.ts";
import type { Outcome } from "#model/outcome.ts";
import { altersMachine } from "#model/step.ts";
import { isTemplate, unitName } from "#model/unit.ts";
import { listed } from "#model/wording.ts";
import { badInput } from "#os/errors.ts";
import type { Host } from "../host/host.ts";
import { preview, statusOf } from "../preview.ts";
import { declarationOf, undeclarableFlags } from "../primitives/container/declaration.ts";
import { observeDisk } from "../primitives/path/driver/disk.ts";
import { loosePathsOf, type Notes, PathEntries, serviceOf } from "./entries.ts";
import { offersOfFiles } from "./offers.ts";
import { withReaders } from "./readers.ts";
import { nameOfTarget } from "../primitives/step-names.ts";

interface InitTargets {
  paths: string[];
  units: string[];
  containers: string[];
}

interface FirstModule {
  document: Mapping;
  warnings: Diagnostic[];
  /** The entries that hold what other users of the machine cannot read. */
  confidential: string[];
}

/** A module that declares these things as they are now. A plan checks that applying it changes nothing. */
export async function firstModule(host: Host, name: string, named: InitTargets): Promise<FirstModule> {
  if ((await statusOf(host)).modules.some((module) => module.name === name))
    throw badInput(`this machine has a module ${name} already`, "Choose another name.");
  const notes: Notes = { errors: [], warnings: [] };
  const disk = observeDisk(host.files, host.user.uid);
  const paths = new PathEntries(disk, notes);
  for (const path of named.paths) paths.add(path);
  const units = [...new Set(named.units.map(unitName))];
  for (const path of units.flatMap((unit) => loosePathsOf(disk, unit))) paths.add(path, { isNamed: false });
  const live =
    units.length > 0 ? await host.system?.systemd.show(units.filter((unit) => !isTemplate(unit))) : undefined;
  const services = units.flatMap((unit): Mapping[] => {
    const service = serviceOf(disk, unit, live?.get(unit), paths);
    if (service === undefined) notes.errors.push({ message: `there is no unit ${unit}` });
    return service ? [service] : [];
  });
  const containers = await containersOf(host, [...new Set(named.containers)], notes);
  if (notes.errors.length > 0) throw new InputError(notes.errors);

  for (const service of services.filter(({ enabled }) => enabled !== undefined))
    if (changesIn(await planOf(host, name, { services: [service] }), name).length > 0) {
      delete service.enabled;
      notes.warnings.push({
        message: `${String(service.name)} has only some of the links that enable it, so enabled is left out`,
      });
    }
  const spec = { ...paths.lists, services: await withReaders(host, services, paths, notes), containers };
  const outcome = await planOf(host, name, spec);
  const changes = changesIn(outcome, name);
  if (changes.length > 0)
    throw badInput(`these cannot be declared as they are: ${listed(changes)}`, "Leave them out.");
  for (const each of outcome.disruptions.filter(
    ({ modules, collateral }) => modules.includes(name) && !collateral,
  ))
    notes.warnings.push({
      message: `an apply will want to ${each.action} ${nameOfTarget(each)}, since ${each.because}`,
    });
  if (named.paths.length === 0 && live) notes.warnings.push(...(await offersOfFiles(host, units)));
  const confidential = [
    ...paths.lists.files.filter(({ sensitive }) => sensitive).map(({ path }) => String(path)),
    ...services.filter(({ sensitive }) => sensitive).map((service) => String(service.name)),
    ...containers
      .filter(({ environment }) => environment)
      .map((each) => `the environment of ${String(each.name)}`),
  ];
  return {
    document: ourDocument("Module", name, {}, spec),
    warnings: [...notes.warnings, ...outcome.warnings.map(({ message, hint }) => ({ message, hint }))],
    confidential,
  };
}

function planOf(host: Host, name: string, spec: Mapping): Promise<Outcome> {
  const { documents } = readBack([ourDocument("Module", name, {}, spec)]);
  return preview(host, { command: "init", allow: "restart", documents });
}

function changesIn({ steps, modules, disruptions }: Outcome, name: string): string[] {
  const changed = steps
    .filter((step) => step.module === name && altersMachine(step))
    .map(({ resource }) => resource);
  const status = modules.find((module) => module.name === name);
  // A service that has yet to load a file is no reason to leave the file out.
  const isAsFound =
    status?.state === "Ready" ||
    (status?.state !== "Blocked" && disruptions.some((each) => each.modules.includes(name)));
  return changed.length > 0 || isAsFound ? changed : [status?.message ?? name];
}

async function containersOf({ system }: Host, names: string[], notes: Notes): Promise<Mapping[]> {
  if (names.length === 0) return [];
  if (!system) throw badInput("--container cannot be used with --root, where Docker is never asked");
  const [all, { loggingDriver }] = await Promise.all([system.docker.containers(), system.docker.info()]);
  const entries: Mapping[] = [];
  for (const name of names) {
    const container = all.find((each) => each.name === name);
    if (!container)
      notes.errors.push({
        message: `there is no container ${name}`,
        hint: didYouMean(
          name,
          all.map((each) => each.name),
        ),
      });
    else if (!container.running)
      notes.errors.push({
        message: `container ${name} is stopped, and an apply would start it`,
        hint: "Start it, or leave it out.",
      });
    if (!container) continue;
    const image = await system.docker.image(container.imageId);
    const flags = undeclarableFlags(container, image);
    if (flags.length > 0)
      notes.warnings.push({
        message: `container ${name} has ${flags.join(", ")}, which cannot be declared, and would be lost if it were made again`,
      });
    // An empty entrypoint clears the image's.
    const { entrypoint, ...fields } = declarationOf(container, image, loggingDriver);
    entries.push({ ...compact(fields), ...(entrypoint !== undefined && { entrypoint }) });
  }
  return entries;
}
