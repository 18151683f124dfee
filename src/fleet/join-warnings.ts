// What would keep a new machine from its modules, told before it joins.
import type { Document, ModuleDocument } from "../config/documents/document.ts";
import { fromStored } from "../config/documents/stored.ts";
import { unpack } from "../kubernetes/client/packed.ts";
import { Failure, type Diagnostic } from "../model/diagnostic.ts";
import { canonicalRegistry, registryOf } from "../model/image.ts";
import type { MachineObject } from "../model/machine.ts";
import type { Fleet, Rehearsal } from "./rehearse.ts";

/** What an adopted machine may already have, and so hold a module for. */
const FINDABLE = new Set(["files", "links", "edits", "services", "containers", "sysctl", "users"]);

export function joinWarnings(
  machine: MachineObject,
  rehearsals: readonly Rehearsal[],
  fleet: Fleet,
): Diagnostic[] {
  const { name } = machine.metadata;
  const target = rehearsals.map(({ targets }) => targets.get(name)).find(Boolean);
  if (!target)
    return [
      {
        message: `no pool selects ${name}, so it gets no modules`,
        hint: "Give it a pool's labels with --label.",
      },
    ];
  if (target instanceof Failure) return [{ message: `${name} will get no revision: ${target.message}` }];
  const modules = unpack(target.payload.toString("base64"))
    .modules.map(fromStored)
    .filter((each: Document) => each.kind === "Module");
  const pulls = new Map(
    modules.flatMap((module) =>
      valuesOf(module.spec, "containers", "image").map((image) => [registryOf(image), module.name]),
    ),
  );
  return [...pulls].flatMap(([host, user]) => {
    const need = `module ${user} pulls from the registry ${host}`;
    const trusting = modules.find(({ spec }) => trustedBy(spec).includes(host));
    if (trusting) return machine.spec?.adopted ? heldTrust(need, name, trusting, modules) : [];
    const elsewhere = fleet.Module.find(({ spec = {} }) => trustedBy(spec).includes(host))?.metadata.name;
    if (elsewhere)
      return {
        message: `${need}, which ${name} cannot yet trust: module ${elsewhere} would, but its pool does not select that`,
        hint: `Label ${elsewhere} for this pool too.`,
      };
    const isDeclared = modules.some(({ spec }) =>
      valuesOf(spec, "registries", "host").map(canonicalRegistry).includes(host),
    );
    if (isDeclared || !looksPrivate(host)) return [];
    return {
      message: `${need}, and none of ${name}'s modules makes it trust that`,
      hint: "Unless its certificate is from a public CA, list it under registries, with ca or insecure.",
    };
  });
}

function heldTrust(
  need: string,
  machine: string,
  trusting: ModuleDocument,
  modules: readonly ModuleDocument[],
): Diagnostic[] {
  const first = new Set([trusting]);
  for (const { needs } of first)
    for (const module of modules) if (needs.includes(module.name)) first.add(module);
  const risky = [...first].find(({ entries }) => entries.some(({ kind }) => FINDABLE.has(kind)));
  if (!risky) return [];
  return [
    {
      message: `${need}, which ${machine} cannot trust until module ${trusting.name} is applied; an adopted machine holds ${risky.name} if it finds any of its things different`,
      hint: `Then run lightfoot take ${risky.name} --machine ${machine}, or move the registry into a module of its own.`,
    },
  ];
}

function entriesOf(spec: Record<string, unknown>, list: string): Record<string, unknown>[] {
  return Array.isArray(spec[list]) ? (spec[list] as Record<string, unknown>[]).filter(Boolean) : [];
}

function valuesOf(spec: Record<string, unknown>, list: string, field: string): string[] {
  return entriesOf(spec, list).flatMap((entry) => (typeof entry[field] === "string" ? entry[field] : []));
}

function trustedBy(spec: Record<string, unknown>): string[] {
  return entriesOf(spec, "registries").flatMap(({ host, insecure, ca }) =>
    typeof host === "string" && (insecure || ca) ? canonicalRegistry(host) : [],
  );
}

/** Docker trusts loopback by itself. */
function looksPrivate(host: string): boolean {
  return (
    !/^(localhost|127\.[\d.]+)(:|$)/.test(host) &&
    /:\d+$|^[\d.]+$|\.(local|lan|internal|test|mesh|home|corp)$/.test(host)
  );
}
