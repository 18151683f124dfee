import type { Entry, Mapping, ModuleDocument } from "../documents/document.ts";
import { onOnePath, spell } from "../documents/pointer.ts";
import { checkEntry, describeProblem, type Problem } from "../documents/problems.ts";
import { KINDS } from "../kinds/index.ts";
import type { Pointer } from "../kinds/kind.ts";
import type { Origin } from "../../model/claim.ts";
import type { LoweredModule } from "../../model/module.ts";
import { remainderOf } from "./remainder.ts";
import type { Scope } from "./scope.ts";
import { renderTemplate } from "./template.ts";
import type { Reading } from "./watch.ts";

export type Blocked = NonNullable<LoweredModule["blocked"]>;

/** An entry with its templates filled in. */
export interface Resolved {
  origin: Origin;
  /** Fit for its kind to lower. Of a blocked entry, what is left without the fields at fault. */
  value: unknown;
  /** As written, with what its templates gave. */
  rendered: Mapping;
  readings: Reading[];
  /** All of it is secret, since it says so or was encrypted. Otherwise only the fields that read a secret are. */
  isMarked: boolean;
  secretFields: Pointer[];
  blocked?: Blocked;
}

export function resolveEntry(module: ModuleDocument, entry: Entry, scope: Scope): Resolved {
  const isMarked = entry.sensitive || module.decrypted;
  const origin: Origin = { module: module.name, pointer: entry.pointer, sensitive: isMarked };
  if (entry.templates.length === 0)
    return {
      origin,
      value: entry.checked,
      rendered: entry.written,
      readings: [],
      isMarked,
      secretFields: [],
    };

  const kind = KINDS[entry.kind]!;
  const { rendered, readings, secretFields, pending, failed, blocked } = renderFields(entry, scope, isMarked);
  const resolved = { origin, rendered, readings, isMarked, secretFields };
  origin.sensitive ||= secretFields.length > 0;
  if (pending.length > 0) origin.knownAfterApply = true;

  const checked = checkEntry(kind, rendered);
  if (!blocked && !checked.problems) return { ...resolved, value: checked.value };
  const problems = checked.problems ?? [];
  const value = remainderOf(kind, rendered, [...failed, ...problems.map(({ field }) => field)]);
  // A stand-in for a value that is not made yet need not fit its field.
  const real = problems.find((problem) => !pending.some((field) => onOnePath(field, problem.field)));
  const why = blocked ?? (real && invalidValue(real, origin));
  return { ...resolved, value, ...(why && { blocked: why }) };
}

export function invalidValue(problem: Problem, { pointer, sensitive }: Origin): Blocked {
  // A hint may be built from the value.
  const hint = problem.hint && !sensitive ? `. ${problem.hint}` : "";
  return {
    reason: "InvalidValue",
    message: `once rendered, ${describeProblem(problem, pointer, sensitive)}${hint}`,
  };
}

interface RenderedFields {
  rendered: Mapping;
  readings: Reading[];
  secretFields: Pointer[];
  /** The fields that read a secret which is not made yet. */
  pending: Pointer[];
  failed: Pointer[];
  blocked: Blocked | undefined;
}

function renderFields(entry: Entry, scope: Scope, confidential: boolean): RenderedFields {
  const rendered = structuredClone(entry.written);
  const readings = new Map<string, Reading>();
  const secretFields = new Set<Pointer>();
  const pending = new Set<Pointer>();
  const failed: Pointer[] = [];
  let blocked: Blocked | undefined;
  for (const template of entry.templates) {
    const report = (reading: Reading): void => {
      readings.set(reading.pointer.join("\0"), reading);
      if (scope.isSecret(reading.pointer)) secretFields.add(template.field);
      if (scope.isPending(reading.pointer)) pending.add(template.field);
    };
    const result = renderTemplate(template, scope, { confidential, report });
    if ("value" in result) put(rendered, template.field, result.value);
    else {
      const line = template.text.trimEnd().includes("\n") ? `, line ${result.line},` : "";
      const message = `${spell([...entry.pointer, ...template.field])}${line} ${result.message}`;
      blocked ??= { reason: result.reason, message };
      failed.push(template.field);
    }
  }
  return {
    rendered,
    readings: [...readings.values()],
    secretFields: [...secretFields],
    pending: [...pending],
    failed,
    blocked,
  };
}

function put(entry: Mapping, field: Pointer, value: unknown): void {
  const holder = field.slice(0, -1).reduce((outer: Mapping, step) => outer[step] as Mapping, entry);
  holder[field.at(-1)!] = value;
}
