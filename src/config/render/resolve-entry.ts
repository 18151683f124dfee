import type { LoweredModule, Origin } from "#model/claim.ts";
import type { Entry, Mapping, ModuleDocument } from "../documents/document.ts";
import { isMapping, onOnePath, spell } from "../documents/document.ts";
import { checkEntry, checkShape, describeProblem, schemaOf, type Problem } from "../documents/problems.ts";
import { KINDS } from "../kinds/index.ts";
import type { Kind, Pointer } from "../kinds/kind.ts";
import type { Scope, TemplateReading } from "./scope.ts";
import { renderTemplate } from "./template.ts";

export type ModuleBlock = NonNullable<LoweredModule["blocked"]>;

/** An entry with its templates filled in. */
export interface Resolved {
  origin: Origin;
  /** The value to lower. For a blocked entry, it lacks the invalid fields. */
  value: unknown;
  /** As written, with what its templates gave. */
  rendered: Mapping;
  readings: TemplateReading[];
  /** Whether the whole entry is secret, by its flag or because it was encrypted. Otherwise only `secretFields` are. */
  isAllSecret: boolean;
  secretFields: Pointer[];
  blocked?: ModuleBlock;
}

export function resolveEntry(module: ModuleDocument, entry: Entry, scope: Scope): Resolved {
  const isAllSecret = entry.sensitive || module.decrypted;
  const origin: Origin = { module: module.name, pointer: entry.pointer, sensitive: isAllSecret };
  if (entry.templates.length === 0)
    return {
      origin,
      value: entry.checked,
      rendered: entry.written,
      readings: [],
      isAllSecret,
      secretFields: [],
    };

  const kind = KINDS[entry.kind]!;
  const rendered = structuredClone(entry.written);
  const readings = new Map<string, TemplateReading>();
  const secretFields = new Set<Pointer>();
  // The fields that read a secret which is not made yet.
  const pending = new Set<Pointer>();
  const failed: Pointer[] = [];
  let blocked: ModuleBlock | undefined;
  for (const template of entry.templates) {
    const report = (reading: TemplateReading): void => {
      readings.set(reading.pointer.join("\0"), reading);
      if (scope.isSecret(reading.pointer)) secretFields.add(template.field);
      if (scope.isPending(reading.pointer)) pending.add(template.field);
    };
    const result = renderTemplate(template, scope, { confidential: isAllSecret, report });
    if ("value" in result) put(rendered, template.field, result.value);
    else {
      const line = template.text.trimEnd().includes("\n") ? `, line ${result.line},` : "";
      const message = `${spell([...entry.pointer, ...template.field])}${line} ${result.message}`;
      blocked ??= { reason: result.reason, message };
      failed.push(template.field);
    }
  }

  const resolved = {
    origin,
    rendered,
    readings: [...readings.values()],
    isAllSecret,
    secretFields: [...secretFields],
  };
  origin.sensitive ||= secretFields.size > 0;
  if (pending.size > 0) origin.knownAfterApply = true;

  const checked = checkEntry(kind, rendered);
  if (!blocked && !checked.problems) return { ...resolved, value: checked.value };
  const problems = checked.problems ?? [];
  const value = remainderOf(kind, rendered, [...failed, ...problems.map(({ field }) => field)]);
  // The placeholder for a secret that is not generated yet need not be valid for its field.
  const real = problems.find((problem) => ![...pending].some((field) => onOnePath(field, problem.field)));
  const why = blocked ?? (real && invalidValue(real, origin));
  return { ...resolved, value, ...(why && { blocked: why }) };
}

export function invalidValue(problem: Problem, { pointer, sensitive }: Origin): ModuleBlock {
  // A hint may be built from the value.
  const hint = problem.hint && !sensitive ? `. ${problem.hint}` : "";
  return {
    reason: "InvalidValue",
    message: `once rendered, ${describeProblem(problem, pointer, sensitive)}${hint}`,
  };
}

function put(entry: Mapping, field: Pointer, value: unknown): void {
  const holder = field.slice(0, -1).reduce((outer: Mapping, step) => outer[step] as Mapping, entry);
  holder[field.at(-1)!] = value;
}

/** In these fields each member is independent, so an invalid one is dropped alone. */
const ITEMISED = new Set(["reads", "commands", "volumes", "env_file"]);

/** Placeholders for required fields. Only the consumer of a blocked entry is used, so they are never acted on. */
const PLACEHOLDERS: Mapping = { image: "unknown" };

/**
 * An entry without the fields at fault. A service or container that is already running still reads its files
 * while its module is blocked, and another module may change them.
 */
function remainderOf(kind: Kind, entry: Mapping, faults: Pointer[]): unknown {
  const rest: Mapping = {};
  for (const [field, value] of Object.entries(entry)) {
    const members = new Set(faults.filter(([first]) => first === field).map(([, member]) => member));
    if (members.size === 0) rest[field] = value;
    else if (Object.hasOwn(PLACEHOLDERS, field)) rest[field] = PLACEHOLDERS[field];
    else if (ITEMISED.has(field) && !members.has(undefined)) rest[field] = without(value, members);
    // Without any commands, a service would be taken for a systemd unit.
    else if (field === "commands") rest[field] = {};
  }
  const checked = checkShape(schemaOf(kind), rest);
  return checked.problems ? undefined : checked.value;
}

function without(value: unknown, members: ReadonlySet<unknown>): unknown {
  if (Array.isArray(value)) return value.filter((_item, index) => !members.has(index));
  return isMapping(value)
    ? Object.fromEntries(Object.entries(value).filter(([key]) => !members.has(key)))
    : value;
}
