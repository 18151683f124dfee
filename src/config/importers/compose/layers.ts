import { posix } from "node:path";
import type { Mapping } from "../../documents/document.ts";
import { isMapping } from "../../documents/pointer.ts";
import { canonicalJson } from "../../../model/value.ts";
import type { Field } from "../field.ts";
import type { Project } from "./project.ts";

const MAX_EXTENDS = 32;

/** These lists are replaced by a later layer instead of merged. */
const REPLACED = ["command", "entrypoint", "test"];

/** One declaration of a service. Several files, and `extends`, give a service more than one. */
export interface Layer {
  service: Field;
  /** Where its relative paths start. */
  folder: string;
}

/** Each overrides those before it. */
export function layersOf(project: Project, name: string): Layer[] {
  return project.documents.flatMap((document) => {
    const service = document.get("services").get(name);
    return service.value === undefined
      ? []
      : withBases({ service, folder: project.folder }, document, project, 0);
  });
}

function withBases(layer: Layer, document: Field, project: Project, depth: number): Layer[] {
  const field = layer.service.get("extends");
  if (!field.isGiven) return [layer];
  if (depth === MAX_EXTENDS) return field.refuse("goes round in a circle") ?? [layer];
  const name = (isMapping(field.value) ? field.get("service") : field).required();
  const file = field.get("file").text();
  if (isMapping(field.value)) field.finish();
  const path = file === undefined ? undefined : project.pathOf(file, layer.folder);
  const holder = path === undefined ? document : project.extended(path, field.get("file"));
  if (name === undefined || holder === undefined) return [layer];
  const service = holder.get("services").get(name);
  if (!service.isGiven) return field.refuse("names a service that is not there") ?? [layer];
  const folder = path === undefined ? layer.folder : posix.dirname(path);
  return [...withBases({ service, folder }, holder, project, depth + 1), layer];
}

/** The field from the last layer that sets it. */
export function lastOf(layers: Layer[], ...path: string[]): Field {
  const fields = layers.map(({ service }) => path.reduce((field, step) => field.get(step), service));
  return fields.findLast(({ isGiven }) => isGiven) ?? fields.at(-1)!;
}

/** Compose's merge: mappings key by key, mounts by their target, and other lists by adding to them. */
export function overlaid(base: Mapping, over: Mapping): Mapping {
  const merged = { ...base };
  for (const [key, value] of Object.entries(over)) {
    const before = merged[key];
    if (isMapping(before) && isMapping(value)) merged[key] = overlaid(before, value);
    else if (Array.isArray(before) && Array.isArray(value) && !REPLACED.includes(key)) {
      const identity = key === "volumes" || key === "devices" ? targetOf : canonicalJson;
      merged[key] = [...new Map([...before, ...value].map((item) => [identity(item), item])).values()];
    } else if (value !== undefined) merged[key] = value;
  }
  return merged;
}

function targetOf(mount: unknown): string {
  const [first, second = first] = isMapping(mount) ? [mount.source, mount.target] : String(mount).split(":");
  return String(second).replace(/(?<=.)\/$/, "");
}
